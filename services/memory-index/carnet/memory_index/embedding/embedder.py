"""What every embedder offers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from carnet.contracts.memory_index.internal import PassageKey

Vectors = NDArray[np.float32]
"""One row a text, of length 1. A text with nothing in it to go by may get zeros."""


class VectorSpace(NamedTuple):
    """Vectors can be compared only within one."""

    kind: str
    model: str
    dimensions: int

    @property
    def signature(self) -> str:
        return f"{self.kind}:{self.model}:{self.dimensions}"


def dimensions_in(signature: str) -> int:
    return int(signature.rpartition(":")[2])


class Embedder(Protocol):
    """Its failures are IndexFaults."""

    async def space(self, tenant: str) -> VectorSpace: ...

    async def passages(self, tenant: str, texts: Sequence[str]) -> Vectors: ...

    async def query(self, tenant: str, text: str) -> Vectors:
        """One row. It does not wait for passages."""


class PassageVectors(Protocol):
    """Asks an embedder only for the passages whose vectors it does not have."""

    async def of(self, tenant: str, texts: Mapping[PassageKey, str]) -> Vectors: ...


def normalised(rows: Vectors) -> Vectors:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def well_formed(text: str) -> str:
    """Tokenizers and providers refuse lone surrogates."""
    return text.encode(errors="replace").decode()
