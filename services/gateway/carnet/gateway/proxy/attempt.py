"""One request to a provider. The context service starts and ends its effect, along with its own events."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call, Idempotency
from carnet.contracts.context.events.usage import ReportedUsage
from carnet.contracts.context.internal import (
    EndProxyCall,
    MeasuredUsage,
    ProviderAnswer,
    StartedProxyCall,
    StartProxyCall,
)
from carnet.contracts.errors import CarnetError
from carnet.contracts.policy.api.effects import Reported, Usage
from carnet.contracts.policy.internal.effects import EndEffect, Started
from carnet.gateway.proxy.session_headers import SESSION_HEADER
from carnet.messages import CODECS, Answer
from carnet.runtime.bus import Bus

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Received:
    answer: Answer | None
    """None if it broke off."""
    recall: list[JsonObject] | None = None
    """As `MessageAppended.recall`."""
    rounds: Sequence[Answer] = ()
    """The provider's answers, if it was joined from several."""


def nothing_received() -> None:
    """There is nothing to store."""


@dataclass
class Attempt:
    bus: Bus
    call: Call
    request: StartProxyCall
    idempotency: Idempotency | None
    started: StartedProxyCall = field(init=False)
    session: str = ""
    received: Callable[[], Received | None] = nothing_received
    """What has come so far. It is stored once: with the effect's end, or by `store` if that was not the moment."""
    _report: EndProxyCall | None = None
    """After an outage it is sent again as it was, with the answer that the client has been given."""

    @property
    def body(self) -> bytes:
        return self.started.body

    @property
    def reply_headers(self) -> dict[str, str]:
        tokens, codes = self.started.tokens, ", ".join(each.code for each in self.started.degraded)
        return {
            SESSION_HEADER: self.session,
            "x-carnet-tokens-sent": str(tokens.prepared),
            "x-carnet-tokens-saved": str(max(0, tokens.raw - tokens.prepared)),
        } | ({"x-carnet-degraded": codes} if codes else {})

    async def start(self) -> Started:
        self.started = await self.bus.ask(self.call, self.request)
        self.session = self.started.end.session
        return self.started.effect

    async def end(self, report: EndEffect) -> Reported:
        again = self._report
        reported = (await self.bus.ask(self.call, again)).reported if again else await self._tell(report)
        assert reported
        return reported

    async def store(self) -> None:
        """A client gets its answer even if this fails. It comes back in the next request, and is stored then."""
        try:
            await self._tell(None)
        except CarnetError as error:
            log.warning("an answer was not stored", extra={"code": error.code, "correlation": self.call.correlation})

    async def _tell(self, report: EndEffect | None) -> Reported | None:
        received, self.received = self.received(), nothing_received
        answer = self._to_store(received) if received else None
        if not (report or answer):
            return None
        ending = EndProxyCall(report=report, answer=answer)
        self._report = ending if report else self._report
        ended = await self.bus.ask(self.call, ending)
        if answer and ended.session is None:
            placed = await self.bus.ask(self.call, EndProxyCall(answer=answer, history=self.request.history))
            self.session = placed.session or self.session
        return ended.reported

    def _to_store(self, received: Received) -> ProviderAnswer:
        answer, end, tokens = received.answer, self.started.end, self.started.tokens
        if answer is None:
            return ProviderAnswer(end=end, messages=[])
        key, counted = self.request.calibration_key, answer.prompt_tokens
        return ProviderAnswer(
            end=end,
            messages=list(answer.messages),
            usage=MeasuredUsage(profile=key, estimated=tokens.prepared, reported=counted, budget=tokens.budget),
            billed=_billed(received.rounds or [answer]),
            envelope=answer.envelope if answer.id or self.idempotency else None,
            id=answer.id,
            idempotency=self.idempotency,
            allows_references=CODECS[end.format].allows_references(self.request.fields),
            recall=received.recall,
        )


def _billed(rounds: Sequence[Answer]) -> ReportedUsage:
    return ReportedUsage(
        **{name: sum(getattr(each.usage, name) for each in rounds) for name in Usage.model_fields},
        cache_write_tokens=sum(each.cache_write_tokens for each in rounds),
        prompt_tokens=rounds[0].prompt_tokens,
    )
