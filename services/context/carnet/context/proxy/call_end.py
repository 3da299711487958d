"""After the provider has answered: store the answer and end the call's effect, in one append."""

import contextlib
from dataclasses import dataclass
from functools import partial

from carnet.context.cost.call_meter import CallMeter
from carnet.context.matching.domain.client_history import known_by
from carnet.context.matching.domain.match_rules import Match
from carnet.context.proxy.domain.token_calibration import calibrated
from carnet.context.proxy.history_appender import HistoryAppender
from carnet.context.proxy.session_prefetch import SessionPrefetch
from carnet.context.sessions.domain.loaded_session import SessionStreams
from carnet.context.sessions.domain.pending_append import PendingAppend, SessionEnd
from carnet.context.sessions.repository import SessionRepository
from carnet.contracts.calls import Call
from carnet.contracts.context.events.sessions import AnswerBrokeOff
from carnet.contracts.context.internal import EndedProxyCall, EndProxyCall, ProviderAnswer
from carnet.contracts.errors import Invalid, ProjectErasing, TooLarge, UserErasing, VersionConflict
from carnet.contracts.event_records import Write
from carnet.contracts.events import Event
from carnet.messages import read_message
from carnet.messages.tokens import is_slow_to_count
from carnet.runtime.eventstore.client import attach
from carnet.runtime.processes.large_input import in_thread_if
from carnet.runtime.service.dispatch import handler


@dataclass
class CallEndHandlers:
    sessions: SessionRepository
    appender: HistoryAppender
    meter: CallMeter
    prefetch: SessionPrefetch

    @handler
    async def end(self, call: Call, request: EndProxyCall) -> EndedProxyCall:
        with self.prefetch.busy():
            ended = await self._end(call, request)
        if ended.session:
            self.prefetch.start(call, ended.session)
        return ended

    async def _end(self, call: Call, request: EndProxyCall) -> EndedProxyCall:
        """Nothing is read: the append expects the session as the call's start left it. If it is not, look again."""
        ask, report, answer = self.sessions.journal.bus.ask, request.report, request.answer
        if report and answer:
            with contextlib.suppress(Invalid, TooLarge, VersionConflict):
                writes, epoch = await self._writes(call, answer, _as_left(call, answer))
                attached = await in_thread_if(is_slow_to_count(answer.messages), attach, writes, epoch)
                try:
                    reported = await ask(call, report.model_copy(update={"attached": attached}))
                except (ProjectErasing, UserErasing):  # the effect ends and the client is answered all the same
                    reported = await ask(call, report)
                return EndedProxyCall(reported=reported, session=answer.end.session)
        outcome, session = await ask(call, report) if report else None, None
        if answer and await self._user_forgotten(call, answer):
            session = answer.end.session
        elif answer and answer.messages and request.history:
            history = await self.appender.digests(call, request.history)
            session = await self.appender.match_and_write(
                call, history, partial(self._append_after_conflict, call, answer)
            )
        elif answer:
            stored = await self.sessions.appends.run(
                call, answer.end.session, partial(self._append_if_unanswered, call, answer)
            )
            session = answer.end.session if stored else None
        return EndedProxyCall(reported=outcome, session=session)

    async def _user_forgotten(self, call: Call, answer: ProviderAnswer) -> bool:
        """Whether a user's conversation was erased during the call. Its history would start another, and name them."""
        if call.end_user is None:
            return False
        (loaded,) = await self.sessions.load_unchecked(call, [answer.end.session])
        return loaded.conversation.first >= answer.end.count

    async def _append_if_unanswered(self, call: Call, answer: ProviderAnswer) -> bool:
        """False if another answer stands there."""
        loaded = await self.sessions.load(call, answer.end.session, "write", written=False)
        if loaded.session.format is None or loaded.session.first >= answer.end.count:  # erased meanwhile
            return True
        base = await self.sessions.end(call, loaded)
        if base.count != answer.end.count:
            if notes := _notes(answer):
                await self.sessions.journal.append(call, loaded.control(notes), epoch=loaded.epoch)
            return not answer.messages
        writes, epoch = await self._writes(call, answer, base)
        await self.sessions.journal.append(call, *writes, epoch=epoch)
        return True

    async def _append_after_conflict(self, call: Call, answer: ProviderAnswer, match: Match) -> str:
        """Another call has answered first. This is its retry, another answer to it, or a stranger's same opening."""
        alignment, digest = match.alignment, match.history.digester.message(answer.messages[-1])
        count = alignment.fork + len(answer.messages)
        if match.repeats and alignment.transcript.count == count and alignment.transcript.holds(count - 1, digest):
            if ids := await self._id_writes(call, match.loaded.streams, alignment.fork, answer):
                await self.sessions.journal.append(call, *ids, epoch=match.loaded.epoch)
            return match.loaded.streams.name
        plan = await self.appender.plan(match, branching=True)
        await self._add(call, plan.pending, plan.base, answer.model_copy(update={"end": plan.end}))
        plan.pending.others += self._metered(plan.base.streams, answer)
        await self.sessions.write(call, plan.base, plan.end.format, plan.pending)
        return plan.end.session

    async def _writes(self, call: Call, answer: ProviderAnswer, base: SessionEnd) -> tuple[list[Write], int]:
        pending = PendingAppend(control=_notes(answer), others=self._metered(base.streams, answer))
        if answer.messages:
            await self._add(call, pending, base, answer)
        slow = is_slow_to_count(answer.messages)
        return await in_thread_if(slow, pending.writes, base, answer.end.format), base.epoch

    async def _add(self, call: Call, pending: PendingAppend, base: SessionEnd, answer: ProviderAnswer) -> None:
        end, messages = answer.end, answer.messages
        last = known_by([*map(read_message, messages)])
        digester = await self.appender.matcher.fingerprints.digester(call, base.person)

        def checked_digest() -> str:
            self.sessions.check(messages, end.format)
            return digester.message(messages[last])

        digest = await in_thread_if(is_slow_to_count(messages), checked_digest)
        for number, message in enumerate(messages):
            pending.add(message, recall=answer.recall if number == last else None)
        pending.others += self.appender.matcher.index.record(call, digester, base.streams, end, digest, last + 1)
        pending.others += await self._id_writes(call, base.streams, end.count, answer)

    def _metered(self, streams: SessionStreams, answer: ProviderAnswer) -> list[Write]:
        position = answer.end.position
        return [self.meter.record(streams, position.size, answer.billed)] if position else []

    async def _id_writes(self, call: Call, streams: SessionStreams, start: int, answer: ProviderAnswer) -> list[Write]:
        digester = await self.appender.matcher.fingerprints.digester(call, call.actor.person)
        return self.appender.answers.index.record(call, digester, streams, start, answer)


def _as_left(call: Call, answer: ProviderAnswer) -> SessionEnd:
    end, position = answer.end, answer.end.position
    assert position, "the start of a call gives it"
    streams = SessionStreams(call.in_project, end.session, position.conversation)
    place = position.version, position.epoch, end.count, position.total
    return SessionEnd(streams, end.format, position.person, *place, call.end_user)


def _notes(answer: ProviderAnswer) -> list[Event]:
    known = answer.end.position.calibration if answer.end.position else 100
    broken = [AnswerBrokeOff(count=answer.end.count)] if not answer.messages else []
    return [*calibrated(known, answer.usage), *broken]
