"""Writes a view as a request, with no reasoning in it that the provider would refuse or that may quote erased text."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from carnet.context.view.domain.layout import HashedPrefix, PlacedMessage
from carnet.context.view.domain.view import View
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.sessions import ReasoningDropped, RequestWritten
from carnet.contracts.events import Event
from carnet.messages import read_message
from carnet.messages.hidden_calls import HIDDEN_CALLS
from carnet.messages.rules import Placed, RequestRules


@dataclass(frozen=True, slots=True, repr=False)
class WrittenRequest:
    request: JsonObject
    """The keyword arguments for the provider's SDK."""
    record: RequestWritten | None
    """What its answer's reasoning will be bound to, in a format that binds it."""
    turn_lost_reasoning: bool
    """It ends in a tool loop that no longer has all of its reasoning."""
    placed: Sequence[Placed]
    """The history before the provider's rules arranged it."""
    lost_reasoning: Collection[int]
    joined: bool


def write_request(view: View, *more: JsonObject, tool: JsonObject | None = None) -> WrittenRequest:
    """`more` are messages of Carnet's own, to follow the history, and `tool` is one that it answers itself."""
    placed = [*view.placed, *(Placed(each, "carnet") for each in more)]
    history = view.rules.arranged([*placed]) if more else view.arranged
    system, frame = view.own_system(), view.settings.frame
    altered = frame.adds_to(system) or view.history.summary is not None
    lost, record = {row.group.head.index for row in view.rows if row.drops_reasoning}, None

    def around(messages: Sequence[JsonObject]) -> JsonObject:
        request = frame.request(view.codec, system, messages, joined=altered)
        return HIDDEN_CALLS[view.format].with_tool(request, tool) if tool else request

    if view.rules.binds_reasoning:
        history, stale, record = _bound(view, around([]), history, not (altered or tool))
        lost |= stale
    request = around([each.message for each in history])
    turn_lost = record is not None and bool(lost or view.history.summary) and _turn_lost_reasoning(view, history, lost)
    return WrittenRequest(request, record, turn_lost, placed, lost, altered)


def reasoning_events(view: View, written: WrittenRequest, count: int, *, appending: bool) -> list[Event]:
    """Unless the call is `appending` anyway, only what is needed to keep reasoning that would otherwise be lost."""
    state, record, events = view.session.reasoning, written.record, list[Event]()
    reasons = any(row.has_reasoning for row in view.rows)
    if state.dropped_below is None and (appending or reasons):
        events.append(ReasoningDropped(before=count))
    if record and (after := state.with_request(record)) != state:
        changes_others = (after.frame, after.altered_at) != (state.frame, state.altered_at)
        if appending or changes_others or record.count in state.requests or (reasons and after.altered_at is not None):
            events.append(record)
    return events


def _bound(
    view: View, frame: JsonObject, history: Sequence[Placed], unaltered: bool
) -> tuple[list[Placed], set[int], RequestWritten]:
    """Digests are of the request as it is sent, so it does not matter what changed a view, or where."""
    sign = view.sign
    assert sign, "a view in such a format is read with its owner's key"
    rules, state, kept, stale = view.rules, view.session.reasoning, [], set[int]()
    hashed = hashlib.sha256(rules.bound_form(frame))
    prefix = HashedPrefix(hashed, hashed.digest())

    def digest() -> str:
        return sign(prefix.digest.hex())

    frame_digest = digest()
    for placed in history:
        unaltered &= placed.origin == "client"
        index, reasons = placed.index, (placed.traits or rules.traits_of(placed)).has_reasoning
        if reasons and index is not None and not state.holds(index, digest(), frame_digest, unaltered):
            stale.add(index)
            placed, unaltered = replace(placed, message=rules.without_reasoning([placed.message])[0]), False
        prefix = _extended(prefix, placed, rules)
        kept.append(placed)
    count, start = view.history.end, view.history.start
    record = RequestWritten(count=count, start=start, digest=digest(), frame=frame_digest, unaltered=unaltered)
    return kept, stale, record


def _extended(prefix: HashedPrefix, placed: Placed, rules: RequestRules) -> HashedPrefix:
    if isinstance(placed, PlacedMessage) and (known := placed.hashed) and known.before == prefix.digest:
        return known
    state = prefix.state.copy()
    state.update(rules.bound_form(placed.message))
    extended = HashedPrefix(state, state.digest(), prefix.digest)
    if isinstance(placed, PlacedMessage):
        placed.hashed = extended
    return extended


def _turn_lost_reasoning(view: View, history: Sequence[Placed], lost: set[int]) -> bool:
    """A turn's opening reasoning may also have gone into the snapshot."""
    answers = []
    for placed in reversed(history):
        if (role := read_message(placed.message).role) == "user":
            break
        answers += [placed] if role == "assistant" else []
    if any(each.index in lost for each in answers):
        return True
    return bool(answers and view.history.summary) and not view.rules.traits(answers[-1].message).has_reasoning
