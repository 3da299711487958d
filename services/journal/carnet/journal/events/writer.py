"""Appends. Those that arrive while a tenant's transaction is under way share its next one."""

import asyncio
from collections import Counter, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from cachetools import LRUCache

from carnet.contracts.calls import Call
from carnet.contracts.errors import CarnetError, DiskFull, JournalBroken, QuotaExceeded
from carnet.contracts.journal.api.audit import Fault
from carnet.contracts.journal.internal.event_store import (
    Append,
    Appended,
    AppendResult,
    EarlierAppend,
    FindEarlierAppend,
)
from carnet.journal.erasure_log.recorder import ErasureRecorder, is_logged
from carnet.journal.events.closed_scopes import closed_scopes, erasure_streams
from carnet.journal.signed_checkpoints.domain.signature import detect_rollback
from carnet.journal.signed_checkpoints.signer import CheckpointSigner
from carnet.journal.storage import event_table, tenant_head_table
from carnet.journal.storage.database import Connection, Database
from carnet.journal.storage.decryption import decrypt_events
from carnet.journal.storage.domain import write_permissions
from carnet.journal.storage.domain.chain import Head
from carnet.journal.storage.domain.group_commit import AppendBatch, PendingAppend, Receipt, receipt_key, same_request
from carnet.journal.storage.domain.keys import Keyring
from carnet.journal.storage.domain.quota import Room, Usage
from carnet.runtime.service.dispatch import handler
from carnet.runtime.telemetry import span, traceparent
from carnet.runtime.telemetry.metrics import EVENTS, REFUSED_WRITES

BATCH_APPENDS, BATCH_BYTES = 1000, 8 << 20
LARGE_BYTES = 256 << 10
KNOWN_STREAMS, KNOWN_OF_TENANT, HEAD_WEIGHT = 100_000, 8192, 100

Result = Appended | Receipt | CarnetError
QueuedAppend = tuple[PendingAppend, "asyncio.Future[Result]"]


class _CachedHead(NamedTuple):
    """Where this replica left a tenant's chain."""

    head: Head
    usage: Usage
    versions: dict[str, int]
    """Of the streams that were last written to, the newest last."""
    alone: bool
    """No other replica had written in between. Where one has, it is cheaper to take the lock straight away."""


