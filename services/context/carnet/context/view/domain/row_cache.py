"""The rows of a history's last view. A row depends only on those before it, so the next view makes only new ones."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import attrgetter, is_not
from typing import NamedTuple

from carnet.context.view.domain.cached_message import CachedMessage
from carnet.context.view.domain.layout import ViewRow


class _Made(NamedTuple):
    basis: object = None
    messages: Sequence[CachedMessage] = ()
    rows: Sequence[ViewRow] = ()


@dataclass(slots=True)
class RowCache:
    """Calls and threads share it. `basis` is all that shapes the rows besides the messages."""

    _made: _Made = field(default_factory=_Made)
    _shared: "RowCache | None" = None
    shared_end: int = 0
    """The index of the first message that is this call's alone."""

    def for_one_call(self, shared_end: int) -> "RowCache":
        """It passes on only the rows of earlier messages. Later calls cannot reuse the rest, and no bound counts it."""
        return RowCache(self._made, self, shared_end)

    def reusable(self, basis: object, messages: Sequence[CachedMessage]) -> list[ViewRow]:
        """Never the row with the last message in common, since what follows now may belong in it."""
        if (made := self._made).basis != basis:
            return []
        common = next(compress(count(), map(is_not, made.messages, messages)), min(len(made.messages), len(messages)))
        return list(made.rows[: bisect_left(made.rows, common, key=attrgetter("end"))])

    def keep(self, basis: object, messages: Sequence[CachedMessage], rows: Sequence[ViewRow]) -> None:
        self._made = _Made(basis, messages, rows)
        if self._shared is None:
            return
        if (shared := bisect_left(messages, self.shared_end, key=attrgetter("index"))) < len(messages):
            rows = rows[: bisect_left(rows, shared, key=attrgetter("end"))]  # the last may have taken in new results
            messages = messages[: rows[-1].end if rows else 0]
        self._shared.keep(basis, messages, rows)
