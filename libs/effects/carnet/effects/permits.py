"""Takes a permit for one of Carnet's own calls, and sees that its outcome is reported."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from carnet.contracts.base import Model
from carnet.contracts.calls import Call
from carnet.contracts.errors import BudgetSpent, CarnetError, RateLimited, Unavailable
from carnet.contracts.policy.api.effects import Obligations, Reported, Usage
from carnet.contracts.policy.events.usage import BilledTokens
from carnet.contracts.policy.internal.effects import EndEffect, Started, StartEffect
from carnet.contracts.requests import Request
from carnet.effects.failures import Category, EffectFailure

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Model)
T = TypeVar("T")

_SEAL = object()
# How long a call that has already failed waits for its report. The report goes on without it.
_REPORT_WAIT = 2.0
_NOTICE_SECONDS = 10.0
# No permit outlasts an hour, after which policy ends the effect itself.
RETRY_SECONDS, _RETRY_FOR_SECONDS = 2.0, 3600.0


class Authority(Protocol):
    """Whoever answers for the policy service, such as a bus."""

    async def ask(self, call: Call, request: Request[R]) -> R: ...


class EffectRecorder(Protocol):
    """Has one effect's start and end journalled."""

    async def start(self) -> Started: ...

    async def end(self, report: EndEffect) -> Reported: ...


@dataclass(frozen=True)
class PolicyRecorder:
    """Asks the policy service directly."""

    authority: Authority
    call: Call
    request: StartEffect

    async def start(self) -> Started:
        try:
            return await self.authority.ask(self.call, self.request)
        except BudgetSpent as error:
            raise EffectFailure("budget_spent", error.detail, retry_after=error.extra["retry_after"]) from None
        except RateLimited as error:
            raise EffectFailure("rate_limited", error.detail, retry_after=error.extra["retry_after"]) from None
        except CarnetError as error:
            raise EffectFailure("unavailable" if error.status >= 500 else "denied", error.detail) from None

    async def end(self, report: EndEffect) -> Reported:
        return await self.authority.ask(self.call, report)


@dataclass(frozen=True)
class Assessment:
    """What a whole answer amounts to."""

    usage: Usage | None = None
    failure: EffectFailure | None = None
    billed: BilledTokens | None = None

    def tokens(self) -> BilledTokens | None:
        if self.billed or self.usage is None:
            return self.billed
        return BilledTokens(input=self.usage.input_tokens, output=self.usage.output_tokens)


class Permit:
    """Leave for one request to one URL. Only `Permits.granted` makes one."""

    def __init__(
        self,
        seal: object,
        permits: "Permits",
        recorder: EffectRecorder,
        started: Started,
        obligations: Obligations,
        url: str,
        deadline: float,
    ) -> None:
        if seal is not _SEAL:
            raise TypeError("a permit comes from Permits.granted")
        self._permits, self._recorder, self._url = permits, recorder, url
        self._spent = self._ended = False
        self.id, self._receipt, self.obligations = started.id, started.receipt, obligations
        self.deadline = min(deadline, asyncio.get_running_loop().time() + obligations.timeout_seconds)
        self.in_doubt = False
        """Whether the other side may have acted, with no answer to tell."""
        self.so_far: Callable[[], Assessment] = Assessment
        """What has come of an answer, in case it is left unfinished."""

    def spend(self) -> str:
        """The URL that the permit is for, once."""
        if self._spent or self._ended:
            raise EffectFailure("denied", "The permit has been used, or has lapsed.")
        self._spent = True
        return self._url

    def shorten(self, seconds: float) -> None:
        self.deadline = min(self.deadline, asyncio.get_running_loop().time() + seconds)

    def admit(self, size: int) -> None:
        """Raise if this much output is more than the permit allows."""
        if size > (limit := self.obligations.max_output_bytes):
            self.in_doubt = False
            raise EffectFailure("too_large", f"The answer is over the permit's limit of {limit:,} bytes.")

    async def conclude(self, output: bytes, assessment: Assessment, *, shown: bool = False) -> None:
        """Report the answer, and raise if it must be withheld. What was `shown` as it came cannot be."""
        failure, decided = assessment.failure, self.obligations.release_decision
        report = EndEffect(
            id=self.id,
            outcome="failed" if failure else "completed",
            output=output.decode(errors="replace") if decided else None,
            output_bytes=len(output),
            error=failure.category if failure else None,
            usage=assessment.usage,
            billed=assessment.tokens(),
        )
        reported = await asyncio.shield(self._end(report))
        if shown or (reported and reported.released) or (failure and not decided):
            return
        if failure:
            raise failure
        if reported is None:
            raise EffectFailure("unavailable", "The outcome could not be recorded, so the answer is withheld.")
        raise EffectFailure("release_denied", reported.reason or "Policy withheld the answer.")

    def _end(self, report: EndEffect) -> asyncio.Task[Reported | None]:
        self._ended, report = True, report.model_copy(update={"receipt": self._receipt})
        return self._permits._run_in_background(self._permits._report(self._recorder, report))

    async def _abandon(self, error: str) -> None:
        if not self._ended:
            report = EndEffect(
                id=self.id,
                outcome="outcome_unknown" if self.in_doubt else "failed",
                error=error,
                billed=self.so_far().tokens(),
            )
            await asyncio.wait([self._end(report)], timeout=_REPORT_WAIT)


