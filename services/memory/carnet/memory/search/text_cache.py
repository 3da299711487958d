"""Messages and files, read from the journal and cached until they are erased."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from cachetools import LRUCache

from carnet.contracts.calls import Call
from carnet.contracts.event_records import RecordedEvent
from carnet.contracts.events import PayloadsErased
from carnet.contracts.journal.internal.event_store import (
    EventBatch,
    ReadEventsByType,
    ReadStreams,
    StoredEvent,
    StreamRange,
    StreamSlice,
)
from carnet.contracts.journal.internal.projections import BatchedRead, Checkpoint
from carnet.contracts.stream_id import StreamId
from carnet.memory.search.searchable_text import ENTRY_BYTES, CachedText, cached_text
from carnet.runtime.access.conversation_owners import ConversationOwners
from carnet.runtime.bus import Bus
from carnet.runtime.eventstore.client import decode
from carnet.runtime.processes.large_input import in_slices

Place = tuple[StreamId, int]
"""A stream and a version."""
_Key = tuple[str, str, int]

SHORT_BYTES, LONG_BYTES = 48 << 20, 96 << 20
"""Long texts have a cache of their own, so that one of them does not push out thousands of other tenants' texts."""
SPANS_AT_ONCE = 512


@dataclass
class _Erasures:
    """Those up to `applied` have been. `count` lets a read tell that one overtook it."""

    applied: Checkpoint | None = None
    count: int = 0


class TextCache:
    """It holds None for what is erased or is not searchable."""

    def __init__(self, bus: Bus, owners: ConversationOwners) -> None:
        self.bus, self.owners, self.erasures = bus, owners, defaultdict[str, _Erasures](_Erasures)
        self._short, self._long = (
            LRUCache[_Key, CachedText | None](
                most, getsizeof=lambda text: min(text.size, LONG_BYTES) if text else ENTRY_BYTES
            )
            for most in (SHORT_BYTES, LONG_BYTES)
        )

    async def current(self, call: Call, places: Collection[Place]) -> dict[Place, CachedText]:
        """Those that the journal holds now, in one round trip."""
        reader = TextReader(self, call)
        spans = reader.missing(places)
        replies = await self.bus.ask(call, BatchedRead(events=[reader.erasure_check], streams=ReadStreams(spans=spans)))
        assert replies.streams
        reader.apply_erasures(replies.events[0])
        await reader.keep_slices(spans, replies.streams.slices)
        return await reader.read(places)

    def held(self, tenant: str, places: Iterable[Place]) -> dict[Place, CachedText | None]:
        short, long, found = self._short, self._long, dict[Place, CachedText | None]()
        for place in places:
            if (key := (tenant, *place)) in short:
                found[place] = short[key]
            elif key in long:
                found[place] = long[key]
        return found

    def __contains__(self, key: _Key) -> bool:
        return key in self._short or key in self._long

    def __getitem__(self, key: _Key) -> CachedText | None:
        return self._short[key] if key in self._short else self._long[key]

    def __setitem__(self, key: _Key, text: CachedText | None) -> None:
        self._long.pop(key, None)
        (self._long if text and (text.is_long or text.output) else self._short)[key] = text

    def drop_erased(self, tenant: str, events: Iterable[RecordedEvent]) -> None:
        for erased in (each.event for each in events if isinstance(each.event, PayloadsErased)):
            self.erasures[tenant].count += 1
            for first, last in erased.versions:
                for version in range(first, last + 1):
                    if (key := (tenant, erased.stream, version)) in self:
                        self[key] = None

    def forget(self, tenant: str) -> None:
        self.erasures[tenant].count += 1
        for cache in (self._short, self._long):
            for key in [key for key in cache if key[0] == tenant]:
                del cache[key]

    async def reset(self, tenant: str) -> None:
        self.forget(tenant)


