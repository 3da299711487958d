"""Finds the session that a client's history continues, and plans or makes the append of what is new in it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from carnet.context.matching.digest_cache import QUICK_COST, DigestCache
from carnet.context.matching.domain.append_plan import AppendPlan, plan_append, unchecked
from carnet.context.matching.domain.client_history import ClientHistory
from carnet.context.matching.domain.match_rules import Match
from carnet.context.matching.exchange_index import NEWEST, call_writes
from carnet.context.matching.session_matcher import SessionMatcher
from carnet.context.proxy.stored_answers import StoredAnswers
from carnet.context.sessions.domain.loaded_session import LoadedSession
from carnet.context.sessions.repository import SessionRepository
from carnet.context.sessions.session_lock import SessionLock
from carnet.contracts.calls import Call, new_id
from carnet.contracts.context.internal import ProxiedHistory
from carnet.contracts.journal.internal.event_store import StreamRange
from carnet.domain.json_slices import is_large
from carnet.messages import CODECS
from carnet.runtime.processes.large_input import in_thread_if

T = TypeVar("T")
UNKNOWN_PREVIOUS = "previous_response_not_found"


@dataclass
class HistoryAppender:
    sessions: SessionRepository
    matcher: SessionMatcher
    answers: StoredAnswers
    lock: SessionLock = field(default_factory=SessionLock)
    digested: DigestCache = field(default_factory=DigestCache)

    async def digests(self, call: Call, sent: ProxiedHistory, person: str | None = None) -> ClientHistory:
        digester = await self.matcher.fingerprints.digester(call, person or call.actor.person)
        return await self.digested.history(await self.answers.without_references(call, sent), digester)

    async def read_ahead(self, call: Call, history: ClientHistory, others: Sequence[StreamRange]) -> Call:
        if previous := history.sent.previous:
            ranges = [self.answers.index.range(call, history.digester, "answer", previous)]
            likely = self.answers.index.likely_session(call, ranges[0])
            ranges += self.sessions.ranges(call, likely) if likely else []
        else:
            ranges = self.matcher.ranges(call, history)
        return await self.sessions.journal.read_ahead(call, [*ranges, *others], limit=NEWEST)

    async def match(self, call: Call, history: ClientHistory) -> Match:
        if previous := history.sent.previous:
            recorded, loaded = await self.answers.locate(call, previous, UNKNOWN_PREVIOUS)
            if loaded.person != call.actor.person:
                history = await self.digests(call, history.sent, loaded.person)
            return await self.matcher.match_after(call, history, loaded, recorded.end)
        named = await self._named(call, name) if (name := history.sent.session) else None
        if named and named.person != call.actor.person:
            history = await self.digests(call, history.sent, named.person)
        return await self.matcher.match(call, history, named)

    async def match_and_write(self, call: Call, history: ClientHistory, write: Callable[[Match], Awaitable[T]]) -> T:
        """Matches and writes, again if another call wrote first. Calls that could want one session take turns."""

        async def attempt() -> T:
            return await write(await self.match(call, history))

        return await self.lock.run(
            call, history.sent.previous or history.sent.session or history.last_exchange, attempt
        )

    async def plan(self, match: Match, *, branching: bool = False) -> AppendPlan:
        history, name, positions = match.history, CODECS[match.history.format].history_field, unchecked(match)

        def checked() -> AppendPlan:
            for position in positions:
                self.sessions.check(history.sent.messages[position : position + 1], history.format, position, name)
            plan = plan_append(match, new_id()[:8], branching=branching)
            if match.starts_conversation:
                plan.pending.others += call_writes(plan.base.streams.project, history, plan.end)
            return plan

        slow = history.sent.is_large or is_large([history.sent.messages[at] for at in positions], QUICK_COST)
        return await in_thread_if(slow, checked)

    async def _named(self, call: Call, name: str) -> LoadedSession:
        loaded = await self.sessions.load(call, name, "write", written=False)
        if first := loaded.conversation.branch_of:  # an erased branch's name still means its conversation
            return await self.sessions.load(call, first, "write", written=False)
        return loaded
