"""Every projection's rows as the run left them, and as a rebuild from the same events makes them."""

import asyncio
from collections import defaultdict

import asyncpg

from carnet.journal.projections.tables import LOCK_CLASS
from carnet.journal.storage.domain.keys import Keyring
from chaos.system.fleet import DATABASE, Fleet
from tests.support.stack import MASTER_KEY

Rows = frozenset[object]
SERVICES = ("policy", "memory", "context", "research-worker")
_PROJECTIONS = "SELECT id FROM journal.projections WHERE name NOT LIKE '%.subscription.%'"


async def compare_with_a_rebuild(fleet: Fleet) -> dict[str, tuple[Rows, Rows]]:
    """Appends are held off meanwhile. Projections keep their ids, on which their keys' hashes depend."""
    async with (
        fleet.postgres.superuser(DATABASE) as holder,
        holder.transaction(),
        fleet.postgres.superuser(DATABASE) as connection,
    ):
        tenants = [each["tenant"] for each in await holder.fetch("SELECT tenant FROM journal.heads FOR UPDATE")]
        left = await _once_current(fleet, connection)
        async with connection.transaction():
            for tenant in tenants:
                await connection.execute("SELECT pg_advisory_xact_lock($1, hashtext($2))", LOCK_CLASS, tenant)
            for table in ("projection_rows", "projection_lookups"):
                await connection.execute(f"DELETE FROM journal.{table}")
            await connection.execute(f"UPDATE journal.projections SET position = 0 WHERE id IN ({_PROJECTIONS})")
        rebuilt = await _once_current(fleet, connection)
    return {name: (frozenset(left[name]), frozenset(rebuilt[name])) for name in sorted({*left, *rebuilt})}


async def _once_current(fleet: Fleet, connection: asyncpg.Connection) -> dict[str, set[object]]:
    """A replica that starts is ready once its projections have caught up with the journal."""
    await asyncio.gather(*(fleet.of(service)[0].restart() for service in SERVICES))
    found, keyring = defaultdict[str, set[object]](set), Keyring(MASTER_KEY)
    joined = "own JOIN journal.projections p ON p.id = projection JOIN journal.heads h ON h.tenant = p.tenant"
    named = "p.name || ' of ' || p.tenant"
    for name, tenant, wrapped, key, value in await connection.fetch(
        f"SELECT {named}, p.tenant, wrapped_key, key, value FROM journal.projection_rows {joined}"
    ):
        found[name].add((key, keyring.unwrap(tenant, wrapped).decrypt(value, key)))
    for name, *lookup in await connection.fetch(
        f"SELECT {named}, lookup, number, own.name, key FROM journal.projection_lookups {joined}"
    ):
        found[name].add(tuple(lookup))
    return found
