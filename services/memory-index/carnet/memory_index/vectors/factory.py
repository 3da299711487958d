"""Opens the vector index. An embedder or a store is imported only if it is configured: all are slow to import."""

import contextlib
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from carnet.contracts.config.semantic import DEFAULT_MODEL, Semantic
from carnet.memory_index.claims import Claims
from carnet.memory_index.embedding.embedder import Embedder
from carnet.memory_index.embedding.former_default import FormerDefault
from carnet.memory_index.embedding.shared_vectors import SharedVectors
from carnet.memory_index.ports import Index
from carnet.memory_index.vectors.index import VectorIndex
from carnet.memory_index.vectors.store import VectorStore
from carnet.memory_index.vectors.unindexed_scorer import PassageScorer
from carnet.runtime.service.service_runtime import Runtime

COSTLY = ("onnx", "open_ai_compatible")
"""The others make a vector in less time than it takes to share one."""


@contextlib.asynccontextmanager
async def open_vectors(
    runtime: Runtime, claims: Claims, folder: Callable[[], Path]
) -> AsyncIterator[tuple[Index, PassageScorer]]:
    """The index that `memory.semantic` describes, which is not `disabled`. An embedded one has `folder` to itself."""
    semantic = runtime.config.memory.semantic
    async with (
        await _embedder(runtime) as embedder,
        _store(semantic, folder) as store,
        contextlib.aclosing(SharedVectors(embedder, claims)) as shared,
    ):
        scorer = PassageScorer(embedder, shared if semantic.embedding.kind in COSTLY else None)
        former = FormerDefault() if semantic.embedding.kind == "static" else None
        yield VectorIndex(semantic.kind, semantic.kind == "qdrant", embedder, store, former, scorer), scorer


async def _embedder(runtime: Runtime) -> AbstractAsyncContextManager[Embedder]:
    settings = runtime.config.memory.semantic.embedding
    match settings.kind:
        case "static":
            from carnet.memory_index.embedding.static import load_static

            return contextlib.nullcontext(await load_static())
        case "onnx":
            from carnet.memory_index.embedding.onnx import open_onnx

            return open_onnx(settings.model or DEFAULT_MODEL)
        case "local":
            from carnet.memory_index.embedding.feature_hash import DEFAULT_DIMENSIONS, FeatureHashEmbedder

            return contextlib.nullcontext(FeatureHashEmbedder(settings.dimensions or DEFAULT_DIMENSIONS))
        case "open_ai_compatible":
            from carnet.memory_index.embedding.remote import open_remote

            return open_remote(runtime)


def _store(semantic: Semantic, folder: Callable[[], Path]) -> AbstractAsyncContextManager[VectorStore]:
    if semantic.kind == "qdrant":
        from carnet.memory_index.vectors.qdrant_store import open_qdrant

        return open_qdrant(semantic)
    from carnet.memory_index.vectors.embedded_store import open_embedded

    return open_embedded(folder())
