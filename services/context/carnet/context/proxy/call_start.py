"""Before the provider is called: store what is new, build the request, and start the call's effect, in one append."""

import asyncio
import contextlib
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from carnet.context.compaction.model_summarizer import AttemptCache
from carnet.context.cost.call_meter import CallMeter
from carnet.context.matching.domain.append_plan import AppendPlan
from carnet.context.matching.domain.match_rules import Match
from carnet.context.prepare.domain.proxy_overrides import ProxyOverrides, SessionMovedOn
from carnet.context.prepare.request_builder import BuiltRequest, MessagesNotYetStored, RequestBuilder, count_tokens
from carnet.context.prepare.request_recorder import RequestToRecord
from carnet.context.prepare.request_settings import RequestSettings, RequestSettingsReader
from carnet.context.proxy.history_appender import UNKNOWN_PREVIOUS, HistoryAppender
from carnet.context.proxy.recall_rounds import RecallRounds, offered_tool, reserved_tokens
from carnet.context.proxy.session_prefetch import SessionPrefetch
from carnet.context.sessions.domain.uncommitted_session import SessionDraft
from carnet.context.sessions.repository import SessionRepository
from carnet.context.sessions.session_lock import SessionLock
from carnet.contracts.calls import Call
from carnet.contracts.context.api.prepare import ForModel
from carnet.contracts.context.internal import (
    AppendPosition,
    CountProxyTokens,
    HistoryEnd,
    StartedProxyCall,
    StartProxyCall,
    TokenCount,
)
from carnet.contracts.errors import CannotFit, Conflict, Unavailable, VersionConflict
from carnet.effects.models import Models
from carnet.messages import CODECS, message_tokens
from carnet.messages.tokens import is_slow_to_count
from carnet.runtime.eventstore.client import attach
from carnet.runtime.processes.large_input import in_thread_if
from carnet.runtime.service.dispatch import handler


