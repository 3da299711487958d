"""Answers search's question, and the routes under /v1/index."""

import asyncio
import logging
import time
from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.degraded import Degraded
from carnet.contracts.event_records import Write
from carnet.contracts.journal.internal.vectors import DeleteVectors
from carnet.contracts.memory_index import api
from carnet.contracts.memory_index.api import IndexStatus, IndexStatuses
from carnet.contracts.memory_index.events import RebuildAsked
from carnet.contracts.memory_index.internal import Candidates, FindCandidates
from carnet.memory_index.indexer.domain.coverage import REBUILDS_STREAM
from carnet.memory_index.indexer.index_runner import IndexAnswer, IndexRunner, describe
from carnet.memory_index.ports import IndexFault
from carnet.runtime.eventstore.client import Journal
from carnet.runtime.service.dispatch import handler

log = logging.getLogger(__name__)

SYNC_SECONDS, SYNC_PAUSE = 50.0, 0.1


@dataclass
class IndexHandlers:
    journal: Journal
    words: IndexRunner | None
    vectors: IndexRunner | None

    @property
    def runners(self) -> list[IndexRunner]:
        return [runner for runner in (self.words, self.vectors) if runner]

    @handler
    async def find(self, call: Call, request: FindCandidates) -> Candidates:
        degraded: list[Degraded] = []
        deadline = asyncio.get_running_loop().time() + request.seconds
        asking = (_answer(runner, call.tenant, request, deadline, degraded) for runner in (self.words, self.vectors))
        words, vectors = await asyncio.gather(*asking)
        return Candidates(
            words=words.matches if words else None,
            vectors=vectors.matches if vectors else None,
            documents=words.found.documents if words else 0,
            frequencies=words.found.frequencies if words else (),
            standing=words.found.standing if words else (),
            degraded=tuple(degraded),
        )

    @handler
    async def status(self, call: Call, request: api.GetIndexes) -> IndexStatuses:
        return await self._status(call)

    @handler
    async def sync(self, call: Call, request: api.SyncIndexes) -> IndexStatuses:
        deadline, before = time.monotonic() + SYNC_SECONDS, await self._status(call)
        for runner in self.runners:
            runner.hurry(call.tenant)
        while True:
            await asyncio.sleep(SYNC_PAUSE)
            page = await self._status(call)
            states = zip(self.runners, before.items, page.items, strict=True)
            if time.monotonic() > deadline or all(
                _synced(now, was, each.purging(call.tenant)) for each, was, now in states
            ):
                return page

    @handler
    async def rebuild(self, call: Call, request: api.RebuildIndexes) -> IndexStatuses:
        await self.journal.bus.ask(call, DeleteVectors())  # a provider may have changed the model behind its name
        await self.journal.append(call, Write(REBUILDS_STREAM, None, [RebuildAsked()]))
        for runner in self.runners:
            runner.hurry(call.tenant)
        return await self._status(call)

    async def _status(self, call: Call) -> IndexStatuses:
        return IndexStatuses(items=await asyncio.gather(*(each.status(call.tenant) for each in self.runners)))


def _synced(now: IndexStatus, before: IndexStatus, purging: bool) -> bool:
    """Or as far as it will get: it has failed again, or it needs a person."""
    if now.error:
        return now.retry_at is None or now.retry_at != before.retry_at
    return now.ready and not now.lag and not purging


async def _answer(
    runner: IndexRunner | None, tenant: str, request: FindCandidates, deadline: float, degraded: list[Degraded]
) -> IndexAnswer | None:
    if runner is None:
        return None
    try:
        async with asyncio.timeout_at(deadline):
            answer = await runner.find(tenant, request)
    except Exception as error:  # whatever is wrong with one index, the other still answers
        if not isinstance(error, IndexFault | TimeoutError):
            log.exception("index failed", extra={"index": runner.name, "tenant": tenant})
        cause = "It did not answer in time." if isinstance(error, TimeoutError) else describe(error)
        detail = f"The {runner.name} index was not searched. {cause}"
        degraded.append(Degraded(code=f"{runner.name}_unavailable", detail=detail))
        return None
    if answer.lacking:
        detail = f"The {runner.name} index may lack some texts. {answer.lacking}"
        degraded.append(Degraded(code=f"{runner.name}_incomplete", detail=detail))
    return answer