class Permits:
    def __init__(self, authority: Authority) -> None:
        self._authority = authority
        self._under_way: set[asyncio.Task[Any]] = set()

    def granted(
        self, call: Call, request: StartEffect, *, url: str | None = None, timeout: float | None = None
    ) -> AbstractAsyncContextManager[Permit]:
        """A permit for `url`, which defaults to the resource. The time-out covers the decision too."""
        return self.recorded_by(
            PolicyRecorder(self._authority, call.unkeyed(), request), url or request.resource, timeout
        )

    @contextlib.asynccontextmanager
    async def recorded_by(
        self, recorder: EffectRecorder, url: str, timeout: float | None = None
    ) -> AsyncIterator[Permit]:
        deadline = asyncio.get_running_loop().time() + (float("inf") if timeout is None else timeout)
        started = await self._start(recorder, timeout)
        if started.obligations is None:
            category: Category = "approval_required" if started.decision == "require_approval" else "denied"
            raise EffectFailure(category, started.reason, approval_id=started.approval_id)
        permit = Permit(_SEAL, self, recorder, started, started.obligations, url, deadline)
        error = "cancelled"
        try:
            yield permit
        except Exception as failure:
            error = failure.category if isinstance(failure, EffectFailure) else "internal"
            raise
        finally:
            await permit._abandon(error)

    async def drain(self, seconds: float) -> None:
        """Wait for the reports that their callers have stopped waiting for, including those that an outage holds up."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._under_way:
                    if (await asyncio.wait(self._under_way, timeout=_NOTICE_SECONDS))[1]:
                        log.warning("waiting for an outage to end", extra={"outcomes": len(self._under_way)})

    async def settle(self) -> None:
        """Wait for them briefly, and give up the rest."""
        await self.drain(_REPORT_WAIT)
        if self._under_way:
            log.error("stopped before outcomes were recorded", extra={"outcomes": len(self._under_way)})
        for task in self._under_way:
            task.cancel()

    async def _start(self, recorder: EffectRecorder, timeout: float | None) -> Started:
        starting = self._run_in_background(recorder.start())
        try:
            async with asyncio.timeout(timeout):
                return await asyncio.shield(starting)
        except asyncio.CancelledError:
            self._run_in_background(self._end_unused(recorder, starting))
            raise
        except TimeoutError:
            self._run_in_background(self._end_unused(recorder, starting))
            raise EffectFailure("timeout", "Policy did not decide in time.") from None

    async def _end_unused(self, recorder: EffectRecorder, starting: asyncio.Task[Started]) -> None:
        """End an effect that was permitted after its caller had gone."""
        with contextlib.suppress(CarnetError, EffectFailure):
            if (started := await starting).obligations is not None:
                await self._report(recorder, EndEffect(id=started.id, outcome="failed", error="cancelled"))

    async def _report(self, recorder: EffectRecorder, report: EndEffect) -> Reported | None:
        try:
            return await recorder.end(report)
        except CarnetError as error:  # policy marks an effect that never ends as `outcome_unknown`
            log.warning("an outcome was not recorded", extra={"effect": report.id, "code": error.code})
            if isinstance(error, Unavailable):
                self._run_in_background(self._report_again(recorder, report))
            return None

    async def _report_again(self, recorder: EffectRecorder, report: EndEffect) -> None:
        """Or an outage would lose the call's usage, and leave its budgets reserved. Policy takes only one report."""
        with contextlib.suppress(CarnetError, TimeoutError):
            async with asyncio.timeout(_RETRY_FOR_SECONDS):
                while True:
                    await asyncio.sleep(RETRY_SECONDS)
                    with contextlib.suppress(Unavailable):
                        await recorder.end(report)
                        return

    def _run_in_background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return task
