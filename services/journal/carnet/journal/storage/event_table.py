"""The tables of events and of idempotency receipts."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import Any

from carnet.contracts.events import PayloadsErased
from carnet.contracts.journal.internal.event_store import LAST
from carnet.journal.storage.database import Connection
from carnet.journal.storage.domain.chain import EventRow, Head, Header
from carnet.journal.storage.domain.group_commit import AppendBatch, Receipt
from carnet.journal.storage.domain.quota import ROW_BYTES, bytes_of_rows, counted_types

ENVELOPE = ", ".join((*Header._fields, "digest", "hash"))
COLUMNS = f"{ENVELOPE}, payload"
PAGE_ROWS, PAGE_BYTES = 2000, 4 << 20
# No search for rare types reads more positions in one statement.
SCAN_SPAN = 50_000


def version_sql(stream: str, tenant: str = "$1") -> str:
    """SQL for the version of a stream."""
    within = f"tenant = {tenant} AND stream = {stream}"
    return f"coalesce((SELECT version FROM journal.events WHERE {within} ORDER BY version DESC LIMIT 1), 0)"


def _insert_sql(condition: str) -> str:
    """SQL that moves the head and adds the rows, or does neither. It returns whether it did."""
    return f"""
    WITH moved AS (
        UPDATE journal.heads SET epoch = $21, epoch_start = $22, position = $23, hash = $24, fault = NULL,
            stored_bytes = stored_bytes + $25, quota_bytes = CASE WHEN $26 THEN $27 ELSE quota_bytes END
        WHERE tenant = $20 AND {condition} RETURNING 1
    ), events AS (
        INSERT INTO journal.events ({COLUMNS}) SELECT * FROM unnest(
            $1::text[], $2::text[], $3::bigint[], $4::text[], $5::bigint[], $6::text[], $7::text[], $8::text[],
            $9::text[], $10::text[], $11::timestamptz[], $12::bytea[], $13::bytea[], $14::bytea[], $15::bytea[])
        WHERE EXISTS (SELECT FROM moved)
    ), receipts AS (
        INSERT INTO journal.idempotency (tenant, key, body, after, through)
        SELECT $20, * FROM unnest($16::bytea[], $17::bytea[], $18::bigint[], $19::bigint[])
        WHERE EXISTS (SELECT FROM moved)
    )
    SELECT EXISTS (SELECT FROM moved)"""


_INSERT = _insert_sql("true")
_INSERT_AFTER = _insert_sql(
    "epoch = $21 AND position = $28 AND hash = $29 AND wrapped_key = $30 AND stored_bytes = $31 AND fault IS NULL"
    " AND $29 = (SELECT hash FROM journal.events WHERE tenant = $20 AND position = $28)"
    " AND NOT EXISTS (SELECT FROM unnest($32::text[], $33::bigint[]) assumed (name, number)"
    f" WHERE number != {version_sql('name', '$20')})"
)

_BLANK = f"""
WITH named AS (
    SELECT DISTINCT held.* FROM unnest($2::text[], $3::bigint[], $4::bigint[]) span (name, first, last), LATERAL (
        SELECT position, type, octet_length(payload) AS size FROM journal.events
        WHERE tenant = $1 AND stream = name AND version BETWEEN first AND last AND payload IS NOT NULL OFFSET 0) held
), blanked AS (
    UPDATE journal.events SET payload = NULL WHERE tenant = $1 AND position = ANY (ARRAY(SELECT position FROM named))
)
UPDATE journal.heads SET stored_bytes = greatest(
    0, stored_bytes - (SELECT coalesce(sum(size + {ROW_BYTES}), 0) FROM named WHERE type = ANY ($5::text[]))
) WHERE tenant = $1 RETURNING stored_bytes"""

_NAMED = """
unnest($3::bigint[], $4::bigint[]) span (first, last), LATERAL (
    SELECT id, version, type FROM journal.events WHERE tenant = $1 AND stream = $2 AND version BETWEEN first AND last
    OFFSET 0) named
"""


def page_sql(where: str, order: str, limit: str, max_bytes: str) -> str:
    """SQL for the first events of the tenant $1 in some order. It reads no payload that it does not return."""
    return f"""
    SELECT {COLUMNS} FROM (
        SELECT *, sum(octet_length(payload)) OVER (ORDER BY {order} ROWS UNBOUNDED PRECEDING) AS running
        FROM journal.events WHERE tenant = $1 AND {where} ORDER BY {order} LIMIT {limit}
    ) page WHERE coalesce(running - coalesce(octet_length(payload), 0), 0) < {max_bytes}"""


def row_of(values: Sequence[Any]) -> EventRow:
    return EventRow(Header._make(values[:12]), values[12], values[13], values[14] if len(values) > 14 else None)


def _columns(records: Iterable[Sequence[Any]], width: int) -> list[Sequence[Any]]:
    return list(zip(*records, strict=True)) or [()] * width


def _values(batch: AppendBatch) -> list[object]:
    head = batch.head
    return [
        *_columns(((*row.header, *row[1:]) for row in batch.rows), 15),
        *_columns(((name, *receipt) for name, receipt in batch.new_receipts.items()), 4),
        *(head.tenant, head.epoch, head.epoch_start, head.position, head.hash),
        *(bytes_of_rows(batch.rows), batch.quota_set, batch.usage.quota),
    ]


async def store_after(
    connection: Connection, batch: AppendBatch, before: Head, stored: int, assumed: Mapping[str, int]
) -> bool:
    """In one statement and with no lock taken first.

    False unless the chain ends at `before`, with that much stored, and the `assumed` streams have those versions.
    """
    expected = before.position, before.hash, before.wrapped_key, stored, [*assumed], [*assumed.values()]
    return bool(await connection.fetchval(_INSERT_AFTER, *_values(batch), *expected))


async def store(connection: Connection, batch: AppendBatch) -> None:
    """The head must be locked. What the batch's erasures free is taken off its usage."""
    await connection.execute(_INSERT, *_values(batch))
    if spans := [(each.stream, *span) for each in batch.erasures for span in each.versions]:
        stored = await connection.fetchval(_BLANK, batch.head.tenant, *_columns(spans, 3), counted_types())
        batch.usage = batch.usage._replace(stored=stored)


