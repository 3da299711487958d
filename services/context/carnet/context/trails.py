"""Which sessions hold a history: one small stream for each digest, so that a look-up costs the same at any size."""

import secrets
from collections.abc import Sequence

from cachetools import TTLCache

from carnet.context.domain.trails import Trail, trail_stream
from carnet.contracts.calls import Call
from carnet.contracts.journal import Span
from carnet.contracts.proxy import HistoryReached, HistorySecretMade
from carnet.contracts.streams import Recorded
from carnet.runtime.aggregates import Aggregates
from carnet.runtime.journal import Journal

SECRET = "history-secret"
NEWEST, STREAMS_AT_ONCE = 4, 500


class Trails:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._secrets = Aggregates(journal, str, _first_secret, 1 << 20)
        # A restore may take a secret with it, so none is trusted for long.
        self._known: TTLCache[str, bytes] = TTLCache(10_000, ttl=60)

    async def secret(self, call: Call) -> bytes:
        if (known := self._known.get(call.tenant)) is None:
            made = HistorySecretMade(secret=secrets.token_hex(32))
            changed = await self._secrets.change(call, SECRET, lambda secret: [] if secret else [made])
            known = self._known[call.tenant] = bytes.fromhex(changed.state)
        return known

    async def of(self, call: Call, digests: Sequence[str]) -> list[Trail]:
        trails = []
        for start in range(0, len(digests), STREAMS_AT_ONCE):
            spans = [
                Span(stream=trail_stream(call.in_project, digest))
                for digest in digests[start : start + STREAMS_AT_ONCE]
            ]
            for part in await self._journal.read(call, spans, limit=NEWEST, from_end=True):
                trails.append(Trail(part.version, _marks(part.events)[::-1]))
        return trails

    async def every_mark(self, call: Call, digests: Sequence[str]) -> list[HistoryReached]:
        marks = []
        for digest, trail in zip(digests, await self.of(call, digests), strict=True):
            marks += trail.marks
            async for page in self._journal.scan(
                call, trail_stream(call.in_project, digest), 0, trail.version - NEWEST
            ):
                marks += _marks(page)
        return marks


def _marks(events: list[Recorded]) -> list[HistoryReached]:
    return [each.event for each in events if isinstance(each.event, HistoryReached)]


def _first_secret(secret: str, recorded: Recorded) -> str:
    return secret or (recorded.event.secret if isinstance(recorded.event, HistorySecretMade) else "")
