"""Bounded reads of what the word index cannot answer for: its tail, or the newest records when it is off or down."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.index import Filters
from carnet.contracts.journal import ListStreams, ReadPositions, ReadStreams, Span
from carnet.contracts.searchable import TENANT_WIDE, contents_stream, memories_stream, messages_stream
from carnet.contracts.streams import Recorded
from carnet.memory.domain.search.scoping import MEMORY_KINDS
from carnet.retrieval.documents import INDEXED_TYPES
from carnet.runtime.bus import Bus
from carnet.runtime.follower import Position
from carnet.runtime.journal import decode

TAIL_EVENTS = 1000
RECENT_EVENTS = 2000
"""Of each kind in a project."""
RECENT_SESSIONS = 20
RECENT_BYTES = 4 << 20


@dataclass(frozen=True, slots=True)
class Unindexed:
    events: list[Recorded]
    whole: bool
    """False when the bound left something out."""


async def tail(bus: Bus, call: Call, indexed: int, head: Position) -> Unindexed:
    if indexed >= head.position:
        return Unindexed([], whole=True)
    batch = await bus.ask(call, ReadPositions(after=indexed, types=list(INDEXED_TYPES), limit=TAIL_EVENTS))
    return Unindexed([*map(decode, batch.events)], whole=batch.through >= head.position)


async def recent(bus: Bus, call: Call, searched: Iterable[Filters]) -> Unindexed:
    parts = []
    for filters in searched:
        for project in filters.projects:
            if any(kind in MEMORY_KINDS for kind in filters.kinds):
                parts.append(await _newest(bus, call, [memories_stream(project)]))
            if "file" in filters.kinds and project != TENANT_WIDE:
                parts.append(await _newest(bus, call, [contents_stream(project)]))
            if "message" in filters.kinds and project != TENANT_WIDE:
                listed = await bus.ask(call, ListStreams(prefix=messages_stream(project, ""), limit=1000))
                latest = heapq.nlargest(RECENT_SESSIONS, listed.items, key=lambda each: each.changed_at)
                parts.append(await _newest(bus, call, [each.stream for each in latest]))
                parts.append(Unindexed([], whole=len(latest) == len(listed.items)))
    return Unindexed([each for part in parts for each in part.events], all(part.whole for part in parts))


async def _newest(bus: Bus, call: Call, streams: list[str]) -> Unindexed:
    if not streams:
        return Unindexed([], whole=True)
    spans, share = [Span(stream=stream) for stream in streams], len(streams)
    asked = ReadStreams(spans=spans, limit=RECENT_EVENTS // share, max_bytes=RECENT_BYTES // share, from_end=True)
    slices = (await bus.ask(call, asked)).slices
    events = [decode(stored) for part in slices for stored in part.events]
    return Unindexed(events, whole=all(len(part.events) == part.version for part in slices))
