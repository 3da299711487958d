"""Brings a view within its budget: at most one compaction, then folding, then failure. Nothing here can loop."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from carnet.context.domain.compaction import Compacted, Plan, is_due, plan, summarize
from carnet.context.domain.fitting import cannot_fit, fitted, tightest
from carnet.context.domain.offering import Offer
from carnet.context.domain.reading import Read
from carnet.context.domain.view import View
from carnet.contracts.errors import CannotFit, Conflict


@dataclass(frozen=True, slots=True)
class Settled:
    offer: Offer
    view: View
    plan: Plan | None = None
    compacted: Compacted | None = None

    def improved(self, compacted: Compacted) -> "Settled":
        """With a model's snapshot, if that fits. The deterministic one is known to."""
        try:
            return replace(self, view=fitted(compacted.view), compacted=compacted)
        except CannotFit:
            return self


def settle(read: Read, offers: Iterable[Offer]) -> Settled:
    """The fullest offer that fits: memories give way before a request fails."""
    failures = []
    for offer in offers:
        try:
            return _settled(read, offer)
        except CannotFit as failure:
            failures.append(failure)
    raise failures[-1]


def _settled(read: Read, offer: Offer) -> Settled:
    view = offer.view
    if view.history.end < read.count:
        raise cannot_fit(view, read.unread)
    if view.terms.settings.auto_compaction and is_due(view, read.total):
        if (planned := plan(view, manual=False)) and (compacted := summarize(planned)):
            return Settled(offer, fitted(compacted.view), planned, compacted)
        if view.history.spilled:
            raise cannot_fit(tightest(view))
    return Settled(offer, fitted(view))


def by_hand(view: View, instructions: str | None) -> tuple[Plan, Compacted]:
    planned = plan(view, manual=True)
    if planned and (compacted := summarize(planned, instructions)):
        return planned, compacted
    if tightest(view).tokens > view.terms.budget.total:
        raise cannot_fit(tightest(view))
    raise Conflict(
        "No snapshot would be smaller than what it replaces: the rest is protected or already summarized. "
        "To summarize more, lower context.preserveRecentMessages or context.protectedRecentLoops.",
        code="nothing_to_compact",
    )
