"""Reads: by stream for replay, by position for subscriptions, and the lists of streams and heads."""

import functools
from dataclasses import dataclass

from carnet.contracts import registry
from carnet.contracts.base import Page
from carnet.contracts.calls import Call
from carnet.contracts.journal.internal.event_store import (
    Backlog,
    CountEventsByType,
    EventBatch,
    ListHeads,
    ListStreams,
    ReadEventsByType,
    ReadStreams,
    StoredEvent,
    StreamRange,
    StreamSlice,
    StreamSlices,
    StreamSummary,
    TenantHead,
)
from carnet.contracts.stream_id import StreamId
from carnet.journal.storage import event_table, tenant_head_table
from carnet.journal.storage.database import ALL_TENANTS, Database
from carnet.journal.storage.decryption import decrypt_events
from carnet.journal.storage.domain.chain import EventRow, Head
from carnet.journal.storage.domain.keys import Keyring
from carnet.journal.storage.domain.write_permissions import check_stream_name
from carnet.runtime.service.dispatch import handler

_HEAD = len(Head._fields)


def _spans_query(order: str) -> str:
    within = "stream = name AND version > after AND version <= through"
    return f"""
    WITH spans AS MATERIALIZED (
        SELECT *, {event_table.version_sql("name")} AS newest
        FROM unnest($2::text[], $3::bigint[], $4::bigint[]) WITH ORDINALITY asked (name, after, through, n))
    SELECT head.*, n, newest, event.* FROM ({tenant_head_table.SELECT} WHERE tenant = $1) head CROSS JOIN spans
    LEFT JOIN LATERAL ({event_table.page_sql(within, order, "$5", "$6")} AND newest > after) event ON true"""


_FROM_START, _FROM_END = _spans_query("version"), _spans_query("version DESC")

_COUNT = """
SELECT count(*) FROM journal.events WHERE tenant = $1 AND position > $2 AND position <= $3 AND type = ANY ($4::text[])
"""

_HEADS = """
SELECT tenant, epoch, position, coalesce((
    SELECT position FROM journal.projections WHERE tenant = head.tenant AND name = $3), 0) AS checkpoint
FROM journal.heads head WHERE tenant > $1 ORDER BY tenant LIMIT $2
"""

_STREAMS = """
SELECT first.stream, last.version, first.at AS started_at, last.at AS changed_at
FROM journal.events first, LATERAL (
    SELECT version, at FROM journal.events WHERE tenant = $1 AND stream = first.stream ORDER BY version DESC LIMIT 1
) last
WHERE first.tenant = $1 AND (first.version = 1 OR first.type = 'stream.started.v1')
    AND first.stream > $2 AND first.stream < $3
ORDER BY first.stream LIMIT $4
"""


@functools.lru_cache(1024)
def _no_events(version: int) -> StreamSlice:
    """Most of what a call reads ahead has not changed."""
    return StreamSlice(version=version, events=[])


@dataclass
class EventReader:
    database: Database
    keyring: Keyring

    @handler
    async def read(self, call: Call, request: ReadStreams) -> StreamSlices:
        ranges = request.spans
        for span in ranges:
            check_stream_name(span.stream)
        async with self.database.of(call.tenant, "read events") as connection:
            records = await connection.fetch(
                _FROM_END if request.from_end else _FROM_START,
                *(call.tenant, [s.stream for s in ranges], [s.after for s in ranges], [s.through for s in ranges]),
                *(request.limit, request.max_bytes),
            )
            if not records:
                return StreamSlices(epoch=1, slices=[StreamSlice(version=0, events=[]) for _ in ranges])
            head = Head(*records[0][:_HEAD])
            key = tenant_head_table.key_of(head, self.keyring)
            versions, found = [0] * len(ranges), [list[EventRow]() for _ in ranges]
            for record in records:
                number, versions[record[_HEAD] - 1], event_id = record[_HEAD : _HEAD + 3]
                if event_id is not None:
                    found[number - 1].append(event_table.row_of(record[_HEAD + 2 :]))
            slices = []
            for version, part in zip(versions, found, strict=True):
                part.sort(key=lambda row: row.header.version)
                events = await decrypt_events(connection, head, key, part) if part else []
                slices.append(StreamSlice(version=version, events=events) if events else _no_events(version))
        return StreamSlices(epoch=head.epoch, slices=slices)

    @handler
    async def read_by_type(self, call: Call, request: ReadEventsByType) -> EventBatch:
        query = event_table.page_sql(
            "position > $2 AND position <= $3 AND type = ANY ($4::text[])", "position", "$5", "$6"
        )
        async with self.database.of(call.tenant, "follow events") as connection:
            if not (head := await tenant_head_table.read(connection, call.tenant)):
                return EventBatch(epoch=1, head=0, through=0, events=[])
            through = min(head.position, request.after + event_table.SCAN_SPAN)
            # With no types PostgreSQL would still read the whole span. Most searches find that nothing is new.
            if through <= request.after or not (types := registry.every_version(request.types)):
                return EventBatch(epoch=head.epoch, head=head.position, through=through, events=[])
            records = await connection.fetch(
                query, call.tenant, request.after, through, types, request.limit, request.max_bytes
            )
            found = [event_table.row_of(record[:]) for record in records]
            if len(found) == request.limit or sum(len(row.payload or b"") for row in found) >= request.max_bytes:
                through = found[-1].header.position
            events = await decrypt_events(connection, head, tenant_head_table.key_of(head, self.keyring), found)
        preceding = await self._preceding(call, events, request.preceding)
        return EventBatch(epoch=head.epoch, head=head.position, through=through, events=events, preceding=preceding)

    async def _preceding(self, call: Call, events: list[StoredEvent], count: int) -> list[StoredEvent]:
        last = {each.stream: each.version - 1 for each in reversed(events)} if count else {}
        ranges = [
            StreamRange(stream=StreamId(name), after=max(0, end - count), through=end)
            for name, end in last.items()
            if end
        ]
        slices = (await self.read(call, ReadStreams(spans=ranges, from_end=True))).slices if ranges else []
        return [each for part in slices for each in part.events]

    @handler
    async def count(self, call: Call, request: CountEventsByType) -> Backlog:
        async with self.database.of(call.tenant, "count events") as connection:
            if not (head := await tenant_head_table.read(connection, call.tenant)):
                return Backlog(epoch=1, head=0, events=0)
            types = registry.every_version(request.types)
            events = await connection.fetchval(_COUNT, call.tenant, request.after, head.position, types)
        return Backlog(epoch=head.epoch, head=head.position, events=events)

    @handler
    async def streams(self, call: Call, request: ListStreams) -> Page[StreamSummary]:
        check_stream_name(after := request.prefix + (request.after or ""))
        async with self.database.of(call.tenant, "list streams") as connection:
            records = await connection.fetch(_STREAMS, call.tenant, after, request.prefix + "\x7f", request.limit + 1)
        items = [StreamSummary(**dict(record)) for record in records[: request.limit]]
        more = len(records) > request.limit
        return Page[StreamSummary](items=items, next=items[-1].stream.removeprefix(request.prefix) if more else None)

    @handler
    async def heads(self, call: Call, request: ListHeads) -> Page[TenantHead]:
        name = request.projection and f"{call.sender}.{request.projection}"
        async with self.database.untraced(ALL_TENANTS) as connection:
            records = await connection.fetch(_HEADS, request.after or "", request.limit + 1, name)
        items = [TenantHead(**dict(record)) for record in records[: request.limit]]
        return Page[TenantHead](items=items, next=items[-1].tenant if len(records) > request.limit else None)
