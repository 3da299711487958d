"""What one `prepare` adds from memory, and what it settles for when that does not fit."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from carnet.context.recall.domain.excerpt_budget import within_budget
from carnet.context.sessions.domain.recall_state import RecallState
from carnet.context.view.domain.cached_message import CachedMessage
from carnet.context.view.domain.memory_blocks import MemoryBlocks, line_of
from carnet.context.view.domain.view import View
from carnet.contracts.context.api.prepare import Change
from carnet.contracts.context.events.sessions import MemoriesChanged, MemoriesDropped, MemoriesGiven
from carnet.contracts.degraded import Degraded
from carnet.contracts.events import Event
from carnet.contracts.memory.internal.excerpts import Excerpt, Quote
from carnet.contracts.memory.internal.recall import MISSED, CheckedMemory, RecalledMemories, RecalledMemory
from carnet.messages import read_message

TURN_PERCENT = 20
"""The share of the budget that one turn's memories may take."""
DROPPED = "memories_dropped"

Quotes = Mapping[Excerpt, Quote | None]


@dataclass(frozen=True, slots=True)
class Injection:
    view: View
    events: Sequence[Event] = ()
    degraded: Sequence[Degraded] = ()


def turn_opening_message(view: View) -> CachedMessage | None:
    """The user's message that opened the newest turn."""
    return next((row.group.head for row in reversed(view.rows) if row.group.head.role == "user"), None)


def new_turn(view: View) -> CachedMessage | None:
    """The opener, if no request has shown it yet. Only then can a block go ahead of it and leave the prefix alone.

    Facts that could not be had earlier are worth a changed prefix.
    """
    head, recall_state = turn_opening_message(view), view.session.recall_state
    return head if head and head.index >= recall_state.turn + (recall_state.missed is None) else None


def task_of(view: View, head: CachedMessage) -> str:
    """What memories are chosen for: the opener, and those of the turns before it that have missed theirs."""
    missed = view.session.recall_state.missed
    heads = [head] if missed is None else (row.group.head for row in view.rows if row.group.head.index >= missed)
    return "\n".join(read_message(each.message).text for each in heads if each.role == "user" and not each.erased)


def with_stored_memories(view: View, checked: Mapping[str, CheckedMemory], quotes: Quotes) -> View:
    wordings = {id_: each.wording for id_, each in checked.items() if each.wording}
    return view.with_memories(MemoryBlocks(view.session.recall_state, wordings, quotes))


def injections(
    view: View, checked: Mapping[str, CheckedMemory], quotes: Quotes, chosen: RecalledMemories | None
) -> Iterator[Injection]:
    """From the fullest to the barest. `chosen` is set in a new turn."""
    view, head = with_stored_memories(view, checked, quotes), turn_opening_message(view)
    recall_state, turn = view.session.recall_state, head.index if head else view.session.recall_state.turn
    changes = tuple(
        Change(id=id_, kind=memory.reference.kind, now=checked[id_].validity)
        for id_, memory in recall_state.tracked.items()
        if checked[id_].validity != memory.reported
    )
    giving_facts = "facts" in view.settings.memory.give
    successors = [found for change in changes if giving_facts and (found := checked[change.id].successor)]
    recalled = {each.reference.id: each for each in (*(chosen.memories if chosen else ()), *successors)}
    wordings = {**view.memories.texts, **{id_: each.wording for id_, each in recalled.items()}}
    missed_again = chosen and turn == recall_state.turn and any(each.code == MISSED for each in chosen.degraded)
    standing, relevant = within_budget(view, chosen.standing, chosen.relevant) if chosen else ([], [])
    quotes = {**quotes, **{each.excerpt: each for each in (*standing, *relevant)}}

    def offer(
        first: list[Event], shown: list[RecalledMemory], loss: str | None, *, quoting: bool = False, bare: bool = False
    ) -> Injection:
        degraded = [*(chosen.degraded if chosen else ()), *([Degraded(code=DROPPED, detail=loss)] if loss else [])]
        references, events = tuple(each.reference for each in shown), list(first)
        if changes and not bare:
            before, following = (turn, ()) if chosen else (view.history.end, references)
            events.append(MemoriesChanged(turn=turn, before=before, changes=changes, successors=following))
        if chosen and not missed_again:
            facts = sum(each.reference.kind == "fact" for each in chosen.memories) + chosen.other_facts
            others = 0 if bare else max(0, facts - sum(each.kind == "fact" for each in references))
            codes = tuple(each.code for each in degraded)
            events.append(
                MemoriesGiven(
                    turn=turn,
                    memories=references,
                    other_facts=others,
                    degraded=codes,
                    standing=tuple(each.excerpt for each in standing if quoting),
                    relevant=tuple(each.excerpt for each in relevant if quoting),
                )
            )
        background = MemoryBlocks(reduce(RecallState.after, events, recall_state), wordings, quotes)
        return Injection(view.with_memories(background), events, degraded)

    wanted = list(recalled.values())[: view.settings.memory.retrieval_limit]
    shown = _within_share(wanted, view)
    over = f"{len(wanted) - len(shown)} of this turn's memories did not fit their {TURN_PERCENT}% of the budget."
    fullest = offer([], shown, over if len(shown) < len(wanted) else None, quoting=True)
    yield fullest
    if shown and (standing or relevant):
        yield offer([], shown, "The user's earlier conversations were left out, so that the request fits.")
    if shown or standing or relevant:
        yield offer([], [], "This turn's memories were left out, so that the request fits.")
    if fullest.view.memories.recall_state.injected:
        dropping: list[Event] = [MemoriesDropped(turn=turn)] if recall_state.injected else []
        yield offer(dropping, [], "All memories and notices were left out, so that the request fits.", bare=True)


def _within_share(wanted: list[RecalledMemory], view: View) -> list[RecalledMemory]:
    """A memory is given whole or not at all, since part of one may say the opposite."""
    left, fitting = view.settings.budget.total * TURN_PERCENT // 100, []
    for each in wanted:
        if (tokens := view.settings.count(line_of(each.reference, each.wording))) <= left:
            left -= tokens
            fitting.append(each)
    return fitting