async def erasure_targets(connection: Connection, tenant: str, erasure: PayloadsErased) -> tuple[int, list[str]]:
    """The version of the erasure's stream, and the types of the events that it names."""
    query = f"SELECT {version_sql('$2')}, ARRAY(SELECT DISTINCT type FROM {_NAMED})"
    (record,) = await connection.fetch(query, tenant, erasure.stream, *_columns(erasure.versions, 2))
    return record[0], record[1]


async def erasure_target_ids(connection: Connection, tenant: str, erasure: PayloadsErased) -> list[tuple[int, str]]:
    """The version and the id of each event that the erasure names."""
    query = f"SELECT version, id FROM {_NAMED}"
    return [(*each,) for each in await connection.fetch(query, tenant, erasure.stream, *_columns(erasure.versions, 2))]


async def ids_at(connection: Connection, tenant: str, positions: list[int]) -> dict[int, str]:
    query = "SELECT position, id FROM journal.events WHERE tenant = $1 AND position = ANY ($2::bigint[])"
    return {record[0]: record[1] for record in await connection.fetch(query, tenant, positions)}


async def newest(connection: Connection, tenant: str, stream: str) -> EventRow | None:
    query = f"SELECT {COLUMNS} FROM journal.events WHERE tenant = $1 AND stream = $2 ORDER BY version DESC LIMIT 1"
    return row_of(record[:]) if (record := await connection.fetchrow(query, tenant, stream)) else None


async def versions_and_hashes(
    connection: Connection, tenant: str, streams: list[str], positions: list[int]
) -> tuple[dict[str, int], list[bytes | None]]:
    (record,) = await connection.fetch(
        f"""SELECT
        ARRAY(SELECT {version_sql("name")} FROM unnest($2::text[]) WITH ORDINALITY asked (name, n) ORDER BY n),
        ARRAY(SELECT (SELECT hash FROM journal.events WHERE tenant = $1 AND position = place)
              FROM unnest($3::bigint[]) WITH ORDINALITY asked (place, n) ORDER BY n)""",
        *(tenant, streams, positions),
    )
    return dict(zip(streams, record[0], strict=True)), record[1]


async def hash_at(connection: Connection, tenant: str, position: int) -> bytes | None:
    return (await versions_and_hashes(connection, tenant, [], [position]))[1][0]


async def receipts(connection: Connection, tenant: str, names: list[bytes]) -> dict[bytes, Receipt]:
    if not names:
        return {}
    query = """SELECT name, body, after, through FROM unnest($2::bytea[]) name,
               LATERAL (SELECT * FROM journal.idempotency WHERE tenant = $1 AND key = name LIMIT 1) receipt"""
    return {record[0]: Receipt(*record[1:]) for record in await connection.fetch(query, tenant, names)}


async def pages(
    connection: Connection, tenant: str, after: int = 0, through: int = LAST, only: str | None = None
) -> AsyncIterator[list[EventRow]]:
    """The rows in a range of positions, of one type or of all."""
    query = page_sql("position > $2 AND position <= $3 AND type = coalesce($4, type)", "position", "$5", "$6")
    while after < through and (
        records := await connection.fetch(query, tenant, after, through, only, PAGE_ROWS, PAGE_BYTES)
    ):
        page = [row_of(record[:]) for record in records]
        yield page
        after = page[-1].header.position


async def pages_of_types(
    connection: Connection, tenant: str, types: Collection[str], after: int, through: int
) -> AsyncIterator[list[EventRow]]:
    """The rows of some rare types in a range of positions."""
    query = page_sql("position > $2 AND position <= $3 AND type = ANY ($4::text[])", "position", "$5", "$6")
    while after < through:
        end = min(through, after + SCAN_SPAN)
        page = [
            row_of(each[:]) for each in await connection.fetch(query, tenant, after, end, types, PAGE_ROWS, PAGE_BYTES)
        ]
        if page:
            yield page
        after = page[-1].header.position if page else end


async def unerased(
    connection: Connection, tenant: str, stream: str, after: int = 0, through: int = LAST
) -> AsyncIterator[EventRow]:
    """The rows in a range of a stream's versions that still have their payloads."""
    query = page_sql("stream = $2 AND version > $3 AND version <= $4 AND payload IS NOT NULL", "version", "$5", "$6")
    while records := await connection.fetch(query, tenant, stream, after, through, PAGE_ROWS, PAGE_BYTES):
        for record in records:
            yield (row := row_of(record[:]))
            after = row.header.version
