"""Publishes committed envelopes on the bus, in order. The replica that holds an advisory lock does it for all."""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass

from carnet.contracts.errors import Unavailable
from carnet.contracts.journal.internal.event_store import EventNotification
from carnet.journal.storage import event_table
from carnet.journal.storage.database import ALL_TENANTS, OUTAGES, STATEMENT_SECONDS, Connection, Database
from carnet.runtime.bus import Bus
from carnet.runtime.telemetry.metrics import BROKEN_TENANTS, RELAY_LAG

log = logging.getLogger(__name__)

LOCK = 0x6361726E_00000002
ENVELOPES = 500
# Another replica's commits are found by polling: NOTIFY would put every tenant's commits behind one lock.
POLL_SECONDS, GATHER_SECONDS, RETRY_SECONDS = 0.25, 0.05, 1.0
# Each notification costs an index commit and several reads. After this many in a row, they come one for each poll.
BURST = 20

_BEHIND = """
SELECT * FROM (
    SELECT tenant, head.epoch, head.position AS head,
           CASE WHEN relayed.epoch = head.epoch THEN relayed.position ELSE greatest(epoch_start - 1, 0) END AS after
    FROM journal.heads head LEFT JOIN journal.relayed relayed USING (tenant)
) positions WHERE after < head
"""
_BROKEN = "SELECT count(*) FROM journal.heads WHERE fault::json ->> 'kind' != 'deleted'"


@dataclass
class Relay:
    database: Database
    bus: Bus
    written: asyncio.Event
    _lag: int = 0
    _broken: int = 0

    async def run(self) -> None:
        with RELAY_LAG.reading(lambda: self._lag), BROKEN_TENANTS.reading(lambda: self._broken):
            await self._compete_for_lock()

    async def _compete_for_lock(self) -> None:
        while True:
            try:
                async with self.database.dedicated(STATEMENT_SECONDS) as connection:
                    # Losing the last progress in a crash only repeats notifications, which subscriptions skip.
                    # A leader that has frozen loses its session, and with it the lock.
                    await connection.execute("SET synchronous_commit = off; SET idle_session_timeout = '10s'")
                    while not await connection.fetchval("SELECT pg_try_advisory_lock($1)", LOCK):
                        self._lag = self._broken = 0
                        await asyncio.sleep(POLL_SECONDS)
                    await self._lead(connection)
            except (Unavailable, *OUTAGES) as error:
                log.warning("relay interrupted", extra={"error": type(error).__name__})
                await asyncio.sleep(RETRY_SECONDS)

    async def _lead(self, connection: Connection) -> None:
        counted_at = paced_until = 0.0
        while True:
            self.written.clear()
            await connection.set_tenant(ALL_TENANTS)
            if time.monotonic() - counted_at > RETRY_SECONDS:
                self._broken, counted_at = await connection.fetchval(_BROKEN), time.monotonic()
            behind = await connection.fetch(_BEHIND)
            self._lag = sum(record["head"] - record["after"] for record in behind)
            # One page for each tenant in turn, so that a busy one holds up no other.
            more = [await self._publish(connection, *record) for record in behind]
            if not any(more):
                paced_until = max(paced_until, time.monotonic()) + POLL_SECONDS * bool(behind)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self.written.wait()
                await asyncio.sleep(max(GATHER_SECONDS, paced_until - time.monotonic() - BURST * POLL_SECONDS))

    async def _publish(self, connection: Connection, tenant: str, epoch: int, head: int, after: int) -> bool:
        """Return whether the tenant has more."""
        await connection.set_tenant(tenant)
        through = min(head, after + ENVELOPES)
        records = await connection.fetch(
            f"SELECT {event_table.ENVELOPE} FROM journal.events"
            " WHERE tenant = $1 AND position > $2 AND position <= $3 ORDER BY position",
            *(tenant, after, through),
        )
        if envelopes := [event_table.row_of(record[:]).envelope() for record in records]:
            await self.bus.publish(EventNotification(tenant=tenant, epoch=epoch, envelopes=envelopes))
        await connection.execute(
            "INSERT INTO journal.relayed VALUES ($1, $2, $3)"
            " ON CONFLICT (tenant) DO UPDATE SET epoch = $2, position = $3",
            *(tenant, epoch, through),
        )
        return through < head
