"""A message as a replica holds it between calls: read once, counted once, and with no more than a window can show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from carnet.context.budget.domain.token_counts import estimate
from carnet.context.sessions.domain.parsed_message import parse_message
from carnet.context.sessions.domain.resources import with_texts
from carnet.context.sessions.domain.session import Session
from carnet.context.view.domain.cached_part import CachedPart, Shortener, clipped_parts, parts_of
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.sessions import MessageAppended, Speaker
from carnet.contracts.event_records import RecordedEvent
from carnet.messages import CODECS, DEFAULT_FORMAT, message_tokens, text_message
from carnet.messages.codec import ERASED
from carnet.messages.rules import NO_TRAITS, Traits, rules_of

OVERHEAD_BYTES = 1500
BYTES_PER_TOKEN = 3


@dataclass(frozen=True, slots=True)
class CachedResult:
    call_id: str
    handle: str


@dataclass(frozen=True, slots=True)
class Rendered:
    messages: tuple[JsonObject, ...]
    tokens: int


@dataclass(frozen=True, slots=True, eq=False)
class CachedMessage:
    index: int
    role: Speaker
    message: JsonObject
    tokens: int
    """Of the message as it was sent, by the built-in estimate."""
    total: int | None
    """The session's running total; None if the payload is damaged."""
    memory: int = OVERHEAD_BYTES
    calls: tuple[str, ...] = ()
    results: tuple[CachedResult, ...] = ()
    is_answer_item: bool = False
    traits: Traits = NO_TRAITS
    parts: tuple[CachedPart, ...] = ()
    holder: str = ""
    """The session that its folds name."""
    clipped: bool = False
    """It no longer holds all of some part."""
    erased: bool = False
    dropped: bool = False
    """The client has taken it out of its history, so it is not shown."""
    dropped_before: int = 0
    """How many such messages stand just before it."""
    recall: Sequence[JsonObject] | None = None
    """As in `MessageAppended`."""
    shown: dict[object, Rendered] = field(default_factory=dict)
    """The latest renderings of the loop that starts here, so that none is counted on every call."""

    @property
    def whole(self) -> bool:
        return not self.erased and not self.clipped

    @property
    def has_media(self) -> bool:
        return any(part.resource.media for part in self.parts)

    @property
    def is_instruction(self) -> bool:
        """A system message that means the same wherever it stands."""
        return self.role == "system" and not (self.traits.is_directive or self.traits.is_turn_scoped)

    def folded(self, keeps: Mapping[str, int], shortener: Shortener) -> JsonObject:
        """The message with the parts that `keeps` names cut to that many bytes."""
        texts = {
            part.resource.slot: shortener.shown(part, self.holder, keeps[part.handle])
            for part in self.parts
            if part.handle in keeps and part.shrinks_at(keeps[part.handle])
        }
        return with_texts(self.message, texts) if texts else self.message


def cached_message(recorded: RecordedEvent, session: Session, holder: str) -> CachedMessage:
    index, event = recorded.version - 1, recorded.event
    if index in session.erased or not isinstance(event, MessageAppended):
        return _stand_in(index, session)
    cached = _cached(index, event.message, event.tokens, event.total, recorded.size, session, holder)
    return cached if event.recall is None else replace(cached, recall=event.recall)


def with_client_text(cached: CachedMessage, message: JsonObject, session: Session) -> CachedMessage:
    """For one call only, so its size in memory is of no concern."""
    reworded = _cached(
        cached.index, message, message_tokens(message, estimate), cached.total, 0, session, cached.holder
    )
    return replace(reworded, recall=cached.recall)


def within(cached: CachedMessage, tokens: int) -> CachedMessage:
    """Clipped, if it has more than so many tokens. Never a system message: it may be a proxied call's instructions."""
    if cached.tokens <= tokens or cached.role == "system":
        return cached
    message, parts = clipped_parts(cached.message, cached.parts, cached.holder, tokens * BYTES_PER_TOKEN)
    if message is cached.message:
        return cached
    clipped = [(part, part.clip) for part in parts if part.clip]
    rest = max(cached.memory - sum(2 * part.size for part, _ in clipped), OVERHEAD_BYTES)
    memory = rest + sum(2 * part.held + clip.memory for part, clip in clipped)
    return replace(cached, message=message, parts=parts, clipped=True, memory=memory)


def _cached(
    index: int, message: JsonObject, tokens: int, total: int | None, size: int, session: Session, holder: str
) -> CachedMessage:
    entry, parts = parse_message(index, message), parts_of(index, message)
    calls = tuple(call.id for call in entry.calls)
    results = tuple(CachedResult(result.call_id, result.resource) for result in entry.results)
    memory = OVERHEAD_BYTES * (1 + len(calls) + len(results)) + OVERHEAD_BYTES // 4 * len(parts) + 2 * size
    is_item, traits = _is_answer_item(entry.role, session), rules_of(session.format).traits(message)
    return CachedMessage(
        index, entry.role, message, tokens, total, memory, calls, results, is_item, traits, parts, holder
    )


def _stand_in(index: int, session: Session) -> CachedMessage:
    erased = session.erased.get(index)
    role = erased.role if erased else "tool"  # the one role that can neither open a turn nor end a loop
    message = text_message("user" if role == "tool" else role, ERASED)
    total, is_item = erased.total if erased else None, _is_answer_item(role, session)
    return CachedMessage(index, role, message, 0, total, is_answer_item=is_item, erased=True)


def _is_answer_item(role: Speaker, session: Session) -> bool:
    """By the session's format, since a plain message between the items of one answer has no mark of its own."""
    return role == "assistant" and CODECS[session.format or DEFAULT_FORMAT].answers_in_items
