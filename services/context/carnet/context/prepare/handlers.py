"""`prepare` and manual compaction."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from datetime import UTC, datetime

from carnet.context.compaction.domain.fit_to_budget import manual_compaction
from carnet.context.compaction.domain.snapshot_replies import compaction_in, with_text
from carnet.context.compaction.model_summarizer import AttemptCache
from carnet.context.compaction.preview_draft import PreviewDrafts
from carnet.context.cost.call_meter import CallMeter
from carnet.context.prepare.last_request import last_request, settings_like
from carnet.context.prepare.request_builder import MessagesNotYetStored, RequestBuilder, count_tokens, snapshot_write
from carnet.context.prepare.request_recorder import RequestToRecord
from carnet.context.prepare.request_settings import RequestSettings, RequestSettingsReader
from carnet.context.sessions.domain.session import SnapshotState
from carnet.context.sessions.domain.uncommitted_session import SessionDraft
from carnet.context.sessions.domain.validation import json_size, resolve_format
from carnet.context.sessions.repository import SessionRepository
from carnet.context.sessions.session_lock import SessionLock
from carnet.contracts.calls import Call
from carnet.contracts.context.api.prepare import Compact, Compaction, Prepare, Prepared
from carnet.contracts.errors import CannotFit, VersionConflict
from carnet.runtime.access.authorization import require
from carnet.runtime.service.dispatch import handler


@dataclass
class PrepareHandlers:
    sessions: SessionRepository
    settings: RequestSettingsReader
    builder: RequestBuilder
    meter: CallMeter
    lock: SessionLock = field(default_factory=SessionLock)

    @handler
    async def prepare(self, call: Call, request: Prepare) -> Prepared:
        """One read, one question to the memory service and one append. Where that fails, the messages go first."""
        name, attempts = request.session, AttemptCache()

        async def attempt() -> Prepared:
            ahead = await self.sessions.journal.read_ahead(
                call, [*self.sessions.ranges(call, name), *self.settings.ranges(call)]
            )
            settings = await self.settings.read(ahead, request, request.instructions, request.tools)
            draft = await self.sessions.draft(ahead, name, request.messages or (), request.format)
            with contextlib.suppress(CannotFit, MessagesNotYetStored, VersionConflict):
                if prepared := await self._prepare(ahead, request, draft, settings, attempts):
                    return prepared
            if request.messages:
                await self.sessions.append(call, name, request.messages, request.format)
            elif call.idempotency:  # there is nothing to store once, but the key must still refuse another body
                await self.sessions.journal.append(call)
            return await self.lock.retrying(lambda: self._prepare_stored(call.unkeyed(), request, settings, attempts))

        count_tokens(prepared := await self.lock.run(call, name, attempt))
        return prepared

    async def _prepare_stored(
        self, call: Call, request: Prepare, settings: RequestSettings, attempts: AttemptCache
    ) -> Prepared:
        loaded = await self.sessions.load(call, request.session, "write")
        resolve_format(request.format, loaded.session.format)
        prepared = await self._prepare(call, request, SessionDraft(loaded), settings, attempts)
        assert prepared, "a call without a key is never a replay"
        return prepared

    async def _prepare(
        self, call: Call, request: Prepare, draft: SessionDraft, settings: RequestSettings, attempts: AttemptCache
    ) -> Prepared | None:
        """None if the call's idempotency key has stored its messages before, so that the draft has them twice."""
        built, at = await self.builder.build(call.unkeyed(), draft, settings, attempts), datetime.now(UTC)
        prepared = built.reply(at)
        if not (built.writes or call.idempotency):
            if call.as_of and call.as_of.events.get(requests := draft.loaded.streams.requests):
                await self.sessions.requests.load(call, requests)  # or each repeat would read the same records ahead
            return prepared
        size = self.meter.size(request, prepared, built.loaded_view.count)
        metered = [self.meter.record(draft.loaded.streams, size)] if built.writes else []
        record = await RequestToRecord(draft, built, prepared, size).writes(self.sessions, call) if built.writes else []
        done = await self.sessions.journal.append(call, *metered, *built.writes, *record, epoch=draft.loaded.epoch)
        if done.replayed:
            return None
        return built.reply(done.events[0].at) if built.fitted.compacted else prepared

    @handler
    async def compact(self, call: Call, request: Compact) -> Compaction:
        json_size(request.instructions, "instructions")
        last = await last_request(self.sessions, call, request.session) if request.like_last_request else None
        settings, attempts = await settings_like(last, self.settings, call, request), AttemptCache()
        if not await self.sessions.journal.find_earlier_append(call):
            await require(self.sessions.journal.bus, call, "context.compact", request.session)
        return await self.lock.run(call, request.session, lambda: self._compact(call, request, settings, attempts))

    async def _compact(
        self, call: Call, request: Compact, settings: RequestSettings, attempts: AttemptCache
    ) -> Compaction:
        loaded, builder = await self.sessions.load(call, request.session, "write"), self.builder
        if earlier := await self.sessions.journal.find_earlier_append(call):
            return compaction_in(earlier.events, settings.degraded)
        read = await builder.histories.read(call, SessionDraft(loaded), settings.view, compacting=True)
        view = await builder.memory.with_injected_memories(call, read.view, settings.recalled)
        plan, plain = await asyncio.to_thread(manual_compaction, view, request.instructions)
        drafts = PreviewDrafts((await builder.histories.digests(call, loaded.person)).of, plan, plain)
        if draft := request.draft:
            compacted = await asyncio.to_thread(drafts.read, draft)
        else:
            tried = await builder.summarizer.attempts(call, settings.profile, plan, plain, attempts)
            draft = drafts.write(tried, compacted := await asyncio.to_thread(tried.applied, plan, plain))
        degraded = [*settings.degraded, *compacted.degraded]
        if request.preview:
            snapshot = with_text(SnapshotState(compacted.made, datetime.now(UTC)), None, compacted.written)
            return Compaction(**dict(snapshot.model_copy(update={"id": None})), degraded=degraded, draft=draft)
        writes = loaded.control([compacted.made]), snapshot_write(loaded, compacted)
        return compaction_in((await self.sessions.journal.append(call, *writes, epoch=loaded.epoch)).events, degraded)
