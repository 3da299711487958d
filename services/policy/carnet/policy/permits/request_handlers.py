"""Takes a request for an effect as far as it can go without a person."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from carnet.contracts.calls import Call, new_id
from carnet.contracts.config.limits import Limits
from carnet.contracts.errors import JournalBroken, Unavailable
from carnet.contracts.event_records import RecordedEvent, Write
from carnet.contracts.events import Event
from carnet.contracts.journal.internal.event_store import AttachedWrites, StreamRange
from carnet.contracts.policy.api.effects import Decided, RequestEffect
from carnet.contracts.policy.events import effects as ev
from carnet.contracts.policy.events.usage import UsageExpected
from carnet.contracts.policy.internal.effects import Authorize, Authorized, Started, StartEffect, StartReceipt
from carnet.contracts.stream_id import StreamId
from carnet.policy.approvals.domain import approval_rules
from carnet.policy.approvals.handlers import ApprovalHandlers
from carnet.policy.approvals.risk_reviewer import RiskReviewer
from carnet.policy.decisions.decider import Decider
from carnet.policy.decisions.domain.combined_verdict import PolicyResult
from carnet.policy.effects.domain.effect_state import EffectState, effect_stream, evolve, repeats_stream
from carnet.policy.effects.domain.redaction import Redactor
from carnet.policy.effects.repository import EffectRepository, LostRace
from carnet.policy.permits.budget_check import require_admitted
from carnet.policy.permits.domain.effect_request import (
    NewEffect,
    answers_a_repeat,
    attribution_events,
    decision_reply,
    description_event,
    events_after_allow,
    requested,
    takes_permit,
)
from carnet.policy.permits.domain.permit_rules import Permit
from carnet.policy.usage.meter import UsageMeter
from carnet.runtime.eventstore.aggregates import ATTEMPTS
from carnet.runtime.processes.large_input import in_thread_if_large
from carnet.runtime.service.dispatch import handler


@dataclass(frozen=True)
class Outcome:
    reply: Decided
    state: EffectState | None = None
    written: bool = False
    epoch: int | None = None
    """Set for a new effect."""


@dataclass
class EffectRequestHandlers:
    effects: EffectRepository
    decider: Decider
    reviewer: RiskReviewer
    approvals: ApprovalHandlers
    limits: Limits
    meter: UsageMeter

    @handler
    async def request(self, call: Call, request: RequestEffect) -> Decided:
        return (await self._decide_and_record(call, request)).reply

    @handler
    async def start(self, call: Call, request: StartEffect) -> Started:
        outcome = await self._decide_and_record(call.unkeyed(), request)
        decided, state, receipt = outcome.reply, outcome.state, None
        obligations = state.obligations(request.resource) if state and decided.decision == "allow" else None
        if state and state.permit and state.deadline and outcome.epoch is not None:
            receipt = StartReceipt(
                actor=call.actor.id,
                epoch=outcome.epoch,
                version=state.version,
                report_by=state.deadline,
                obligations=state.permit.obligations,
                expected=state.expected,
            )
        # Callers tell the agent to wait for the approval that is named, and a refused one will never come.
        left_out = {"permit", "expires_at", *(["approval_id"] if decided.decision == "deny" else [])}
        return Started(
            **decided.model_dump(exclude=left_out),
            obligations=obligations,
            attached_written=outcome.written and request.attached is not None,
            receipt=receipt,
        )

    @handler
    async def authorize(self, call: Call, request: Authorize) -> Authorized:
        outcome = await self._decide_and_record(call.unkeyed(), request)
        unrecorded_allow = outcome.reply.decision == "allow" and outcome.state is None
        return Authorized(**dict(outcome.reply), reusable=unrecorded_allow and not self.decider.uses_opa)

    async def _decide_and_record(self, call: Call, request: NewEffect) -> Outcome:
        for _ in range(ATTEMPTS):
            try:
                return await self._attempt(call, request, Permit.mint(new_id()))
            except LostRace:
                continue
            except JournalBroken as broken:
                return Outcome(Decided(id=new_id(), decision="deny", reason=broken.detail))
        raise Unavailable("Too many callers are asking for this at once. Try again shortly.")

    async def _attempt(self, call: Call, request: NewEffect, permit: Permit) -> Outcome:
        result = await self.decider.evaluate(call, request)
        if result.verdict == "allow" and not takes_permit(request, result):
            return await self._allow_unrecorded(call, request, result, permit.effect)
        attached, repeat = _attached(request), None
        model_call = request.model_call if isinstance(request, StartEffect) and result.verdict != "deny" else None
        expected = await self.meter.expect(call, model_call) if model_call else None
        redactor = await self.effects.redactor(call, attached.epoch if attached else None)
        asked = await in_thread_if_large(request.arguments, lambda: requested(permit.effect, call, request, redactor))
        if approval_rules.needs_approver(result):
            if isinstance(request, RequestEffect):
                # A replay must not pay for a second review.
                if earlier := await self.effects.journal.find_earlier_append(call):
                    return _replayed(earlier.events, permit)
            else:
                user = [call.end_user] if call.end_user else []
                digest = redactor.digest([asked.model_dump(exclude={"id"}), request.scope, request.operation, *user])
                stream = repeats_stream(digest)
                version, state = await self._newest_repeat(call, stream)
                if state and answers_a_repeat(state, self.effects.now()):
                    return await self._resume(call, request, state, redactor, expected)
                repeat = Write(stream, version, [ev.EffectListed(id=asked.id)])
        steps, latest_result = await self._decision_steps(call, request, result)
        if isinstance(steps[-1], ev.ApprovalRequested):
            await self.approvals.require_room(call)
        description = await in_thread_if_large(request.arguments, lambda: description_event(request, result, redactor))
        steps += events_after_allow(
            steps[-1], request, latest_result, permit, redactor, self.limits, self.effects.now()
        )
        attributed = attribution_events(call, request, result)
        usage = self.meter.starting(asked.id, expected, steps[-1])
        done = await self.effects.begin(
            call, asked, [asked, *attributed, description, *steps, *usage], repeat, attached
        )
        if done.replayed:
            return _replayed(done.events, permit)
        state = _folded(done.events)
        await require_admitted(call, self.effects, self.meter.ledger, state, done.events, done.epoch)
        reply = decision_reply(state, permit if isinstance(request, RequestEffect) else None)
        return Outcome(reply, state, written=True, epoch=done.epoch)

    async def _allow_unrecorded(self, call: Call, request: NewEffect, result: PolicyResult, effect: str) -> Outcome:
        """An append of nothing records nothing, and is refused by a journal that is broken.

        Carnet's own operations are spared it: a broken journal stays readable, and refuses their writes by itself.
        """
        if isinstance(request, RequestEffect) and (replay := (await self.effects.journal.append(call)).events):
            return _existing(_folded(replay))
        return Outcome(Decided(id=effect, decision="allow", reason=result.reason))

    async def _decision_steps(
        self, call: Call, request: NewEffect, result: PolicyResult
    ) -> tuple[list[Event], PolicyResult]:
        """The steps up to a denial, a wait for a person or a decision that allows, and the newest result."""
        steps = approval_rules.decision_events(result)
        if result.verdict == "require_approval" and not isinstance(steps[-1], ev.Ending):
            review = await self.reviewer.review(call.unkeyed(), request, result)
            steps += approval_rules.approval_events(result, review, self.limits, self.effects.now())
            if isinstance(granted := steps[-1], ev.ApprovalGranted):
                result = await self.decider.evaluate(call, request, phase="approved")
                steps += approval_rules.decision_events_after_approval(result, granted.by)
        return steps, result

    async def _newest_repeat(self, call: Call, stream: StreamId) -> tuple[int, EffectState | None]:
        (listed,) = await self.effects.journal.read(call, [StreamRange(stream=stream)], limit=1, from_end=True)
        ids = [each.event.id for each in listed.events if isinstance(each.event, ev.EffectListed)]
        return listed.version, next(iter(await self.effects.load_all(call, ids)), None)

    async def _resume(
        self, call: Call, request: NewEffect, state: EffectState, redactor: Redactor, expected: UsageExpected | None
    ) -> Outcome:
        if state.status != "approved" or (isinstance(request, Authorize) and request.keep_approval):
            return _existing(state)
        result = await self.decider.evaluate(call, request, phase="approved")

        def go_ahead(state: EffectState) -> list[Event | Write]:
            now, permit = self.effects.now(), Permit.mint(state.request.id)
            if state.status_at(now)[0] != "approved":
                raise LostRace
            steps = approval_rules.decision_events_after_approval(result, state.answered_by)
            steps += events_after_allow(steps[-1], request, result, permit, redactor, self.limits, now)
            return [*steps, *self.meter.starting(state.request.id, expected, steps[-1])]

        changed = await self.effects.change(call, state.request.id, go_ahead, _attached(request))
        await require_admitted(call, self.effects, self.meter.ledger, changed.state, changed.events, changed.epoch)
        return Outcome(decision_reply(changed.state, None), changed.state, written=True)


def _attached(request: NewEffect) -> AttachedWrites | None:
    return request.attached if isinstance(request, StartEffect) else None


def _folded(events: Sequence[RecordedEvent]) -> EffectState:
    return functools.reduce(
        evolve, (each for each in events if each.stream == effect_stream(each.stream.name)), EffectState()
    )


def _replayed(events: Sequence[RecordedEvent], permit: Permit) -> Outcome:
    if not events:
        reason = "This Idempotency-Key was used for a request that policy then allowed, and now does not."
        return Outcome(Decided(id=permit.effect, decision="deny", reason=reason))
    return _existing(_folded(events))


def _existing(state: EffectState) -> Outcome:
    return Outcome(decision_reply(state, None), state)