class TextReader:
    """One request's reads. Its first round trip takes `erasure_check` along, ahead of any text."""

    def __init__(self, cache: TextCache, call: Call) -> None:
        self._cache, self._call, self._erasures = cache, call, cache.erasures[call.tenant]
        applied, self._count = self._erasures.applied, self._erasures.count
        self.erasure_check = ReadEventsByType(
            after=applied.position if applied else 0, types=[PayloadsErased.type] if applied else []
        )
        self._read: dict[Place, CachedText | None] = {}
        self._skipped: set[Place] = set()

    def apply_erasures(self, batch: EventBatch) -> None:
        """Nothing that was erased by the batch's head comes out of the cache afterwards."""
        erasures, head = self._erasures, Checkpoint(batch.epoch, batch.head)
        applied, overtaken = erasures.applied, self._count != erasures.count
        if (
            applied
            and applied.epoch == head.epoch
            and (applied >= head or (self.erasure_check.types and batch.through >= batch.head))
        ):
            self._cache.drop_erased(self._call.tenant, map(decode, batch.events))
            erasures.applied = max(applied, head)
        else:
            self._cache.forget(self._call.tenant)  # cheaper than to read a long way on
            erasures.applied = head
        if self._count != erasures.count:
            self._read.clear()  # what `missing` took from the cache may be among the erased
        if not overtaken:
            self._count = erasures.count

    def missing(self, places: Iterable[Place]) -> list[StreamRange]:
        """One span for each run of consecutive versions, as many as fit in a read."""
        unread = set(places).difference(self._read)
        self._read |= self._cache.held(self._call.tenant, unread)
        unknown = sorted(unread.difference(self._read, self._skipped))
        spans = []
        for (stream, _), run in itertools.groupby(enumerate(unknown), lambda at: (at[1][0], at[1][1] - at[0])):
            versions = [version for _, (_, version) in run]
            spans.append(StreamRange(stream=stream, after=versions[0] - 1, through=versions[-1]))
        return spans[:SPANS_AT_ONCE]

    def known(self, places: Iterable[Place]) -> tuple[dict[Place, CachedText], list[Place]]:
        """The texts that this request has read, and the places of which it knows nothing."""
        read, texts, others = self._read, dict[Place, CachedText](), list[Place]()
        for place in places:
            if text := read.get(place):
                texts[place] = text
            elif place not in read and place not in self._skipped:
                others.append(place)
        return texts, others

    async def read(self, places: Collection[Place]) -> dict[Place, CachedText]:
        while spans := self.missing(places):
            await self.keep_slices(spans, (await self._cache.bus.ask(self._call, ReadStreams(spans=spans))).slices)
        return {place: text for place in places if (text := self._read.get(place))}

    async def keep_slices(self, spans: Sequence[StreamRange], slices: Sequence[StreamSlice]) -> None:
        for span, part in zip(spans, slices, strict=True):
            cut_short = part.events and part.events[-1].version < min(span.through, part.version)
            reached = part.events[-1].version if cut_short else span.through
            self.skip((StreamId(span.stream), version) for version in range(span.after + 1, reached + 1))
        await self.keep([each for part in slices for each in part.events])

    def skip(self, places: Iterable[Place]) -> None:
        """Unless they are kept, they do not exist, like the neighbours of a session's last message."""
        self._skipped.update(places)

    async def keep(self, events: Iterable[StoredEvent]) -> None:
        tenant, cache, new = self._call.tenant, self._cache, list[RecordedEvent]()
        async for each in in_slices(events):
            if each.payload and (key := (tenant, each.stream, each.version)) in cache:
                self._read[StreamId(each.stream), each.version] = cache[key]
            else:
                new.append(decode(each))
        async for recorded in in_slices(await cache.owners.filled(tenant, new)):
            text = cached_text(tenant, recorded)
            self._read[recorded.stream, recorded.version] = text
            if self._count == self._erasures.count:
                cache[tenant, recorded.stream, recorded.version] = text
