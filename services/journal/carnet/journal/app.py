"""Wires the journal service."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from carnet.journal.audit.event_list import EventList
from carnet.journal.audit.verifier import ChainVerifier
from carnet.journal.batched_read import BatchedReads
from carnet.journal.erasure_log.recorder import ErasureRecorder
from carnet.journal.erasure_replay.handlers import ErasureReplayHandlers
from carnet.journal.events.reader import EventReader
from carnet.journal.events.relay import Relay
from carnet.journal.events.writer import EventWriter
from carnet.journal.projections.handlers import ProjectionHandlers
from carnet.journal.quotas.handlers import StorageHandlers
from carnet.journal.quotas.rate_limits import RateLimitHandlers
from carnet.journal.shared_work.claims import ClaimHandlers
from carnet.journal.shared_work.vectors import VectorHandlers
from carnet.journal.signed_checkpoints.signer import CheckpointSigner
from carnet.journal.startup import open_erasure_log, open_tenants, require_master_key
from carnet.journal.storage.database import open_database
from carnet.journal.storage.domain.keys import Keyring
from carnet.journal.storage.domain.quota import Room
from carnet.journal.storage.migrations import migrate
from carnet.journal.transfer.handlers import TransferHandlers
from carnet.runtime.bus.file_bucket import FileBucket
from carnet.runtime.bus.subjects import CHECKPOINTS, ERASURES
from carnet.runtime.service.deployment import required
from carnet.runtime.service.service_runtime import Runtime, in_background


@contextlib.asynccontextmanager
async def run(runtime: Runtime) -> AsyncIterator[None]:
    keyring = Keyring(required(runtime.deployment.master_key, "CARNET_MASTER_KEY"))
    async with open_database(required(runtime.deployment.database_url, "CARNET_DATABASE_URL")) as database:
        await require_master_key(database, keyring)
        await migrate(database)
        written = asyncio.Event()
        checkpoints = CheckpointSigner(database, keyring, runtime.bus.bucket(CHECKPOINTS))
        folder = runtime.deployment.erasure_log
        recorder = ErasureRecorder(database, keyring, FileBucket(folder) if folder else runtime.bus.bucket(ERASURES))
        room = Room(runtime.config.limits.storage_bytes, runtime.data_disk_full)
        storage, runtime.disks["PostgreSQL"] = StorageHandlers(database, room), database.disk_full
        writer = EventWriter(database, keyring, checkpoints, written, recorder, room)
        verifier = ChainVerifier(database, keyring, checkpoints, written)
        reader = EventReader(database, keyring)
        projections = ProjectionHandlers(database, keyring)
        transfers = TransferHandlers(database, keyring, checkpoints, reader, written, room)
        await open_tenants(database, keyring, checkpoints, verifier)
        replays = ErasureReplayHandlers(recorder, verifier, writer)
        await open_erasure_log(recorder, replays)
        try:
            async with (
                in_background(database.watch()),
                in_background(checkpoints.run()),
                in_background(recorder.watch()),
                in_background(storage.measure()),
                in_background(Relay(database, runtime.bus, written).run()),
                runtime.serve(
                    writer,
                    reader,
                    verifier,
                    transfers,
                    replays,
                    storage,
                    RateLimitHandlers(database),
                    ClaimHandlers(database),
                    VectorHandlers(database, keyring),
                    EventList(database),
                    projections,
                    BatchedReads(reader, projections),
                ),
            ):
                yield
        finally:
            await writer.drain()
            await checkpoints.sign_due(all_of_them=True)
