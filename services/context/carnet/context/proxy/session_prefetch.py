"""Once a client has its answer, reads what the call stored into this replica's caches, for the next call."""

import asyncio
import contextlib
import contextvars
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from carnet.context.matching.fingerprint_cache import FingerprintCache
from carnet.context.prepare.history_cache import HistoryCache
from carnet.context.sessions.repository import SessionRepository
from carnet.contracts.calls import Call
from carnet.contracts.errors import CarnetError

DELAY_SECONDS = 0.003
"""For the answer to leave."""


@dataclass
class SessionPrefetch:
    """It costs a read, so a replica that has other calls to serve leaves it out."""

    sessions: SessionRepository
    fingerprints: FingerprintCache
    histories: HistoryCache
    _calls_under_way: int = 0
    _task: asyncio.Task[None] | None = field(default=None, repr=False)

    @contextlib.contextmanager
    def busy(self) -> Iterator[None]:
        self._calls_under_way += 1
        try:
            yield
        finally:
            self._calls_under_way -= 1

    def start(self, call: Call, session: str) -> None:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._read(call, session), context=contextvars.Context())

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            if self._task:
                self._task.cancel()
                await asyncio.wait([self._task])

    async def _read(self, call: Call, session: str) -> None:
        await asyncio.sleep(DELAY_SECONDS)
        if self._calls_under_way:
            return
        with contextlib.suppress(CarnetError):  # the next call meets it too, and can tell its client
            call = await self.sessions.journal.read_ahead(call, self.sessions.ranges(call, session))
            loaded = await self.sessions.load(call, session, "write")
            await self.sessions.end(call, loaded)
            await self.sessions.requests.load(call, loaded.streams.requests)
            await self.fingerprints.of(call, loaded)
            await self.histories.extend(call, loaded)
