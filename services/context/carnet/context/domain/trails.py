"""A trail lists the sessions that have held one history."""

from dataclasses import dataclass

from carnet.contracts.proxy import Erasure, HistoryReached
from carnet.contracts.streams import Write


@dataclass(frozen=True, slots=True)
class Trail:
    version: int
    marks: list[HistoryReached]
    """The newest first."""

    @property
    def holders(self) -> list[HistoryReached]:
        """The sessions that a history could go on in."""
        newest = {mark.session: mark for mark in reversed(self.marks)}
        return [
            mark for mark in self.marks if newest[mark.session] is mark and mark.erased not in ("session", "opening")
        ]

    @property
    def erased(self) -> Erasure | None:
        return self.marks[0].erased if self.marks else None


def trail_stream(project: str, digest: str) -> str:
    return f"history/{project}/{digest}"


def marking(project: str, digest: str, mark: HistoryReached, expected: int | None = None) -> Write:
    return Write(trail_stream(project, digest), expected, [mark])
