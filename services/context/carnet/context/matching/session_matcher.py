"""Finds the session that a client's history goes on in: by its name, or else by an exchange that happened in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from carnet.context.matching.domain.alignment import Alignment, Anchor, align, anchors_in
from carnet.context.matching.domain.client_history import ClientHistory
from carnet.context.matching.domain.format1_forks import named_after
from carnet.context.matching.domain.match_evidence import Evidence, Hit, ranked
from carnet.context.matching.domain.match_rules import (
    Match,
    among_conversations,
    best_in_conversation,
    is_coincidence,
    is_live,
    likely_sessions,
    sessions_after,
)
from carnet.context.matching.exchange_index import ExchangeIndex
from carnet.context.matching.fingerprint_cache import FingerprintCache
from carnet.context.matching.format1_index import Format1Index
from carnet.context.sessions.domain.conversation import Conversation
from carnet.context.sessions.domain.loaded_session import LoadedSession
from carnet.context.sessions.repository import SessionRepository
from carnet.contracts.calls import Call, new_id
from carnet.contracts.context.events.matching import ExchangeRecorded
from carnet.contracts.journal.internal.event_store import LAST, StreamRange

QUICK_ANSWERS, RECENT_ANSWERS, MOST_HOLDERS, HITS_TRIED, TIES_TRIED = 2, 64, 500, 4, 8


@dataclass
class SessionMatcher:
    sessions: SessionRepository
    fingerprints: FingerprintCache
    index: ExchangeIndex
    format1: Format1Index

    def ranges(self, call: Call, history: ClientHistory) -> list[StreamRange]:
        """For `Journal.read_ahead`: what `match` reads in the usual case."""
        ranges = self.index.ranges(call, history, history.answers[:QUICK_ANSWERS])
        likely = self.index.likely_session(call, ranges)
        ranges += [] if likely or history.sent.session else self.index.call_ranges(call, history)
        names = dict.fromkeys(filter(None, (history.sent.session, likely)))
        return [*ranges, *(each for name in names for each in self.sessions.ranges(call, name))]

    async def match(self, call: Call, history: ClientHistory, named: LoadedSession | None) -> Match:
        """Nearly always the last two answers settle it, and nothing before them is looked up."""
        hits = await self.index.hits(call, history, history.answers[:QUICK_ANSWERS])
        match = await self._by_hits(call, history, named, hits)
        if history.answers and not (match and match.is_certain):
            match = await self._by_hits(call, history, named, await self._all_hits(call, history))
        return match or await self._by_call(call, history)

    async def match_after(self, call: Call, history: ClientHistory, loaded: LoadedSession, count: int) -> Match:
        """For a history that follows on from a session's first `count` messages, and holds none of them."""
        name, conversation = loaded.streams.name, loaded.streams.conversation
        lineage = history.digester.of(name, count)
        hit = Hit(
            -1, ExchangeRecorded(conversation=conversation, session=name, count=count, lineage=lineage, system="")
        )
        sessions = map(loaded.for_session, sessions_after(loaded.conversation, hit, len(history)))
        best = best_in_conversation(
            [match for each in sessions for match in await self._aligned(call, history, each, hit)]
        )
        assert best
        return best

    async def _all_hits(self, call: Call, history: ClientHistory) -> list[Hit]:
        answers = history.answers
        hits = await self.index.hits(call, history, answers[:1], MOST_HOLDERS)
        hits += await self.index.hits(call, history, answers[1:RECENT_ANSWERS])
        hits = hits or await self.index.hits(call, history, answers[RECENT_ANSWERS:])
        return hits + await self.format1.hits(call, history)

    async def _by_hits(
        self, call: Call, history: ClientHistory, named: LoadedSession | None, hits: list[Hit]
    ) -> Match | None:
        if named:
            return await self._by_name(call, history, named, hits)
        groups = ranked(hits)
        for position, group in enumerate(groups):
            rivals = [
                each for later in groups[position + 1 : position + 2] for each in later if each.is_tied_with(group[0])
            ]
            match = await self._by_evidence(call, history, group, rivals)
            if not (match and len(group) == 1 and is_coincidence(match, group[0])):
                return match
        return None

    async def _by_name(self, call: Call, history: ClientHistory, named: LoadedSession, hits: list[Hit]) -> Match:
        name = named.streams.conversation
        own = [hit for hit in hits if name in (hit.exchange.conversation, named_after(hit.exchange.conversation))]
        evidence = next((group[0] for group in ranked(own)), Evidence(name))
        if evidence.conversation != name:
            named = await self.sessions.load(call, evidence.conversation, "write", written=False)
        return await self._in_conversation(call, history, named, evidence, named=True)

    async def _by_evidence(
        self, call: Call, history: ClientHistory, group: Sequence[Evidence], rivals: Sequence[Evidence]
    ) -> Match | None:
        loaded = await self.sessions.load_unchecked(call, [each.conversation for each in group])
        live = [(o, e) for o, e in zip(loaded, group, strict=True) if any(is_live(hit, o) for hit in e.newest)]
        if not live and rivals:
            return await self._by_evidence(call, history, rivals, ())
        if not live:  # it was erased, and its name may have gone to another person or user since
            free = loaded[0] if _is_callers(loaded[0], call) else await self._new_session(call)
            return await self._in_conversation(call, history, free, group[0])
        if len(group) == 1 and not rivals:
            return await self._in_conversation(call, history, *live[0])
        tried = await self._not_continued(call, history, live) if len(live) > TIES_TRIED else live
        match = among_conversations(await self._in_each(call, history, tried), group)
        return match and replace(match, contested=True)

    async def _in_each(
        self, call: Call, history: ClientHistory, tried: Sequence[tuple[LoadedSession, Evidence]]
    ) -> list[Match]:
        """A shorter conversation loses to a whole one, and aligning it compares the wording of all that it lacks."""
        long_enough = {
            evidence.conversation: await self._in_conversation(call, history, loaded, evidence)
            for loaded, evidence in tried
            if evidence.is_long_enough
        }
        if any(match.hit and match.is_whole for match in long_enough.values()):
            return [*long_enough.values()]
        return [
            long_enough.get(evidence.conversation) or await self._in_conversation(call, history, loaded, evidence)
            for loaded, evidence in tried
        ]

    async def _not_continued(
        self, call: Call, history: ClientHistory, live: Sequence[tuple[LoadedSession, Evidence]]
    ) -> list[tuple[LoadedSession, Evidence]]:
        """A few that end with the answer, and a few that may hold what follows it, from an earlier try of this call."""
        hits = [evidence.newest[0] for _, evidence in live]
        streams = (
            loaded.for_session(hit.exchange.session).streams for (loaded, _), hit in zip(live, hits, strict=True)
        )
        parts = await self.sessions.journal.read(
            call, [StreamRange(stream=each.messages, after=LAST) for each in streams]
        )
        past = [part.version - hit.exchange.count for part, hit in zip(parts, hits, strict=True)]
        unnamed = (at for at, hit in enumerate(hits) if not hit.exchange.named)
        order = sorted(unnamed, key=lambda at: hits[at].exchange.system != history.system)
        ending = [at for at in order if not past[at]]
        holding = [at for at in order if 0 < past[at] < len(history) - hits[at].position]
        return [live[at] for some in (ending, holding) for at in some[: TIES_TRIED // 2]]

    async def _in_conversation(
        self, call: Call, history: ClientHistory, loaded: LoadedSession, evidence: Evidence, *, named: bool = False
    ) -> Match:
        live = Evidence(evidence.conversation, [hit for hit in evidence.hits if is_live(hit, loaded)])
        erased_through = max(evidence.weights.keys() - live.weights.keys(), default=-1)
        best = best_in_conversation(
            [
                match
                for hit in (live.newest[:HITS_TRIED] if live.hits else ())
                for name in sessions_after(loaded.conversation, hit, len(history))
                for match in await self._aligned(call, history, loaded.for_session(name), hit)
            ]
        )
        if best and best.hit and best.hit.weight < 1 and not (best.continues and not best.alignment.trimmed):
            # The answer may be a look-alike that the client wrote, further on in a history that only grows.
            whole = await self._aligned(call, history, best.loaded)
            grown = (each for each in whole if each.continues and 0 < each.exact == each.alignment.shared)
            best = next((each for each in grown if not each.alignment.trimmed), best)
        if best is None or ((named or erased_through > live.position) and live.position < history.answers[0]):
            names = likely_sessions(loaded, history.agent)
            direct = [match for name in names for match in await self._aligned(call, history, loaded.for_session(name))]
            found = best_in_conversation(direct)
            best = found if best is None or (found and found.alignment.shared > best.alignment.shared) else best
        assert best
        return best if loaded.conversation.only_expired else replace(best, erased_through=erased_through)

    async def _aligned(
        self, call: Call, history: ClientHistory, loaded: LoadedSession, hit: Hit | None = None
    ) -> list[Match]:
        transcript = await self.fingerprints.of(call, loaded)
        if loaded.session.format != history.format:
            return [Match(history, loaded, Alignment([None] * len(history), transcript))]
        anchors: Iterable[Anchor | None] = (
            [(hit.position, hit.exchange.count - 1)] if hit else [None, *anchors_in(history, transcript)]
        )
        return [Match(history, loaded, align(history, transcript, anchor), hit) for anchor in anchors]

    async def _by_call(self, call: Call, history: ClientHistory) -> Match:
        """What a client wrote itself proves nothing, unless it repeats a call that got no answer, or its key."""
        same, keyed = await self.index.calls(call, history)
        earlier = [*keyed[:1], *same[:HITS_TRIED]]
        found = await self.sessions.load_unchecked(call, [each.conversation for each in earlier]) if earlier else []
        for recorded, loaded in zip(earlier, found, strict=True):
            if recorded in keyed:
                repeated = _is_callers(loaded, call)
            else:
                unharmed = (
                    _is_callers(loaded, call) and loaded.session.first < recorded.count and not loaded.session.erased
                )
                repeated = unharmed and (await self.sessions.end(call, loaded)).count == recorded.count
            if repeated:
                return await self._in_conversation(call, history, loaded, Evidence(recorded.conversation))
        (match,) = await self._aligned(call, history, await self._new_session(call))
        return replace(match, starts_conversation=True)

    async def _new_session(self, call: Call) -> LoadedSession:
        name = f"chat-{new_id()[:12]}"
        if call.as_of is None:
            return (await self.sessions.load_unchecked(call, [name]))[0]
        # A random name is free, and the append checks that.
        return LoadedSession.unwritten(call, name, Conversation(), 0, call.as_of.epoch)


def _is_callers(loaded: LoadedSession, call: Call) -> bool:
    return (loaded.person, loaded.end_user) == (call.actor.person, call.end_user)
