"""Records how a redeemed effect ended."""

import asyncio
from dataclasses import dataclass

from carnet.contracts.calls import Call, Idempotency
from carnet.contracts.errors import Forbidden, VersionConflict
from carnet.contracts.event_records import Write
from carnet.contracts.policy.api.effects import (
    Reported,
    ReportOutcome,
)
from carnet.contracts.policy.events import effects as ev
from carnet.contracts.policy.internal.effects import EndEffect, StartReceipt
from carnet.policy.decisions.decider import Decider
from carnet.policy.decisions.domain.combined_verdict import OutputFacts
from carnet.policy.effects.domain.effect_state import effect_stream
from carnet.policy.effects.domain.redaction import text_of
from carnet.policy.effects.repository import EffectRepository
from carnet.policy.permits.domain import effect_outcomes
from carnet.policy.usage.meter import UsageMeter
from carnet.redaction.credentials import holds_credential
from carnet.runtime.processes.large_input import in_thread_if_large
from carnet.runtime.service.dispatch import handler


@dataclass
class OutcomeHandlers:
    effects: EffectRepository
    decider: Decider
    meter: UsageMeter

    @handler
    async def end(self, call: Call, request: EndEffect) -> Reported:
        if request.receipt and (reported := await self._end_without_read(call, request, request.receipt)):
            return reported
        return await self._end(call, request)

    @handler
    async def report(self, call: Call, request: ReportOutcome) -> Reported:
        return await self._end(call, request)

    async def _end_without_read(self, call: Call, request: EndEffect, receipt: StartReceipt) -> Reported | None:
        """None when the effect's record is needed: to decide on the output, or since it may have moved on."""
        if receipt.obligations.release_decision or request.output is not None or call.idempotency:
            return None
        if receipt.actor != call.actor.id or self.effects.now() >= receipt.report_by:
            return None
        output = ev.OutputQuarantined(digest=None, size=request.output_bytes or 0)
        events = effect_outcomes.report(request, output, receipt.obligations, None)
        write = Write(effect_stream(request.id), receipt.version, events)
        usage = self.meter.ending(request.id, receipt.expected, request.outcome, request.billed)
        try:
            done = await self.effects.journal.append(
                call, write, *usage, epoch=receipt.epoch, attached=request.attached
            )
        except VersionConflict:
            attached_in_epoch = request.attached and request.attached.epoch == receipt.epoch
            if attached_in_epoch and await self.effects.version_of(call, write.stream) == receipt.version:
                raise
            return None
        await self.meter.ended(call, receipt.expected, done.events, done.epoch)
        return effect_outcomes.reply(request.id, events)

    async def _end(self, call: Call, request: EndEffect | ReportOutcome) -> Reported:
        state = await self.effects.find_own(call, request.id)
        if call.sender != state.request.via or isinstance(request, EndEffect) != state.request.own:
            raise Forbidden("Carnet carries out this effect itself, and reports its outcome.")
        redactor, sent = await self.effects.redactor(call), request.output
        text = None if sent is None else await in_thread_if_large(sent, lambda: text_of(sent))
        output = await in_thread_if_large(text, lambda: redactor.quarantined(text, request.output_bytes or 0))
        result = None
        if state.permit and state.permit.obligations.release_decision and (asking := state.asking()):
            fits = output.size <= state.permit.obligations.max_output_bytes
            found = fits and await asyncio.to_thread(holds_credential, text or "")
            facts = OutputFacts(bytes=output.size, holds_credential=found)
            result = await self.decider.evaluate(call, asking, phase="release", output=facts)
        billed = request.billed if isinstance(request, EndEffect) else None
        changed = await self.effects.change(
            _keyed_for(call, request.id),
            request.id,
            lambda state: [
                *effect_outcomes.report(
                    request, output, effect_outcomes.require_running(state, self.effects.now()), result
                ),
                *self.meter.ending(request.id, state.expected, request.outcome, billed),
            ],
            request.attached if isinstance(request, EndEffect) else None,
        )
        if not changed.replayed:
            await self.meter.ended(call, changed.state.expected, changed.events, changed.epoch)
        own = [each.event for each in changed.events if each.stream == effect_stream(request.id)]
        return effect_outcomes.reply(request.id, own)


def _keyed_for(call: Call, effect: str) -> Call:
    """One request to Carnet may cause several effects, whose reports must not pass for replays of each other."""
    if (once := call.idempotency) is None:
        return call
    return call.model_copy(update={"idempotency": Idempotency(key=f"{once.key}:{effect}", body=once.body)})
