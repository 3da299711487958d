"""Gets deleted vectors out of a Qdrant collection's write-ahead log.

No request truncates the log. The server deletes one of its files at a flush, but only once `wal_retain_closed` later
ones are full, so an idle collection keeps its last writes for ever. Writes that change nothing fill those files.
"""

import asyncio
import math
import time
import uuid
from dataclasses import dataclass, field

from qdrant_client import AsyncQdrantClient, models

from carnet.memory_index.ports import NotReady

WAL = models.WalConfigDiff(wal_capacity_mb=1, wal_retain_closed=1)
_SERVER_DEFAULT = models.WalConfig(wal_capacity_mb=32, wal_segments_ahead=0)
PAUSE_SECONDS = 5.0
"""Between two rotations, so that one serves all the tenants that have erased meanwhile."""
_WRITES_PER_MB = 2  # proxies often refuse a request of 1 MB
# A write by filter goes to every shard, where one by id would go to one.
_NO_POINT = models.Filter(must=[models.HasIdCondition(has_id=[str(uuid.UUID(int=0))])])


@dataclass
class WriteAheadLog:
    client: AsyncQdrantClient
    collection: str
    deleted_by: set[str] = field(default_factory=set)
    """The tenants that have deleted vectors since the last rotation began."""
    _rotated_at: float = -math.inf
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def purge(self, tenant: str) -> None:
        """The first after a start always rotates, since a replica may have died between a deletion and this."""
        async with self._lock:
            if tenant not in self.deleted_by and self._rotated_at > -math.inf:
                return
            if time.monotonic() < self._rotated_at + PAUSE_SECONDS:
                raise NotReady("The Qdrant server's log was rotated a moment ago.")
            served, self.deleted_by = self.deleted_by, set()
            try:
                await self.rotate()
            except BaseException:
                self.deleted_by |= served
                raise
            self._rotated_at = time.monotonic()

    async def rotate(self) -> None:
        """Fill the open file and as many as are retained, and begin another."""
        wal = (await self.client.get_collection(self.collection)).config.wal_config or _SERVER_DEFAULT
        padding = {"padding": "0" * (2**20 // _WRITES_PER_MB)}
        for _ in range((1 + (wal.wal_retain_closed or 1)) * wal.wal_capacity_mb * _WRITES_PER_MB + 1):
            await self.client.set_payload(self.collection, padding, _NO_POINT)
