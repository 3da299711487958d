"""Which session a history goes on in. When in doubt, it is kept apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import ne

from carnet.context.matching.domain.alignment import Alignment
from carnet.context.matching.domain.client_history import ClientHistory
from carnet.context.matching.domain.match_evidence import Evidence, Hit
from carnet.context.sessions.domain.conversation import Conversation
from carnet.context.sessions.domain.loaded_session import LoadedSession
from carnet.domain.cached_property import cached_property
from carnet.messages import CODECS

BRANCHES_TRIED = 4


@dataclass(frozen=True)
class Match:
    history: ClientHistory
    loaded: LoadedSession
    alignment: Alignment
    hit: Hit | None = None
    erased_through: int = -1
    """The position of the newest answer that was given before the conversation was erased."""
    contested: bool = False
    """Other conversations have as much in common with the history."""
    starts_conversation: bool = False

    @property
    def is_certain(self) -> bool:
        """Whether older exchanges could not change the choice."""
        doubtful = self.alignment.conflicts or self.erased_through >= 0 or (self.contested and self.alignment.trimmed)
        return self.alignment.shared > 0 and not doubtful

    @property
    def same_agent(self) -> bool:
        """A sub-agent never writes into its parent's session, nor the parent into the sub-agent's."""
        branch = self.loaded.conversation.branches.get(self.loaded.streams.name)
        return self.loaded.session.format == self.history.format and (branch and branch.agent) == self.history.agent

    @property
    def continues(self) -> bool:
        return self.same_agent and self.alignment.reaches_end

    @property
    def is_free_to_continue(self) -> bool:
        """A client that names its session will come back to it."""
        return self.continues and not (self.hit and self.hit.exchange.named)

    @property
    def is_whole(self) -> bool:
        return self.is_free_to_continue and not self.alignment.trimmed

    @property
    def repeats(self) -> bool:
        """The session holds all of the history and one answer: this is a retry, or a call for another answer."""
        transcript = self.alignment.transcript
        later = range(self.alignment.fork, transcript.count)
        if not (later and self.same_agent and self.alignment.shared == len(self.history)):
            return False
        in_items = CODECS[self.history.format].answers_in_items
        return len(later) == 1 or (in_items and all(transcript[index].role == "assistant" for index in later))

    @cached_property
    def differing(self) -> list[int]:
        """The positions of the shared messages that are not stored exactly so."""
        digests, first = self.alignment.transcript.digests, self.alignment.transcript.first
        stored = [digests[index - first] for index in self.alignment.kept]
        return [*compress(count(), map(ne, stored, self.history.digests))]

    @property
    def exact(self) -> int:
        return self.alignment.shared - len(self.differing)


def is_live(hit: Hit, loaded: LoadedSession) -> bool:
    """False if the conversation has been erased since."""
    session = loaded.conversation.sessions.get(hit.exchange.session)
    return session is not None and hit.exchange.count > session.first


def sessions_after(conversation: Conversation, hit: Hit, length: int) -> list[str]:
    """The session in which the answer was given, and its newest branches that may hold more of a history this long."""
    own, *branches = conversation.sessions_containing((hit.exchange.session, hit.exchange.count - 1))
    end = hit.exchange.count + length - 1 - hit.position
    return [own, *[name for name in branches if conversation.branches[name].fork <= end][-BRANCHES_TRIED:]]


def likely_sessions(loaded: LoadedSession, agent: str | None) -> list[str]:
    """Where to look in a named conversation when no exchange tells."""
    branches = loaded.conversation.branches
    own = [name for name, branch in branches.items() if branch.agent == agent]
    newest = [*own[-BRANCHES_TRIED:], *list(branches)[-BRANCHES_TRIED:]]
    return list(dict.fromkeys([loaded.streams.name, loaded.streams.conversation, *newest]))


def best_in_conversation(matches: Iterable[Match]) -> Match | None:
    """One exchange can stand at several places, as "Go on." does. Going on from the newest is the likeliest reading."""

    def merit(match: Match) -> tuple[bool, bool, int, bool, int]:
        alignment = match.alignment
        retry = match.repeats and not alignment.trimmed
        return retry, match.continues and alignment.shared > 0, alignment.shared, match.same_agent, match.exact

    return max(matches, key=merit, default=None)


def among_conversations(matches: Sequence[Match], tied: Sequence[Evidence]) -> Match | None:
    """Several conversations hold the same exchanges, as with "hi" and a stock greeting. None of them is branched.

    If the history is all that a session holds, it makes no difference which is continued. If the client has trimmed it,
    the wrong choice would show the model a stranger's earlier messages.
    """

    def merit(match: Match) -> tuple[int, bool, bool]:
        same_system = bool(match.hit and match.hit.exchange.system == match.history.system)
        return match.alignment.shared, same_system, not match.loaded.session.erased

    if whole := [match for match in matches if match.is_whole]:
        return max(whole, key=merit)
    ending_there = [match for match in matches if match.is_free_to_continue]
    if len({hit.exchange.lineage for evidence in tied for hit in evidence.newest}) == 1:
        return max(ending_there, key=merit, default=None)
    if len(ending_there) == 1 and len(matches) == len(tied):
        (only,) = ending_there
        return only if all(match.alignment.shared <= only.alignment.shared for match in matches) else None
    return None


def is_coincidence(match: Match, evidence: Evidence) -> bool:
    """One exchange in common, after answers that the conversation never gave: "Thanks" in a stranger's history."""
    history, alignment = match.history, match.alignment
    erased = alignment.transcript.erased_digests
    if len(evidence.weights) > 1 or (match.erased_through >= 0 and not erased):
        return False
    earlier = (at for at in range(evidence.position) if history.roles[at] == "assistant")
    return any(alignment.indexes[at] is None and history.digests[at] not in erased for at in earlier)
