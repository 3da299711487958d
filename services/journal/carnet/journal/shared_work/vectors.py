"""Passages' vectors, encrypted like their texts. A trigger of the events table deletes those of an erased text."""

from base64 import b64decode, b64encode
from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.errors import Forbidden, NotFound
from carnet.contracts.journal.internal.vectors import (
    DeleteVectors,
    ReadVectors,
    StoredVectors,
    StoreVectors,
    VectorKey,
    VectorsChanged,
)
from carnet.journal.storage import tenant_head_table
from carnet.journal.storage.database import Connection, Database
from carnet.journal.storage.domain.keys import Key, Keyring
from carnet.runtime.service.dispatch import handler

_LOCK = "SELECT journal.lock_vectors($1)"
_READ = """
SELECT (SELECT vector FROM journal.vectors WHERE (tenant, stream, version, part) = ($1, k.stream, k.version, k.part))
FROM unnest($2::text[], $3::bigint[], $4::bigint[]) WITH ORDINALITY AS k (stream, version, part, place) ORDER BY place
"""
_STORE = """
INSERT INTO journal.vectors
SELECT $1, k.* FROM unnest($2::text[], $3::bigint[], $4::bigint[], $5::bytea[]) AS k (stream, version, part, vector)
WHERE (SELECT payload IS NOT NULL FROM journal.events WHERE (tenant, stream, version) = ($1, k.stream, k.version))
ON CONFLICT (tenant, stream, version, part) DO UPDATE SET vector = excluded.vector
"""


@dataclass
class VectorHandlers:
    database: Database
    keyring: Keyring

    @handler
    async def read(self, call: Call, request: ReadVectors) -> StoredVectors:
        async with self.database.of(_tenant(call), "read vectors") as connection:
            secret = await self._key(connection, call.tenant)
            rows = await connection.fetch(_READ, call.tenant, *_columns(request.keys))
        found = zip(request.keys, rows, strict=True)
        plain = (sealed and secret.decrypt(sealed, _bound_to(key)) for key, (sealed,) in found)
        return StoredVectors(vectors=[b64encode(each).decode() if each else None for each in plain])

    @handler
    async def store(self, call: Call, request: StoreVectors) -> VectorsChanged:
        async with self.database.of(_tenant(call), "store vectors") as connection, connection.transaction():
            await connection.execute(_LOCK, call.tenant)
            secret = await self._key(connection, call.tenant)
            sealed = [secret.encrypt(b64decode(vector), _bound_to(key)) for key, vector in request.vectors]
            await connection.execute(_STORE, call.tenant, *_columns([key for key, _ in request.vectors]), sealed)
        return VectorsChanged()

    @handler
    async def delete(self, call: Call, request: DeleteVectors) -> VectorsChanged:
        async with self.database.of(_tenant(call), "delete vectors") as connection, connection.transaction():
            await connection.execute(_LOCK, call.tenant)
            await connection.execute("DELETE FROM journal.vectors WHERE tenant = $1", call.tenant)
        return VectorsChanged()

    async def _key(self, connection: Connection, tenant: str) -> Key:
        if not (head := await tenant_head_table.read(connection, tenant)):
            raise NotFound("The tenant has no journal.")
        return tenant_head_table.key_of(head, self.keyring)


def _tenant(call: Call) -> str:
    if call.sender != "memory-index":
        raise Forbidden("Only the index service keeps vectors.")
    return call.tenant


def _columns(keys: list[VectorKey]) -> tuple[list[str], list[int], list[int]]:
    return [key.stream for key in keys], [key.version for key in keys], [key.part for key in keys]


def _bound_to(key: VectorKey) -> bytes:
    return "\0".join(("vector", *map(str, key))).encode()
