"""Connections to PostgreSQL, each confined to one tenant by row-level security."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator
from typing import Any, cast
from weakref import WeakValueDictionary

import asyncpg

from carnet.contracts.errors import CannotStart, DiskFull, Unavailable
from carnet.journal.storage.connection import Activity
from carnet.journal.storage.connection import Connection as Connection
from carnet.runtime.service.service_runtime import in_background
from carnet.runtime.telemetry import span

log = logging.getLogger(__name__)

ALL_TENANTS = "*"
POOL_SIZE, CONNECT_SECONDS, STATEMENT_SECONDS, START_SECONDS = 10, 5, 25, 60
# Of the pool, what one tenant may hold, so that its slow reads leave connections for the others.
TENANT_SHARE = 7
# Silence is counted in ticks and not by the clock, so that a stall of this process is not blamed on the server.
TICK_SECONDS, SILENT_TICKS = 0.25, 20
# One connection is silent if it waits for the server, and the server for it, at so many heartbeats in a row.
BEAT_SECONDS, SILENT_BEATS = 1.0, 8
IDLE_SECONDS = 30
# Small writes go on fitting into a full disk's pages, so one that succeeds does not show that there is room.
DISK_FULL_SECONDS = 30.0

# Every query here is an index lookup, and a plan made while a table was empty must not scan it once it is large.
SETTINGS = {
    "application_name": "carnet",
    "synchronous_commit": "on",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
    # A replica that freezes while holding a tenant's head must not block the others for ever.
    "idle_in_transaction_session_timeout": "20s",
    # Nor may connections that the network has lost use up the server's. The pool closes its idle ones sooner.
    "idle_session_timeout": f"{2 * IDLE_SECONDS}s",
}
# A backup, a restore or a migration may wait for as long as it takes.
MAINTENANCE = {"application_name": "carnet maintenance", "idle_session_timeout": "0"}

# Ends the backends that were given up, and any that has waited in the middle of a statement, for which the server has
# no time-out, for longer than its client would. Returns those that are at work, and not waiting for their client.
_HEARTBEAT = f"""
SELECT pid, CASE WHEN waits AND (pid = ANY ($1::int[]) OR stalled) THEN pg_terminate_backend(pid) END, waits FROM (
    SELECT pid, coalesce(wait_event_type = 'Client', false) AS waits,
           state = 'active' AND state_change < now() - interval '{STATEMENT_SECONDS} s' AS stalled
    FROM pg_stat_activity WHERE application_name = 'carnet' AND usename = current_user AND datname = current_database()
) backends"""

OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidTransactionStateError,
    asyncpg.PostgresSystemError,
    asyncpg.UndefinedTableError,  # while PostgreSQL's own tools restore it
)


def _options(settings: dict[str, str] = SETTINGS) -> dict[str, Any]:
    return {"connection_class": Connection, "server_settings": settings, "timeout": CONNECT_SECONDS}


async def _keep_settings(connection: object) -> None:
    """The pool's usual reset would forget the tenant behind `set_tenant`'s back."""


class Database:
    def __init__(self, url: str, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._url, self._pool = url, pool
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._borrowed: dict[Activity, Connection] = {}
        self._given_up: list[int | None] = []
        self._silent_ticks = 0
        self._disk_full_at = -math.inf

    def disk_full(self) -> bool:
        """Whether PostgreSQL has just said so."""
        return time.monotonic() - self._disk_full_at < DISK_FULL_SECONDS

    @contextlib.asynccontextmanager
    async def of(self, tenant: str, operation: str) -> AsyncIterator[Connection]:
        attributes = {"db.system.name": "postgresql", "db.query.summary": operation}
        with span(operation, kind="client", attributes=attributes):
            async with self.untraced(tenant) as connection:
                yield connection

    @contextlib.asynccontextmanager
    async def untraced(self, tenant: str) -> AsyncIterator[Connection]:
        """For background work, which would fill a trace store with spans that nobody asked for."""
        share = self._shares.get(tenant) or self._shares.setdefault(tenant, asyncio.Semaphore(TENANT_SHARE))
        try:
            async with share:
                if self._silent_ticks >= SILENT_TICKS:
                    raise TimeoutError
                async with self._pool.acquire(timeout=CONNECT_SECONDS) as borrowed:
                    activity = (connection := cast(Connection, borrowed)).activity
                    self._borrowed[activity] = connection
                    try:
                        await connection.set_tenant(tenant)
                        yield connection
                    finally:
                        self._borrowed.pop(activity, None)
        except asyncpg.DiskFullError:
            log.error("PostgreSQL's disk is full")
            self._disk_full_at = time.monotonic()
            raise DiskFull("The journal's disk is full, and nothing was stored. Tell the operator.") from None
        except OUTAGES as error:
            log.warning("PostgreSQL did not answer", extra={"error": type(error).__name__})
            raise Unavailable("The journal's database is not answering. Try again shortly.") from None

    async def watch(self) -> None:
        """While the server is silent, requests fail at once rather than each after its own time-out."""
        async with in_background(self._heartbeat()):
            while True:
                await asyncio.sleep(TICK_SECONDS)
                self._silent_ticks += 1
                for stuck in list(self._borrowed) if self._silent_ticks >= SILENT_TICKS else ():
                    self._give_up(stuck)

    def _give_up(self, activity: Activity) -> None:
        self._given_up.append(activity.backend)
        with contextlib.suppress(asyncpg.InterfaceError):  # it has failed by itself
            self._borrowed.pop(activity).terminate()

    async def _beat(self, connection: Connection) -> None:
        given_up = [*self._given_up]
        working = {pid for pid, _, waits in await connection.fetch(_HEARTBEAT, given_up) if not waits}
        self._silent_ticks, self._given_up = 0, self._given_up[len(given_up) :]
        for activity in list(self._borrowed):
            if activity.silent_beats is not None:
                activity.silent_beats = 0 if activity.backend in working else activity.silent_beats + 1
                if activity.silent_beats >= SILENT_BEATS:
                    log.warning("a connection to PostgreSQL is silent, and is given up")
                    self._give_up(activity)

    async def _heartbeat(self) -> None:
        while True:
            try:
                async with self.dedicated(CONNECT_SECONDS) as connection:
                    while True:
                        await self._beat(connection)
                        await asyncio.sleep(BEAT_SECONDS)
            except TimeoutError:
                await self._pool.expire_connections()  # what silenced this one may have silenced the idle ones
            except (*OUTAGES, asyncpg.PostgresError):  # a refusal is prompt as it is
                self._silent_ticks = 0
                await asyncio.sleep(1)

    @contextlib.asynccontextmanager
    async def dedicated(self, patience: float | None = None) -> AsyncIterator[Connection]:
        """A connection outside the pool, as for holding an advisory lock until it closes."""
        options = _options(SETTINGS if patience else SETTINGS | MAINTENANCE)
        connection = cast(Connection, await asyncpg.connect(self._url, command_timeout=patience, **options))
        try:
            yield connection
        finally:
            connection.terminate()


@contextlib.asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    pool = await _pool_once_up(url)
    try:
        if await pool.fetchval("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user"):
            raise CannotStart(
                "The role in CARNET_DATABASE_URL can bypass row-level security. "
                "Use one that owns the database and is neither SUPERUSER nor BYPASSRLS."
            )
        if await pool.fetchval("SHOW fsync") != "on":
            log.warning("PostgreSQL runs with fsync off: a power cut can lose acknowledged events")
        yield Database(url, pool)
    finally:
        pool.terminate()


async def _pool_once_up(url: str) -> "asyncpg.Pool[asyncpg.Record]":
    deadline = asyncio.get_running_loop().time() + START_SECONDS
    while True:
        try:
            pool = await asyncpg.create_pool(
                url,
                min_size=0,
                max_size=POOL_SIZE,
                max_inactive_connection_lifetime=IDLE_SECONDS,
                reset=_keep_settings,
                command_timeout=STATEMENT_SECONDS,
                **_options(),
            )
            await pool.execute("SELECT")
            return pool
        except ValueError:
            raise CannotStart(
                "CARNET_DATABASE_URL is not a PostgreSQL URL (postgresql://user:password@host/name)."
            ) from None
        except OUTAGES as error:
            if asyncio.get_running_loop().time() > deadline:
                raise CannotStart(f"PostgreSQL at CARNET_DATABASE_URL does not answer: {error}") from None
        except asyncpg.PostgresError as error:
            raise CannotStart(f"PostgreSQL at CARNET_DATABASE_URL refused: {error}") from None
        await asyncio.sleep(0.25)
