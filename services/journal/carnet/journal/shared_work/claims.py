"""Claims in PostgreSQL, whose clock is the same for every replica."""

from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.journal.internal.claims import HeldClaims, HoldClaims
from carnet.journal.storage.database import Database
from carnet.runtime.service.dispatch import handler

# One statement at a time for a tenant, since two that name the same rows in another order would deadlock.
_LOCK = "SELECT pg_advisory_xact_lock(2, hashtext($1))"
_RELEASE = "DELETE FROM journal.claims WHERE tenant = $1 AND (holder = $2 OR until < clock_timestamp())"
_TAKE = """
INSERT INTO journal.claims SELECT $1, unnest($3::text[]), $2, clock_timestamp() + make_interval(secs => $4)
ON CONFLICT DO NOTHING RETURNING name
"""


@dataclass
class ClaimHandlers:
    database: Database

    @handler
    async def hold(self, call: Call, request: HoldClaims) -> HeldClaims:
        async with self.database.untraced(call.tenant) as connection, connection.transaction():
            await connection.execute(_LOCK, call.tenant)
            await connection.execute(_RELEASE, call.tenant, request.holder)
            if not request.names:
                return HeldClaims(names=[])
            taken = await connection.fetch(_TAKE, call.tenant, request.holder, request.names, request.seconds)
        return HeldClaims(names=[name for (name,) in taken])
