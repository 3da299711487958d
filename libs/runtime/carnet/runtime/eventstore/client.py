"""The journal's client: typed events in, typed events out."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass

from carnet.contracts import registry
from carnet.contracts.calls import AsOf, Call
from carnet.contracts.errors import Unavailable, VersionConflict
from carnet.contracts.event_records import RecordedEvent, Write
from carnet.contracts.events import PayloadsErased
from carnet.contracts.journal.internal.event_store import (
    LAST,
    Append,
    AttachedWrites,
    EarlierAppend,
    FindEarlierAppend,
    ListStreams,
    ReadStreams,
    StoredEvent,
    StreamRange,
    StreamSummary,
    StreamWrite,
)
from carnet.contracts.stream_id import StreamId
from carnet.runtime.bus import Bus


@dataclass(frozen=True, slots=True)
class Committed:
    epoch: int
    events: list[RecordedEvent]
    replayed: bool
    """The call's idempotency key was seen before: these are that append's events, and nothing was written."""


@dataclass(frozen=True, slots=True)
class Slice:
    epoch: int
    version: int
    """The stream's version now, which may lie past the events."""
    events: list[RecordedEvent]


def decode(stored: StoredEvent) -> RecordedEvent:
    kind = registry.events().get(stored.type)
    if kind is None:
        raise Unavailable(f"The journal holds {stored.type}, which a newer Carnet wrote. Upgrade this one.")
    event = None if stored.payload is None else kind.model_validate_json(stored.payload)
    while event is not None and (newer := event.upcast()) is not event:
        event = newer
    size = len(stored.payload or b"")
    where = stored.id, stored.position, StreamId(stored.stream), stored.version
    return RecordedEvent(*where, stored.type, stored.actor, stored.at, size, event, stored.former)


def encode(write: Write) -> StreamWrite:
    events = [(event.type, event.__pydantic_serializer__.to_json(event)) for event in write.events]
    return StreamWrite(stream=write.stream, expected=write.expected, events=events)


def attach(writes: Sequence[Write], epoch: int) -> AttachedWrites | None:
    """For the policy service to append with an effect's start or end."""
    return AttachedWrites(writes=[*map(encode, writes)], epoch=epoch) if writes else None


@contextlib.contextmanager
def invalidate_as_of(call: Call, writes: Sequence[StreamWrite]) -> Iterator[None]:
    """Around an append. The call no longer knows the versions of its streams, and after a conflict it knows none."""
    known = call.as_of.versions if call.as_of else {}
    for write in writes:
        known.pop(write.stream, None)
    try:
        yield
    except VersionConflict:
        known.clear()
        raise


def _known(as_of: AsOf, asked: StreamRange, limit: int, from_end: bool) -> Slice | None:
    """The answer to a read, if what the call has read already holds it."""
    if (version := as_of.versions.get(asked.stream)) is None or version < asked.after < LAST:
        return None
    if asked.after >= version:
        return Slice(as_of.epoch, version, [])
    events: list[RecordedEvent] = as_of.events.get(asked.stream, [])
    wanted = range(asked.after + 1, min(asked.through, version) + 1)
    wanted = wanted[-limit:] if from_end else wanted[:limit]
    found = [each for each in events if each.version in wanted]
    return Slice(as_of.epoch, version, found) if len(found) == len(wanted) else None


def _with_text(events: list[RecordedEvent]) -> list[tuple[int, int]]:
    return [(each.version, each.version) for each in events if each.event and each.event.erasable]


def _replayed(replay: EarlierAppend) -> Committed:
    return Committed(replay.epoch, [decode(stored) for stored in replay.events], replayed=True)


def with_read(call: Call, ranges: Sequence[StreamRange], parts: Sequence[Slice]) -> Call:
    earlier = call.as_of if call.as_of and call.as_of.epoch == parts[0].epoch else None
    versions, events = (dict(earlier.versions), dict(earlier.events)) if earlier else ({}, {})
    for asked, part in zip(ranges, parts, strict=True):
        versions[asked.stream], events[asked.stream] = part.version, part.events
    as_of = AsOf(epoch=parts[0].epoch, versions=versions)
    as_of.events.update(events)
    return call.model_copy(update={"as_of": as_of})


