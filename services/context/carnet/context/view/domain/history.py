"""The part of a session that a request is made from: the active snapshot, what it keeps, and what follows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from carnet.context.view.domain.cached_message import CachedMessage
from carnet.context.view.domain.row_cache import RowCache
from carnet.contracts.context.events.sessions import SnapshotWritten


@dataclass(frozen=True, slots=True)
class History:
    start: int
    """The index of the first message that is not summarized."""
    summary: SnapshotWritten | None = None
    kept: tuple[CachedMessage, ...] = ()
    """Messages before `start` that stay in view."""
    tail: tuple[CachedMessage, ...] = ()
    spilled: int = 0
    """Tokens that have gone into the summary's state since its text was written. If any, it must be written again."""
    rows: RowCache = field(default_factory=RowCache, compare=False, repr=False)

    @property
    def end(self) -> int:
        return self.start + len(self.tail)

    @property
    def memory(self) -> int:
        # The state holds more than the text shows, and holds it as Python objects.
        summary = 16 * len(self.summary.text) if self.summary else 0
        return 1024 + summary + sum([cached.memory for cached in (*self.kept, *self.tail)])

    def extended(self, messages: Sequence[CachedMessage]) -> "History":
        return replace(self, tail=(*self.tail, *messages))
