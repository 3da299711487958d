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
        self._recent: TTLCache[tuple[str, bytes], Vectors] = TTLCache(KEPT_VECTORS, KEPT_SECONDS)

    @handler
    async def score(self, call: Call, request: ScorePassages) -> PassageScores:
        try:
            rows = await self._vectors(call.tenant, request.texts, request.keys)
            self._recent.update(zip((_key(call.tenant, text) for text in request.texts), rows, strict=True))
            (query,) = await self._embedder.query(call.tenant, request.query.strip()[:PASSAGE_CHARACTERS])
        except IndexFault as fault:
            raise Unavailable(str(fault)) from None
        return PassageScores(cosines=(rows @ query).tolist())

    async def of(self, tenant: str, texts: Mapping[PassageKey, str]) -> Vectors:
        return await self._vectors(tenant, [*texts.values()], [*texts])

    async def _vectors(self, tenant: str, texts: list[str], keys: list[PassageKey]) -> Vectors:
        rows = {at: row for at, text in enumerate(texts) if (row := self._recent.get(_key(tenant, text))) is not None}
        if new := [at for at in range(len(texts)) if at not in rows]:
            if self._shared and keys:
                made = await self._shared.of(tenant, {keys[at]: texts[at] for at in new})
            else:
                made = await self._embedder.passages(tenant, [texts[at] for at in new])
            rows.update(zip(new, made, strict=True))
        return np.stack([rows[at] for at in range(len(texts))])


def _key(tenant: str, text: str) -> tuple[str, bytes]:
    return tenant, hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
