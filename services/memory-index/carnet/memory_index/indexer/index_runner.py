"""Keeps one index up with every tenant's journal, and answers from it."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass

from carnet.contracts.calls import DIRECTORY
from carnet.contracts.errors import CarnetError
from carnet.contracts.events import PayloadsErased
from carnet.contracts.journal.internal.event_store import EventNotification, TenantHead
from carnet.contracts.memory_index.api import IndexStatus
from carnet.contracts.memory_index.internal import FindCandidates, Matches
from carnet.memory_index.claims import Claims
from carnet.memory_index.indexer.change_feed import ChangeFeed
from carnet.memory_index.indexer.domain.coverage import COVERAGE_TYPES
from carnet.memory_index.indexer.domain.generations import is_full, may_lack_texts, outdated
from carnet.memory_index.indexer.tenant_indexer import TenantIndexer
from carnet.memory_index.ports import LAYOUT, Generation, GenerationGone, Index, IndexFault, IndexHits, NotReady
from carnet.retrieval.documents import INDEXED_TYPES
from carnet.runtime.bus import Bus
from carnet.runtime.bus.backoff import Backoff
from carnet.runtime.projections.tenant_tasks import TenantTasks, poll_heads
from carnet.runtime.service.service_runtime import in_background

GATHER_SECONDS = 0.2
"""Writes are left to gather for this long, since each commit has a cost. Search reads them from the journal."""
NOT_READY_SECONDS = 0.5
FIRST_STEP_SECONDS = 2.0
SWEEP_SECONDS = 30.0

OTHER_MODEL = "The embedding model has changed. Run `carnet memories index rebuild`."
_WAKE_TYPES = frozenset({*INDEXED_TYPES, *COVERAGE_TYPES})


@dataclass(frozen=True)
class IndexAnswer:
    matches: Matches
    found: IndexHits
    lacking: str | None
    """Why texts up to its position may be missing, or why its position is stuck."""


class IndexRunner:
    def __init__(self, name: str, index: Index, feed: ChangeFeed, claims: Claims) -> None:
        self.name, self._index, self._feed, self._claims = name, index, feed, claims
        self._tasks = TenantTasks(name, self._step, Backoff())
        self._indexers: dict[str, TenantIndexer] = {}
        self._tried: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    @contextlib.asynccontextmanager
    async def running(self, bus: Bus, service: str) -> AsyncIterator[None]:
        async with (
            self._tasks.running(lambda: sum(each.lag for each in self._indexers.copy().values())),
            bus.subscribe(self._on_events),
            in_background(poll_heads(bus, service, self._on_head, SWEEP_SECONDS, Backoff())),
        ):
            yield

    def hurry(self, tenant: str) -> None:
        self._tasks.retry_now(tenant)

    async def find(self, tenant: str, request: FindCandidates) -> IndexAnswer:
        indexer = await self._started(tenant)
        try:
            return await self._find(indexer, request)
        except GenerationGone:
            self._tasks.schedule(tenant)
            await indexer.reload()
            return await self._find(indexer, request)

    async def status(self, tenant: str) -> IndexStatus:
        now, indexer = await self._feed.now(tenant), await self._started(tenant)
        newest = indexer.generations.newest if indexer.now and indexer.now.epoch == now.epoch else None
        trouble, signature = self._tasks.failure(tenant), None
        error = describe(trouble.error) if trouble else None
        if not trouble:
            self._tasks.schedule(tenant)
            try:
                signature = await self._index.signature(tenant)
            except IndexFault as fault:
                error = None if isinstance(fault, NotReady) else describe(fault)
        current = newest if newest and not outdated(newest, now.coverage) else None
        if current and signature not in (None, current.signature) and not self._index.replaces(current.signature):
            error = OTHER_MODEL
        position = current.position if current else 0
        return IndexStatus(
            name=self.name,
            kind=self._index.kind,
            ready=bool(current and is_full(current) and current.signature == signature),
            position=position,
            lag=await self._feed.backlog(tenant, position),
            error=error,
            retry_at=trouble.retry_at if trouble else None,
        )

    def purging(self, tenant: str) -> bool:
        """Whether dropped texts may still be in the index's files."""
        return self._indexer(tenant).purge_at is not None

    async def _find(self, indexer: TenantIndexer, request: FindCandidates) -> IndexAnswer:
        signature = await self._index.signature(indexer.tenant)
        generation, newest = await indexer.answering(signature), indexer.generations.newest
        trouble = self._tasks.failure(indexer.tenant)
        if generation is None:
            starting = describe(trouble.error) if trouble else "It has not been filled yet."
            raise IndexFault(OTHER_MODEL if newest and not self._index.replaces(newest.signature) else starting)
        found = await self._index.find(indexer.tenant, generation, request)
        matches = Matches(hits=found.hits, epoch=generation.epoch, position=generation.position)
        lacking = describe(trouble.error) if trouble else _lacking(generation, indexer, signature)
        return IndexAnswer(matches, found, lacking)

    async def _started(self, tenant: str) -> TenantIndexer:
        """A new tenant's first search should not be told that its indexes are missing."""
        if not self._tried[tenant].is_set():
            self._tasks.schedule(tenant)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._tried[tenant].wait(), FIRST_STEP_SECONDS)
        return self._indexer(tenant)

    def _indexer(self, tenant: str) -> TenantIndexer:
        if tenant not in self._indexers:
            self._indexers[tenant] = TenantIndexer(tenant, self._index, self._feed, self._claims)
        return self._indexers[tenant]

    async def _step(self, tenant: str) -> None:
        indexer = self._indexer(tenant)
        try:
            if await indexer.step():
                self._tasks.schedule(tenant)
        except NotReady:
            self._tasks.schedule_within(tenant, NOT_READY_SECONDS)
        finally:
            self._tried[tenant].set()
        if indexer.purge_at is not None:
            self._tasks.schedule_within(tenant, indexer.purge_at - time.monotonic())

    async def _on_events(self, notification: EventNotification) -> None:
        types = {envelope.type for envelope in notification.envelopes}
        if PayloadsErased.type in types and self._tasks.failure(notification.tenant):
            self._tasks.retry_now(notification.tenant)
        elif types & _WAKE_TYPES or self._is_new(notification):
            self._tasks.schedule_within(notification.tenant, GATHER_SECONDS)

    def _is_new(self, notification: EventNotification) -> bool:
        """A new or restored tenant. Its indexes start now, or its first search would wait for its first upload's."""
        now = self._indexer(notification.tenant).now
        return notification.tenant != DIRECTORY and not (now and now.epoch == notification.epoch)

    def _on_head(self, head: TenantHead) -> None:
        now = self._indexer(head.tenant).now
        if head.tenant != DIRECTORY and not (now and (now.epoch, now.head) == (head.epoch, head.position)):
            self._tasks.schedule(head.tenant)


def describe(error: Exception) -> str:
    """For a tenant to read: any other message might hold an address or users' text."""
    return str(error) if isinstance(error, IndexFault | CarnetError) else f"It failed with {type(error).__name__}."


def _lacking(generation: Generation, indexer: TenantIndexer, signature: str) -> str | None:
    if not is_full(generation) or (indexer.now and may_lack_texts(generation, indexer.now.coverage)):
        return "It is still being filled."
    if generation.layout != LAYOUT or generation.signature != signature:
        return "It is being upgraded."
    return None
