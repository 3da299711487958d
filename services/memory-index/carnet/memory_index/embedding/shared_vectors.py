"""Has each passage embedded by one replica, which leaves its vector with the journal service for the others."""

import asyncio
import hashlib
import logging
from base64 import b64decode, b64encode
from collections.abc import Mapping

import numpy as np

from carnet.contracts.calls import Call
from carnet.contracts.errors import CarnetError
from carnet.contracts.journal.internal.vectors import ReadVectors, StoreVectors, VectorKey
from carnet.contracts.memory_index.internal import PassageKey
from carnet.memory_index.claims import Claims
from carnet.memory_index.embedding.embedder import Embedder, Vectors, well_formed
from carnet.runtime.bus.backoff import Backoff

log = logging.getLogger(__name__)

_HALF = np.dtype("<f2")
"""Two bytes a dimension move a cosine by less than 0.001."""
_WAITING = Backoff(0.02, 0.5)


class SharedVectors:
    def __init__(self, embedder: Embedder, claims: Claims) -> None:
        self._embedder, self._claims = embedder, claims
        self._under_way: set[asyncio.Task[dict[VectorKey, str]]] = set()

    async def of(self, tenant: str, texts: Mapping[PassageKey, str]) -> Vectors:
        """It waits for those that another replica is embedding, and takes them over if that one fails or dies."""
        signature = (await self._embedder.space(tenant)).signature
        wanted = {VectorKey(*key, _fingerprint(signature, text)): text for key, text in texts.items()}
        found, looks = dict[VectorKey, str](), 0
        while missing := {key: text for key, text in wanted.items() if key not in found}:
            await asyncio.sleep(looks and _WAITING.after(looks))
            looks += 1
            self._under_way.add(task := asyncio.create_task(self._read_or_embed(tenant, missing)))
            task.add_done_callback(self._under_way.discard)
            found |= await asyncio.shield(task)  # a search that gives up has paid for them all the same
        return np.array([np.frombuffer(b64decode(found[key]), _HALF) for key in wanted], np.float32)

    async def aclose(self) -> None:
        for task in self._under_way:
            task.cancel()
        await asyncio.gather(*self._under_way, return_exceptions=True)

    async def _read_or_embed(self, tenant: str, texts: dict[VectorKey, str]) -> dict[VectorKey, str]:
        """The claim comes before the read, since a vector is stored before its claim is given up."""
        bus, call = self._claims.bus, Call.by_service(self._claims.service, tenant)
        async with self._claims.held(tenant, [*map(_claim, texts)]) as held:
            stored = (await bus.ask(call, ReadVectors(keys=[*texts]))).vectors
            found = {key: vector for key, vector in zip(texts, stored, strict=True) if vector}
            if not (new := [key for key in texts if key not in found and _claim(key) in held]):
                return found
            rows = await self._embedder.passages(tenant, [texts[key] for key in new])
            made = {key: b64encode(row.astype(_HALF).tobytes()).decode() for key, row in zip(new, rows, strict=True)}
            try:
                await bus.ask(call, StoreVectors(vectors=[*made.items()]))
            except CarnetError as error:  # to fail would have this replica pay again too
                log.warning("vectors were not shared", extra={"tenant": tenant, "error": error.code})
            return found | made


def _claim(key: VectorKey) -> str:
    return f"embed {key.stream} {key.version} {key.part}"


def _fingerprint(signature: str, text: str) -> str:
    return hashlib.blake2b(f"{signature}\0{well_formed(text)}".encode(), digest_size=16).hexdigest()
