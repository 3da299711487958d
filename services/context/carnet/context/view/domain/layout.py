"""Puts a view's rows and Carnet's own messages in one list, each marked with where it comes from."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from carnet.context.view.domain.cached_message import Rendered
from carnet.context.view.domain.memory_blocks import MemoryBlock
from carnet.context.view.domain.tool_loops import MessageGroup
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.requests import LayoutEntry
from carnet.domain.cache_keys import exact_form
from carnet.messages import read_message
from carnet.messages.rules import Origin, Placed, RequestRules

if TYPE_CHECKING:
    from hashlib import _Hash


class HashedPrefix(NamedTuple):
    """A request's hash up to some message."""

    state: "_Hash"
    digest: bytes
    before: bytes = b""
    """The digest without that message."""


@dataclass(slots=True)
class PlacedMessage(Placed):
    """One of the session's. Later requests hold the same object, and so find what was worked out from it."""

    sources: Sequence[int] = ()
    """The indexes of its row's messages."""
    source: int = 0
    """The one among them that it shows."""
    recorded: LayoutEntry | None = field(default=None, init=False)
    hashed: HashedPrefix | None = field(default=None, init=False)


class _Spelled(NamedTuple):
    sent: list[JsonObject | None] | None = None
    placed: Sequence[PlacedMessage] = ()


@dataclass(slots=True)
class ViewRow:
    group: MessageGroup
    shown: Rendered
    folded: Sequence[str]
    hoisted: bool
    """A system message that is shown with the instructions."""
    pinned: bool
    drops_reasoning: bool
    """Its reasoning is not counted, and is taken out of `shown` when a request is written."""
    call_ids: Sequence[str]
    """As they are shown."""
    in_gap: bool
    """It is left out, and the row that stands for it stands for any such that follow."""
    end: int
    """How many messages the view's rows hold, up to and with this one."""
    indexes: Sequence[int] = field(init=False)
    stored_tokens: int = field(init=False)
    has_reasoning: bool = field(init=False)
    has_media: bool = field(init=False)
    is_whole: bool = field(init=False)
    spelled: _Spelled = field(default=_Spelled(), init=False)

    def __post_init__(self) -> None:
        """What each request asks of every row."""
        messages = self.group.messages
        self.indexes, self.stored_tokens = [each.index for each in messages], sum([each.tokens for each in messages])
        self.has_reasoning, self.has_media = self.group.has_reasoning, any(each.has_media for each in messages)
        self.is_whole = bool(self.shown.messages) and not (self.folded or any(each.erased for each in messages))


def laid_out(
    opening: Sequence[JsonObject],
    rows: Sequence[ViewRow],
    blocks: Sequence[MemoryBlock],
    start: int,
    sent: Mapping[int, JsonObject],
    rules: RequestRules,
) -> list[Placed]:
    placed, coming, end = [Placed(each, "carnet") for each in opening], deque(blocks), None
    for row in rows:
        if row.hoisted:
            continue
        index, spelled = row.indexes[0], row.spelled
        while coming and coming[0].before <= index:
            placed.append(Placed(coming.popleft().message, "carnet"))
        if spelled.sent != [*map(sent.get, row.indexes)]:
            spelled = row.spelled = _spelled(row, sent, rules, after_gap=end is not None and end < index <= start)
        placed += spelled.placed
        end = row.indexes[-1] + 1
    return placed + [Placed(block.message, "carnet") for block in coming]


def _spelled(row: ViewRow, sent: Mapping[int, JsonObject], rules: RequestRules, *, after_gap: bool) -> _Spelled:
    """A message that is sent as it is stored is held only once."""
    head, spelled = row.group.head, list[tuple[JsonObject, Origin]]()
    own = {each.index: _shared(each.message, sent.get(each.index)) for each in row.group.messages}
    whole = {id(each.message): each.index for each in row.group.messages if each.whole}
    for message in row.shown.messages:
        if (index := whole.get(id(message))) is not None:
            spelled.append((_respelled(message, own[index]), "client"))
        elif head.role == "system" and not (head.erased or row.folded):
            # A client that sends one in mid-conversation knows that its model takes it.
            as_sent = _respelled(message, own[head.index])
            spelled.append((as_sent, "carnet" if as_sent is message else "client"))
        else:
            spelled.append((message, "changed"))
    if row.drops_reasoning:
        spelled = [(each, "changed") for each in rules.without_reasoning([message for message, _ in spelled])]
    indexes = row.indexes
    placed = [
        PlacedMessage(message, origin, head.index, after_gap and not at, indexes, indexes[min(at, len(indexes) - 1)])
        for at, (message, origin) in enumerate(spelled)
    ]
    # What a client sends of an erased or clipped message is not kept.
    return _Spelled([*own.values()] if len(whole) == len(indexes) or not sent else None, placed)


def _shared(stored: JsonObject, sent: JsonObject | None) -> JsonObject | None:
    return stored if sent == stored and exact_form(sent) == exact_form(stored) else sent


def _respelled(stored: JsonObject, sent: JsonObject | None) -> JsonObject:
    """Empty content is left to the stored form, which has been checked for what a provider refuses."""
    return sent if sent and sent is not stored and not read_message(sent).is_empty else stored
