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

    def reusable(self, basis: object, messages: Sequence[CachedMessage]) -> list[ViewRow]:
        """Never the row with the last message in common, since what follows now may belong in it."""
        if (made := self._made).basis != basis:
            return []
        common = next(compress(count(), map(is_not, made.messages, messages)), min(len(made.messages), len(messages)))
        return list(made.rows[: bisect_left(made.rows, common, key=attrgetter("end"))])

    def keep(self, basis: object, messages: Sequence[CachedMessage], rows: Sequence[ViewRow]) -> None:
        self._made = _Made(basis, messages, rows)
