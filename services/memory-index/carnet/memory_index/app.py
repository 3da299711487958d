"""Wires the memory-index service together."""

import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from carnet.contracts.errors import CannotStart
from carnet.memory_index.claims import Claims
from carnet.memory_index.indexer.change_feed import ChangeFeed
from carnet.memory_index.indexer.handlers import IndexHandlers
from carnet.memory_index.indexer.index_runner import IndexRunner
from carnet.memory_index.symbols.projection import SymbolProjection
from carnet.memory_index.vectors.factory import open_vectors
from carnet.memory_index.words import open_words
from carnet.runtime.service.service_runtime import Runtime


@contextlib.asynccontextmanager
async def run(runtime: Runtime) -> AsyncIterator[None]:
    settings = runtime.config.memory
    feed, indexes = (
        ChangeFeed(runtime.journal, runtime.name, settings.tuning()),
        IndexHandlers(runtime.journal, None, None),
    )

    claims = Claims(runtime.bus, runtime.name, runtime.config.limits.lease_seconds)

    def folder(name: str) -> Path:
        if settings.index_path:
            return Path(settings.index_path).expanduser() / name
        if runtime.deployment.data:
            return runtime.deployment.data / "index" / name
        raise CannotStart("An embedded index needs a folder. Set CARNET_DATA or memory.indexPath.")

    handlers: list[object] = [indexes]
    async with contextlib.AsyncExitStack() as running:
        if settings.index_enabled:
            words = await running.enter_async_context(open_words(settings.lexical, lambda: folder("words")))
            indexes.words = IndexRunner("words", words, feed, claims)
        if settings.index_enabled and settings.semantic.kind != "disabled":
            vectors, scorer = await running.enter_async_context(
                open_vectors(runtime, claims, lambda: folder("vectors"))
            )
            indexes.vectors = IndexRunner("vectors", vectors, feed, claims)
            handlers.append(scorer)
        for runner in indexes.runners:
            await running.enter_async_context(runner.running(runtime.bus, runtime.name))
        # Symbols are quick to make again, so a replica that has no folder keeps them only while it runs.
        lasting = settings.index_path or runtime.deployment.data
        kept = folder("symbols") if lasting else Path(running.enter_context(tempfile.TemporaryDirectory()))
        symbols = SymbolProjection(runtime.journal, runtime.name, kept)
        await running.enter_async_context(symbols.subscription.running())
        await running.enter_async_context(runtime.serve(*handlers, symbols))
        yield
