"""How a proxied call departs from a plain `prepare`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from carnet.context.sessions.domain.session import Session
from carnet.context.view.domain.cached_message import CachedMessage, with_client_text
from carnet.context.view.domain.loaded_view import LoadedView
from carnet.context.view.domain.row_cache import RowCache
from carnet.context.view.domain.view import View, ViewSettings
from carnet.contracts.base import JsonObject
from carnet.messages.tokens import is_slow_to_count


class SessionMovedOn(Exception):
    """The session has gone on past the history that is to be prepared."""


@dataclass(frozen=True, slots=True)
class AsSent:
    """How the client writes the session's messages in this call. The provider gets them so, and nothing is stored."""

    messages: Mapping[int, JsonObject]
    reworded: frozenset[int]
    dropped: frozenset[int]
    question: int | None
    """The index of the newest user's message, which reaches the model even if it is erased."""
    leading: Sequence[JsonObject] | None
    """The system messages that it opens with, if they are not the session's."""

    @property
    def is_slow(self) -> bool:
        """To apply, since what is reworded is counted."""
        return is_slow_to_count([self.messages[index] for index in self.reworded])

    def applied(self, messages: Sequence[CachedMessage], session: Session) -> tuple[CachedMessage, ...]:
        if not (self.dropped or self.reworded or self.question in session.erased):
            return tuple(messages)
        shown, head, in_answer, gap = list(messages), 0, False, 0
        for position, cached in enumerate(messages):
            if cached.index in self.dropped and cached.index not in session.pins:
                shown[position] = replace(cached, erased=True, dropped=True)
                gap += 1
                continue
            head = head if cached.role == "tool" or (in_answer and cached.is_answer_item) else position
            in_answer = cached.is_answer_item
            if cached.erased and cached.index == self.question:
                shown[position] = replace(cached, message=self.messages[cached.index], shown={})
            elif cached.index in self.reworded and not cached.erased:
                shown[position] = with_client_text(cached, self.messages[cached.index], session)
                shown[head] = replace(shown[head], shown={})  # it keeps the rendering of its whole loop
            if gap:
                shown[position] = replace(shown[position], dropped_before=gap)
            gap = 0
        return tuple(shown)


@dataclass(frozen=True, slots=True, repr=False)
class Addition:
    """What the proxy puts into a request once it is fitted."""

    tool: JsonObject | None = None
    messages: Sequence[JsonObject] = ()
    tokens: int = 0


@dataclass(frozen=True, slots=True)
class ProxyOverrides:
    end: int
    """The session's count at the end of the client's history. An earlier answer to it may follow."""
    sent: AsSent
    most_tokens: int | None
    calibration_key: str | None
    """None to leave the budget as the estimate has it."""
    reserved: int = 0
    """Tokens for the tool that `addition` may bring."""
    addition: Callable[[View], Awaitable[Addition]] | None = None

    def applied(self, terms: ViewSettings, session: Session) -> ViewSettings:
        percent = session.calibrations.get(self.calibration_key, 100) if self.calibration_key else 100
        total = terms.budget.total * 100 // percent
        return replace(terms, budget=terms.budget.within(max(min(total, self.most_tokens or total) - self.reserved, 1)))

    def cut(self, read: LoadedView) -> LoadedView:
        history, session = read.view.history, read.view.session
        later = history.tail[max(self.end - history.start, 0) :]
        one_answer = history.end == read.count and all(cached.role == "assistant" for cached in later)
        if history.start > self.end or (read.count > self.end + 1 and not one_answer):
            raise SessionMovedOn
        if later:
            read = replace(read, count=self.end, total=read.total - sum(cached.tokens for cached in later))
            history = replace(history, tail=history.tail[: -len(later)])
        kept, tail = self.sent.applied(history.kept, session), self.sent.applied(history.tail, session)
        if self.sent.question in session.erased:  # its text is for this call alone
            history = replace(history, rows=RowCache())
        view = replace(read.view, history=replace(history, kept=kept, tail=tail), sent=self.sent.messages)
        return replace(read, view=view)
