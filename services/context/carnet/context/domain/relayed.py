"""How a proxied call departs from a plain `prepare`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from carnet.context.domain.reading import Read
from carnet.context.domain.session import Session
from carnet.context.domain.view import Terms
from carnet.contracts.model import JsonObject


class Outrun(Exception):
    """The session has gone on past the history that is to be prepared."""


@dataclass(frozen=True, slots=True)
class Relayed:
    end: int
    """The session's count at the end of the client's history. An earlier answer to it may follow."""
    sent: Sequence[JsonObject]
    most_tokens: int | None
    calibrated: bool = True

    def terms(self, terms: Terms, profile: str | None, session: Session) -> Terms:
        percent = session.calibrations.get(profile or "", 100) if self.calibrated else 100
        total = terms.budget.total * 100 // percent
        return replace(terms, budget=terms.budget.within(min(total, self.most_tokens or total)))

    def cut(self, read: Read) -> Read:
        history = read.view.history
        if read.count > self.end + 1 or history.start > self.end:
            raise Outrun
        if history.end <= self.end:
            return read
        view = replace(read.view, history=replace(history, tail=history.tail[:-1]))
        return replace(read, view=view, count=self.end, total=read.total - history.tail[-1].tokens)
