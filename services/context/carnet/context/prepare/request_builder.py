"""Builds a request that fits from a session, and says what must be journalled so that later requests show the same."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from carnet.context.compaction.domain.fit_to_budget import FittedView, fit_to_budget, may_shorten
from carnet.context.compaction.domain.planner import Compacted
from carnet.context.compaction.domain.snapshot_replies import summary_of
from carnet.context.compaction.model_summarizer import AttemptCache, ModelSummarizer
from carnet.context.prepare.domain.proxy_overrides import Addition, ProxyOverrides
from carnet.context.prepare.history_cache import HistoryCache
from carnet.context.prepare.request_settings import RequestSettings
from carnet.context.recall.memory_client import MemoryClient
from carnet.context.sessions.domain.loaded_session import LoadedSession
from carnet.context.sessions.domain.session import SnapshotState
from carnet.context.sessions.domain.uncommitted_session import SessionDraft
from carnet.context.view.domain.excerpt_blocks import as_given
from carnet.context.view.domain.fold_to_fit import closed_loops
from carnet.context.view.domain.history import History
from carnet.context.view.domain.loaded_view import LoadedView
from carnet.context.view.domain.written_request import WrittenRequest, reasoning_events, write_request
from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call
from carnet.contracts.context.api.prepare import Given, Prepared
from carnet.contracts.degraded import Degraded
from carnet.contracts.event_records import Write
from carnet.contracts.memory.internal.instructions import GuidanceVersions
from carnet.runtime.processes.large_input import in_thread_if
from carnet.runtime.telemetry.metrics import TOKENS


class MessagesNotYetStored(Exception):
    """A model is about to be asked for a summary. Messages should not wait that long to be stored."""


@dataclass(frozen=True)
class BuiltRequest:
    loaded_view: LoadedView
    fitted: FittedView
    degraded: Sequence[Degraded]
    written: WrittenRequest
    writes: list[Write]
    """The control stream's version makes two concurrent calls one snapshot, and fences out an erasure."""
    added: Addition
    guidance: GuidanceVersions
    stored: History
    """The messages as the session has them, whatever a client has made of them in this call."""
    is_slow: bool
    """Any further work on the whole of it belongs in a thread."""

    def body(self, fields: JsonObject) -> JsonObject:
        """With a proxied client's other fields."""
        written, rules = self.written, self.fitted.view.rules
        return rules.body(fields, written.request, turn_lost_reasoning=written.turn_lost_reasoning)

    def reply(self, written_at: datetime) -> Prepared:
        view, compacted = self.fitted.view, self.fitted.compacted
        active = view.session.active if view.history.summary else None
        active = SnapshotState(compacted.made, written_at) if compacted else active
        memories = (Given(id=each.id, kind=each.kind) for block in view.blocks for each in block.memories)
        this_turn = view.memories.recall_state.of_last_turn()
        return Prepared(
            request=self.written.request,
            tokens=self.loaded_view.tokens(view),
            parts=view.parts,
            snapshot=summary_of(active, active) if active else None,
            given=[*view.settings.frame.given, *memories, *as_given(q for block in view.blocks for q in block.quotes)],
            changed=[change for block in this_turn for change in block.changes],
            other_facts=sum(block.other_facts for block in this_turn),
            folded=[handle for row in view.shortened for handle in row.folded],
            degraded=[*self.degraded, *self.fitted.injection.degraded, *(compacted.degraded if compacted else [])],
        )


@dataclass
class RequestBuilder:
    histories: HistoryCache
    summarizer: ModelSummarizer
    memory: MemoryClient

    async def build(
        self,
        call: Call,
        draft: SessionDraft,
        settings: RequestSettings,
        attempts: AttemptCache,
        overrides: ProxyOverrides | None = None,
    ) -> BuiltRequest:
        loaded = draft.loaded
        shape = overrides.applied(settings.view, loaded.session) if overrides else settings.view
        compacting = shape.context.auto_compaction and shape.frame.tokens < shape.budget.total
        whole = await self.histories.read(call, draft, shape, compacting=compacting)
        read = await in_thread_if(overrides.sent.is_slow, overrides.cut, whole) if overrides else whole
        slow = read.view.is_slow
        injections = iter(await self.memory.injections(call, loaded, read.view, settings.recalled, slow=slow))
        if not slow:
            fullest = next(injections)
            slow, injections = may_shorten(fullest.view), chain([fullest], injections)
        fitted = await in_thread_if(slow, fit_to_budget, read, injections)
        if (planned := fitted.plan) and fitted.compacted:
            if draft.writes and self.summarizer.state(loaded.session, shape.context).state == "ready":
                raise MessagesNotYetStored
            improved = await self.summarizer.improve(call, settings.profile, planned, fitted.compacted, attempts)
            fitted = await asyncio.to_thread(fitted.improved, improved)
        added = await overrides.addition(fitted.view) if overrides and overrides.addition else Addition()
        written = await in_thread_if(slow, write_request, fitted.view, *added.messages, tool=added.tool)
        writes = _writes(draft, fitted, written, whole.count, appending=bool(overrides or draft.writes))
        return BuiltRequest(
            read, fitted, settings.degraded, written, writes, added, settings.guidance, whole.view.history, slow
        )


def snapshot_write(loaded: LoadedSession, compacted: Compacted) -> Write:
    return Write(loaded.streams.snapshots, loaded.session.last_number, [compacted.written])


def count_tokens(prepared: Prepared) -> None:
    TOKENS.add(prepared.tokens.raw, of="history")
    TOKENS.add(prepared.tokens.prepared, of="request")


def _writes(
    draft: SessionDraft, fitted: FittedView, written: WrittenRequest, count: int, *, appending: bool
) -> list[Write]:
    view, compacted = fitted.view, fitted.compacted
    closed = closed_loops(view) if view.history.end == count else []
    events = [*fitted.injection.events, *([compacted.made] if compacted else []), *view.folds, *closed]
    events += reasoning_events(view, written, count, appending=appending or bool(events))
    others = [snapshot_write(draft.loaded, compacted)] if compacted else []
    if closed and not draft.writes:  # a loop is closed only if no result has come in the meantime
        others.append(Write(draft.loaded.streams.messages, count, []))
    return draft.followed_by(events, *others)
