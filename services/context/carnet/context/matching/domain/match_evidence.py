"""The evidence that a history belongs to a conversation: a message, with the answer that it got through Carnet."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from carnet.context.matching.domain.client_history import ClientHistory
from carnet.context.matching.domain.fingerprints import Digester, overlap
from carnet.contracts.context.api.sessions import Format
from carnet.contracts.context.events.matching import ExchangeRecorded

REWORDED = 0.9


@dataclass(frozen=True, slots=True)
class Hit:
    position: int
    """Of the answer, in the history's body."""
    exchange: ExchangeRecorded
    weight: float = 1.0
    """Below 1 when the client has reworded the question."""
    weak: bool = False
    """It counts only beside a hit at another position."""


@dataclass
class Evidence:
    """All hits in one conversation."""

    conversation: str
    hits: list[Hit] = field(default_factory=list)

    @property
    def position(self) -> int:
        return max((hit.position for hit in self.hits), default=-1)

    @property
    def newest(self) -> list[Hit]:
        """The best at the last position."""
        position = self.position
        least = min(self.weights[position], REWORDED)
        return [hit for hit in self.hits if hit.position == position and hit.weight >= least]

    @property
    def weights(self) -> dict[int, float]:
        best = defaultdict[int, float](float)
        for hit in self.hits:
            best[hit.position] = max(best[hit.position], hit.weight)
        return best

    @property
    def rank(self) -> tuple[int, float]:
        return self.position, sum(self.weights.values())

    @property
    def is_long_enough(self) -> bool:
        """Whether it has room for all that comes before the answer in the history."""
        return any(hit.exchange.count > hit.position for hit in self.newest)

    def is_tied_with(self, better: "Evidence") -> bool:
        """It holds the same exchanges, and is second only because text was added to a question or dropped from it."""
        return self.weights.keys() == better.weights.keys() and min(self.weights.values()) >= REWORDED


def exchange_keys(digester: Digester, form: Format, question: str, answer: str) -> tuple[str, str]:
    """One finds the exchange as it was. The other finds the answer, for a client that rewords its questions."""
    return digester.of("exchange", form, question, answer), digester.of("answer", form, answer)


def hits_at(
    history: ClientHistory, position: int, exact: Sequence[ExchangeRecorded], by_answer: Sequence[ExchangeRecorded]
) -> list[Hit]:
    """An answer that was given more than once is a stock one, and proves less. Most of the question must then agree."""
    hits, found = [Hit(position, each) for each in exact], {(each.session, each.count) for each in exact}
    if others := [each for each in by_answer if (each.session, each.count) not in found]:
        question, stock = history.question(position), len(by_answer) > 1
        for each in others:
            if (share := overlap(question, bytes.fromhex(each.question))) and not (stock and share < 0.5):
                hits.append(Hit(position, each, REWORDED * share, weak=stock and share == 0.5))
    return hits


def ranked(hits: Iterable[Hit]) -> list[list[Evidence]]:
    """Groups of conversations with equal evidence, the best group first."""
    found: dict[str, Evidence] = {}
    for hit in hits:
        found.setdefault(hit.exchange.conversation, Evidence(hit.exchange.conversation)).hits.append(hit)
    groups = defaultdict[tuple[int, float], list[Evidence]](list)
    for evidence in found.values():
        if len(evidence.weights) > 1 or not all(hit.weak for hit in evidence.hits):
            groups[evidence.rank].append(evidence)
    return [groups[rank] for rank in sorted(groups, reverse=True)]
