"""Compares a query with passages that were written too recently to be in the vector index."""

import hashlib
from collections.abc import Mapping

import numpy as np
from cachetools import TTLCache

from carnet.contracts.calls import Call
from carnet.contracts.errors import Unavailable
from carnet.contracts.memory_index.internal import PassageKey, PassageScores, ScorePassages
from carnet.memory_index.embedding.embedder import Embedder, PassageVectors, Vectors
from carnet.memory_index.ports import IndexFault
from carnet.retrieval.passages import PASSAGE_CHARACTERS
from carnet.runtime.service.dispatch import handler

KEPT_VECTORS, KEPT_SECONDS = 2048, 30


class PassageScorer:
    """The index gets its vectors here too, so that what a search has embedded is not embedded again."""

    def __init__(self, embedder: Embedder, shared: PassageVectors | None) -> None:
        self._embedder, self._shared = embedder, shared
        self._recent: TTLCache[tuple[str, PassageKey, bytes], Vectors] = TTLCache(KEPT_VECTORS, KEPT_SECONDS)

    @handler
    async def score(self, call: Call, request: ScorePassages) -> PassageScores:
        try:
            rows = await self.of(call.tenant, dict(request.passages))
            self._recent.update(zip((_key(call.tenant, *each) for each in request.passages), rows, strict=True))
            (query,) = await self._embedder.query(call.tenant, request.query.strip()[:PASSAGE_CHARACTERS])
        except IndexFault as fault:
            raise Unavailable(str(fault)) from None
        return PassageScores(cosines=(rows @ query).tolist())

    async def of(self, tenant: str, texts: Mapping[PassageKey, str]) -> Vectors:
        recent = ((key, self._recent.get(_key(tenant, key, text))) for key, text in texts.items())
        rows = {key: row for key, row in recent if row is not None}
        if new := {key: text for key, text in texts.items() if key not in rows}:
            making = self._shared.of(tenant, new) if self._shared else self._embedder.passages(tenant, [*new.values()])
            rows.update(zip(new, await making, strict=True))
        return np.stack([rows[key] for key in texts])


def _key(tenant: str, key: PassageKey, text: str) -> tuple[str, PassageKey, bytes]:
    return tenant, key, hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
