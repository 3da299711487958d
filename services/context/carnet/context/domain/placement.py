"""What a client's history adds to the session that it is placed in."""

from collections.abc import Mapping
from dataclasses import dataclass

from carnet.context.domain.additions import Addition, End
from carnet.context.domain.lineage import Lineage
from carnet.context.domain.placeholders import placeholder
from carnet.context.domain.session import erased_from
from carnet.context.domain.trails import Trail, marking
from carnet.contracts.proxy import HistoryReached, Place
from carnet.contracts.sessions import Format


@dataclass(frozen=True, slots=True)
class Placed:
    place: Place
    same_system: bool
    """False when the session opens with other system messages than the history does now."""


def placed_at(mark: HistoryReached, lineage: Lineage) -> Placed:
    place = Place(session=mark.session, count=mark.count, digest=lineage.digests[-1], system=mark.system)
    return Placed(place, mark.system == lineage.system)


def known_length(trails: Mapping[int, Trail]) -> int:
    """Of the longest start of the body that some session has held."""
    return max((at + 1 for at, trail in trails.items() if trail.marks), default=0)


def extension(
    end: End, form: Format, lineage: Lineage, trails: Mapping[int, Trail], start: int, system: str
) -> tuple[Addition, Placed]:
    """The messages from `start` on, each with its mark. One that was erased before is stored as erased."""
    copied = gone = 0
    if end.format is None:  # a new session, which may repeat what another holds or has lost
        copied = lineage.answered_by(known_length(trails))
        gone = max((at + 1 for at, trail in trails.items() if trail.erased in ("history", "session")), default=0)
    addition, opening, last = Addition(), lineage.opening(), len(lineage.body) - 1
    mark = HistoryReached(session=end.streams.name, count=end.count, system=system)
    for at, message in enumerate(lineage.since(start), start):
        mark = mark.model_copy(update={"count": mark.count + 1, "erased": None})
        if at < 0:
            addition.add(message)
            continue
        if at < gone or trails[at].erased == "message":
            erased = erased_from(mark.count - 1, message)
            how = "message" if trails[at].erased == "message" else "opening" if at < opening else "history"
            message, mark = placeholder(erased, form), mark.model_copy(update={"erased": how})
            addition.control.append(erased)
        # The version of the last one makes two calls that bring the same history store it once.
        digest, expected = lineage.digests[at], trails[at].version if at == last else None
        addition.others.append(marking(end.streams.project, digest, mark, expected))
        addition.add(message, history=digest, copied=at < copied or mark.erased is not None)
    return addition, placed_at(mark, lineage)