@dataclass
class EventWriter:
    database: Database
    keyring: Keyring
    checkpoints: CheckpointSigner
    written: asyncio.Event
    recorder: ErasureRecorder
    room: Room
    _queues: dict[str, deque[QueuedAppend]] = field(default_factory=dict)
    _cached_heads: LRUCache[str, _CachedHead] = field(
        default_factory=lambda: LRUCache(KNOWN_STREAMS, lambda each: HEAD_WEIGHT + len(each.versions))
    )
    _tasks: set[asyncio.Task[None]] = field(default_factory=set)

    @handler
    async def append(self, call: Call, request: Append) -> AppendResult:
        erasures = write_permissions.check_writes(call.sender, request)
        for erasure in erasures:
            async with self.database.of(call.tenant, "check erasure") as connection:
                write_permissions.check_erasure(
                    call.sender, erasure, *await event_table.erasure_targets(connection, call.tenant, erasure)
                )
        # The transaction is shared, so each request's span is its own wait for it.
        with span("append events", kind="client", attributes={"db.system.name": "postgresql"}):
            result = await self._enqueue(PendingAppend(call, request, erasures, traceparent() or ""))
        if isinstance(result, CarnetError):
            if isinstance(result, QuotaExceeded | DiskFull):
                REFUSED_WRITES.add(code=result.code)
            raise result
        return (
            AppendResult(appended=result)
            if isinstance(result, Appended)
            else await self.find_earlier(call, FindEarlierAppend())
        )

    @handler
    async def find_earlier(self, call: Call, request: FindEarlierAppend) -> AppendResult:
        async with self.database.of(call.tenant, "recall append") as connection:
            if not (head := await tenant_head_table.read(connection, call.tenant)):
                return AppendResult()
            key = tenant_head_table.key_of(head, self.keyring)
            name = receipt_key(call, key)
            if not name or not (found := await event_table.receipts(connection, call.tenant, [name])):
                return AppendResult()
            _, after, through = same_request(found[name], call, key)
            written = [row async for page in event_table.pages(connection, call.tenant, after, through) for row in page]
            return AppendResult(
                replay=EarlierAppend(epoch=head.epoch, events=await decrypt_events(connection, head, key, written))
            )

    async def drain(self) -> None:
        await asyncio.gather(*self._tasks)

    def _enqueue(self, pending: PendingAppend) -> "asyncio.Future[Result]":
        tenant = pending.call.tenant
        if tenant not in self._queues:
            self._queues[tenant] = deque()
            task = asyncio.create_task(self._commit_queue(tenant))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queues[tenant].append((pending, result))
        return result

    async def _commit_queue(self, tenant: str) -> None:
        queue = self._queues[tenant]
        while group := _next_group(queue):
            try:
                results = await self._commit(tenant, [pending for pending, _ in group])
            except Exception as error:  # noqa: BLE001 - raised again in each waiting request
                for _, waiting in group:
                    if not waiting.done():
                        waiting.set_exception(error)
            else:
                for (_, waiting), result in zip(group, results, strict=True):
                    if not waiting.done():
                        waiting.set_result(result)
        del self._queues[tenant]

    async def _commit(self, tenant: str, appends: list[PendingAppend]) -> list[Result]:
        cached = self._cached_heads.pop(tenant, None)
        async with self.database.untraced(tenant) as connection:
            if cached and cached.alone and (done := await self._extend(connection, cached, appends)):
                (batch, results), alone, known = done, True, cached.versions
            else:
                async with connection.transaction():
                    head, usage = await tenant_head_table.lock_with_usage(connection, tenant, self.keyring)
                    if isinstance(begun := await self._begin(connection, head, usage, appends), Fault):
                        detail = f"The tenant is read-only. {begun.detail} An owner can run `carnet audit accept`."
                        return [JournalBroken(detail) for _ in appends]
                    batch, alone = begun, cached is None or cached.head == head
                    known = cached.versions if cached and alone else {}
                    results = await _add_all(batch, appends)
                    if batch.rows or batch.new_receipts:
                        await event_table.store(connection, batch)
                        await self.recorder.record(connection, batch)
        self._cached_heads[tenant] = _CachedHead(batch.head, batch.usage, _with_versions(known, batch.versions), alone)
        self.checkpoints.witness(tenant, batch.head.mark)
        self.written.set()
        for kind, count in Counter(row.header.type for row in batch.rows).items():
            EVENTS.add(count, event=kind)
        return results

    async def _extend(
        self, connection: Connection, cached: _CachedHead, appends: list[PendingAppend]
    ) -> tuple[AppendBatch, list[Result]] | None:
        """Decide on what this replica last wrote. That holds only if the head has not moved, which the write checks."""
        head = cached.head
        if any(is_logged(each.append) for each in appends) or self.checkpoints.witnessed(head.tenant) != head.mark:
            return None
        streams = _streams(appends)
        known = {stream: cached.versions[stream] for stream in streams if stream in cached.versions}
        unknown = [stream for stream in streams if stream not in known]

        async def attempt(assumed: dict[str, int]) -> tuple[AppendBatch, list[Result]] | None:
            batch = await self._batch(connection, head, cached.usage, known | assumed, appends)
            results, stored = await _add_all(batch, appends), cached.usage.stored
            written = batch.rows and await event_table.store_after(connection, batch, head, stored, assumed)
            return (batch, results) if written else None

        if unknown and len(appends) == 1 and _size(appends[0]) <= LARGE_BYTES:
            # Most are new, or as the writer expects. Taking them to be saves a round trip.
            expected = {write.stream: write.expected for write in reversed(appends[0].append.writes)}
            if done := await attempt({stream: expected.get(stream) or 0 for stream in unknown}):
                return done
        if unknown:
            known |= (await event_table.versions_and_hashes(connection, head.tenant, unknown, []))[0]
        return await attempt({})

    async def _begin(
        self, connection: Connection, head: Head, usage: Usage, appends: list[PendingAppend]
    ) -> AppendBatch | Fault:
        """Read what the batch depends on, and never extend a chain that has lost what it once held."""
        if fault := tenant_head_table.recorded_fault(head):
            return fault
        streams = _streams(appends)
        marks = [self.checkpoints.witnessed(head.tenant) or head.mark, head.mark]
        versions, hashes = await event_table.versions_and_hashes(
            connection, head.tenant, streams, [m.position for m in marks]
        )
        for mark, hash_there in zip(marks, hashes, strict=True):
            if fault := detect_rollback(head, mark, hash_there):
                await tenant_head_table.freeze(connection, head, fault)
                return fault
        return await self._batch(connection, head, usage, versions, appends)

    async def _batch(
        self, connection: Connection, head: Head, usage: Usage, versions: dict[str, int], appends: list[PendingAppend]
    ) -> AppendBatch:
        key = tenant_head_table.key_of(head, self.keyring)
        names = [name for pending in appends if (name := receipt_key(pending.call, key))]
        receipts = await event_table.receipts(connection, head.tenant, names)
        closed = await closed_scopes(connection, head.tenant, key, versions, appends)
        return AppendBatch(head, key, versions, receipts, datetime.now(UTC), closed, usage, self.room)


def _with_versions(known: dict[str, int], written: dict[str, int]) -> dict[str, int]:
    for stream, version in written.items():
        known.pop(stream, None)
        known[stream] = version
    return known if len(known) <= KNOWN_OF_TENANT else dict([*known.items()][-KNOWN_OF_TENANT // 2 :])


def _size(pending: PendingAppend) -> int:
    return sum(len(payload) for write in pending.append.writes for _, payload in write.events)


async def _add_all(batch: AppendBatch, appends: list[PendingAppend]) -> list[Result]:
    """Encrypting and hashing a large payload would hold up every tenant."""
    results = map(batch.add, appends)
    return await asyncio.to_thread(list, results) if sum(map(_size, appends)) > LARGE_BYTES else list(results)


def _streams(appends: list[PendingAppend]) -> list[str]:
    return list({write.stream for pending in appends for write in pending.append.writes} | erasure_streams(appends))


def _next_group(queue: deque[QueuedAppend]) -> list[QueuedAppend]:
    group: list[QueuedAppend] = []
    size = 0
    while queue and len(group) < BATCH_APPENDS and size < BATCH_BYTES:
        pending, waiting = queue.popleft()
        if not waiting.cancelled():
            group.append((pending, waiting))
            size += _size(pending)
    return group