@dataclass
class Journal:
    bus: Bus

    async def append(
        self, call: Call, *writes: Write, epoch: int | None = None, attached: AttachedWrites | None = None
    ) -> Committed:
        """Write all or nothing, or raise VersionConflict. With an idempotency key, write at most once.

        `attached` is the call's sender's, and is left out of the result.
        """
        encoded = [*map(encode, writes)]
        others = [each.model_copy(update={"for_service": call.sender}) for each in attached.writes] if attached else []
        if attached and epoch not in (None, attached.epoch):
            raise VersionConflict("The journal has started a new epoch since this was read.")
        with invalidate_as_of(call, [*encoded, *others]):
            request = Append(writes=[*encoded, *others], epoch=attached.epoch if attached else epoch)
            outcome = await self.bus.ask(call, request)
        if outcome.replay:
            return _replayed(outcome.replay)
        assert outcome.appended
        done = outcome.appended
        events: list[RecordedEvent] = []
        for write, sent, before in zip(writes, encoded, done.versions, strict=False):
            for version, (event, (kind, payload)) in enumerate(zip(write.events, sent.events, strict=True), before + 1):
                where = done.ids[len(events)], done.position + len(events), StreamId(write.stream), version
                events.append(RecordedEvent(*where, kind, call.actor.id, done.at, len(payload), event))
        return Committed(done.epoch, events, replayed=False)

    async def find_earlier_append(self, call: Call) -> Committed | None:
        """What the call's idempotency key already wrote, if anything."""
        if call.idempotency is None:
            return None
        outcome = await self.bus.ask(call, FindEarlierAppend())
        return _replayed(outcome.replay) if outcome.replay else None

    async def read(
        self, call: Call, ranges: Sequence[StreamRange], *, limit: int = 1000, from_end: bool = False
    ) -> list[Slice]:
        """A bounded part of each span, oldest first, in one round trip and as of one moment."""
        if call.as_of and all(known := [_known(call.as_of, each, limit, from_end) for each in ranges]):
            return [*filter(None, known)]
        reply = await self.bus.ask(call, ReadStreams(spans=list(ranges), limit=limit, from_end=from_end))
        return [Slice(reply.epoch, part.version, [*map(decode, part.events)]) for part in reply.slices]

    async def read_ahead(self, call: Call, ranges: Sequence[StreamRange], limit: int = 100) -> Call:
        """One round trip for what a request is about to read, here and in the services that it asks.

        Reads with the call that is returned are answered from it where they can be. `after=LAST` asks only for a
        version, which is all that a current cache needs. Use the call for one request, and never to wait for a change.
        """
        fresh = call.model_copy(update={"as_of": None}) if call.as_of else call
        parts = await self.read(fresh, ranges, limit=limit, from_end=True)
        return with_read(call, ranges, parts)

    async def blank(self, call: Call, streams: Sequence[StreamId]) -> dict[StreamId, int]:
        """Erase all of users' text in these streams. Returns how many events that was, for each that had any."""
        writes, counts = [], {}
        for stream, part in zip(
            streams, await self.read(call, [StreamRange(stream=each) for each in streams]), strict=True
        ):
            versions = _with_text(part.events)
            async for page in self.scan(call, stream, part.events[-1].version if part.events else 0, part.version):
                versions += _with_text(page)
            if versions:
                writes.append(Write(stream, None, [PayloadsErased(stream=stream, versions=versions)]))
                counts[stream] = len(versions)
        if writes:
            await self.append(call.unkeyed(), *writes)
        return counts

    async def scan(
        self, call: Call, stream: StreamId, after: int = 0, through: int = LAST
    ) -> AsyncIterator[list[RecordedEvent]]:
        """A whole range, one bounded page at a time."""
        while after < through:
            (page,) = await self.read(call, [StreamRange(stream=stream, after=after, through=through)])
            if not page.events:
                return
            yield page.events
            after, through = page.events[-1].version, min(through, page.version)

    async def streams(self, call: Call, prefix: str, limit: int = 1000) -> AsyncIterator[list[StreamSummary]]:
        """All whose names start so, a page at a time."""
        asking: ListStreams | None = ListStreams(prefix=prefix, limit=limit)
        while asking:
            page = await self.bus.ask(call, asking)
            yield page.items
            asking = ListStreams(prefix=prefix, limit=limit, after=page.next) if page.next else None
