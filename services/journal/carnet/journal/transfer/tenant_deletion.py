"""Deletes all that the database holds of a tenant."""

from carnet.contracts.journal.api.audit import Fault
from carnet.contracts.journal.internal.event_store import DestroyJournal
from carnet.journal.projections import tables as projection_tables
from carnet.journal.signed_checkpoints.signer import CheckpointSigner
from carnet.journal.storage import tenant_head_table
from carnet.journal.storage.database import Database
from carnet.journal.storage.domain.chain import GENESIS, ChainPoint
from carnet.journal.storage.domain.keys import Keyring

_DELETED = Fault(kind="deleted", position=0, detail="The tenant was deleted.")


async def delete_tenant(
    database: Database, keyring: Keyring, checkpoints: CheckpointSigner, tenant: str, least_epoch: int = 0
) -> None:
    """An empty head of a new epoch stays: it refuses late writes, and tells each subscription to drop what it has."""
    seen, patience = await checkpoints.epoch_seen(tenant), DestroyJournal.patience
    async with database.of(tenant, "destroy journal") as connection, connection.transaction():
        head = await tenant_head_table.lock(connection, tenant, keyring)
        await connection.execute("SELECT journal.lock_vectors($1)", tenant)
        for table in ("events", "idempotency", "staged", "rate_limits", "claims", "vectors"):
            await connection.execute(f"DELETE FROM journal.{table} WHERE tenant = $1", tenant, timeout=patience)
        await projection_tables.drop(connection, tenant)
        epoch = max(head.epoch + 1, seen + 1, least_epoch)
        await connection.execute(
            "UPDATE journal.heads SET wrapped_key = $2, epoch = $3, epoch_start = 0, position = 0, hash = $4,"
            " fault = $5, stored_bytes = 0, quota_bytes = NULL WHERE tenant = $1",
            *(tenant, keyring.wrap_new(tenant), epoch, GENESIS, _DELETED.model_dump_json()),
        )
    await checkpoints.store(tenant, ChainPoint(epoch, 0, GENESIS))