@dataclass
class CallStartHandlers:
    sessions: SessionRepository
    appender: HistoryAppender
    settings: RequestSettingsReader
    builder: RequestBuilder
    models: Models
    meter: CallMeter
    prefetch: SessionPrefetch
    lock: SessionLock = field(default_factory=SessionLock)
    _tool_tokens: dict[tuple[str, str | None], int] = field(default_factory=dict)

    @handler
    async def start(self, call: Call, request: StartProxyCall) -> StartedProxyCall:
        with self.prefetch.busy():
            return await self._match_and_start(call, request)

    async def _match_and_start(self, call: Call, request: StartProxyCall) -> StartedProxyCall:
        if request.stored_at:
            await self._require_not_erased(call, request.stored_at)
        history, attempts = await self.appender.digests(call, request.history), AttemptCache()
        ahead = await self.appender.read_ahead(call, history, self.settings.ranges(call))
        model, sent = ForModel(model=request.profile), request.history
        settings = await self.settings.read(
            ahead, model, sent.system, sent.tools, request.max_output_tokens, request.model
        )
        with contextlib.suppress(CannotFit, SessionMovedOn, MessagesNotYetStored, VersionConflict):
            plan = await self.appender.plan(match := await self.appender.match(ahead, history))
            draft = await self._draft(ahead, match, plan)
            return await self._start(ahead, request, plan, settings, attempts, draft)
        for branching in (False, True):  # the messages are stored first, and the rest may then take its time
            with contextlib.suppress(SessionMovedOn):
                plan = await self.appender.match_and_write(call, history, partial(self._store, call, branching))
                starting = partial(self._start, call, request, plan, settings.for_another_session(), attempts)
                return await self.lock.run(call, plan.end.session, starting)
        raise Unavailable("Other calls keep extending this conversation. Try again shortly.")

    @handler
    async def count(self, call: Call, request: CountProxyTokens) -> TokenCount:
        sent, model = await self.appender.answers.without_references(call, request.history), request.profile
        settings = await self.settings.read(call, ForModel(model=model), sent.system, sent.tools, None, request.model)
        view, earlier = settings.view, await self._tokens_before(call, sent.previous) if sent.previous else 0

        def counted() -> int:
            self.sessions.check(sent.messages, sent.format, name=CODECS[sent.format].history_field)
            return sum(message_tokens(message, view.count) for message in sent.messages)

        return TokenCount(input_tokens=view.frame.tokens + earlier + await asyncio.to_thread(counted))

    async def _require_not_erased(self, call: Call, end: HistoryEnd) -> None:
        (loaded,) = await self.sessions.load_unchecked(call, [end.session])
        if loaded.session.format is None or loaded.conversation.first >= end.count:
            detail = "The provider failed, and the conversation was erased meanwhile, so no other was tried."
            raise Conflict(detail, code="conversation_erased")

    async def _tokens_before(self, call: Call, previous: str) -> int:
        recorded, loaded = await self.appender.answers.locate(call, previous, UNKNOWN_PREVIOUS)
        return (await self.appender.matcher.fingerprints.of(call, loaded))[recorded.end - 1].total

    async def _draft(self, call: Call, match: Match, plan: AppendPlan) -> SessionDraft:
        if not plan.pending:
            return SessionDraft(match.loaded)
        self.sessions.remember(call, plan.base)
        form, now = match.history.format, datetime.now(UTC)
        slow = is_slow_to_count([each.message for each in plan.pending.messages])
        return await in_thread_if(slow, SessionDraft.of, match.loaded, plan.base, form, plan.pending, now)

    async def _store(self, call: Call, branching: bool, match: Match) -> AppendPlan:
        if (plan := await self.appender.plan(match, branching=branching)).pending:
            await self.sessions.write(call, plan.base, match.history.format, plan.pending)
        return plan

    async def _start(
        self,
        call: Call,
        request: StartProxyCall,
        plan: AppendPlan,
        settings: RequestSettings,
        attempts: AttemptCache,
        draft: SessionDraft | None = None,
    ) -> StartedProxyCall:
        draft = draft or SessionDraft(await self.sessions.load(call, plan.end.session, "write"))
        built, loaded = await self._build(call, request, plan, settings, attempts, draft), draft.loaded
        prepared, slow = built.reply(datetime.now(UTC)), built.is_slow or request.history.is_large
        body, effect = await in_thread_if(
            slow, self.models.forwarding, request.profile, built.body(request.fields), request.model, large=slow
        )
        size = self.meter.size(ForModel(model=request.profile), prepared, plan.end.count, request.model)
        record = await RequestToRecord(draft, built, prepared, size, request.fields).writes(self.sessions, call)
        attached = await in_thread_if(slow, attach, [*built.writes, *record], loaded.epoch)
        conversation, window = loaded.streams.conversation, settings.view.budget.window
        model_call = self.meter.model_call(request, conversation, size, built.added.tokens, window)
        effect = effect.model_copy(update={"attached": attached, "model_call": model_call})
        started = await self.sessions.journal.bus.ask(call, effect)
        if built.writes and not started.attached_written:
            await self.sessions.journal.append(call, *built.writes, *record, epoch=loaded.epoch)
        count_tokens(prepared)
        control = next((each for each in built.writes if each.stream == loaded.streams.control), None)
        position = AppendPosition(
            conversation=loaded.streams.conversation,
            person=loaded.person,
            epoch=loaded.epoch,
            version=(control.expected or 0) + len(control.events) if control else loaded.version,
            total=built.loaded_view.total,
            calibration=loaded.session.calibrations.get(request.calibration_key, 100),
            size=size,
        )
        end = plan.end.model_copy(update={"position": position})
        tokens = prepared.tokens.model_copy(update={"prepared": prepared.tokens.prepared + built.added.tokens})
        offers = built.added.tool is not None
        return StartedProxyCall(
            body=body, effect=started, tokens=tokens, end=end, degraded=prepared.degraded, offers_recall=offers
        )

    async def _build(
        self,
        call: Call,
        request: StartProxyCall,
        plan: AppendPlan,
        settings: RequestSettings,
        attempts: AttemptCache,
        draft: SessionDraft,
    ) -> BuiltRequest:
        if (leading := plan.as_sent.leading) is not None:
            opening = partial(settings.view.frame.opening_with, leading, settings.view.count)
            frame = await in_thread_if(is_slow_to_count(leading), opening)
            settings = replace(settings, view=replace(settings.view, frame=frame))
        overrides = ProxyOverrides(plan.end.count, plan.as_sent, request.most_tokens, request.calibration_key)
        if tool := offered_tool(request):
            rounds = RecallRounds(self.sessions, call, draft.loaded, request, tool)
            if (key := (request.history.format, settings.view.tokenizer)) not in self._tool_tokens:
                self._tool_tokens[key] = reserved_tokens(tool, settings.view)
            overrides = replace(overrides, reserved=self._tool_tokens[key], addition=rounds.addition)
        try:
            return await self.builder.build(call, draft, settings, attempts, overrides)
        except CannotFit:
            if request.most_tokens:
                raise
            # Or a calibration that is wrong could never be put right, since no request would be sent.
            return await self.builder.build(call, draft, settings, attempts, replace(overrides, calibration_key=None))
