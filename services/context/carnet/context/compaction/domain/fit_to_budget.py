"""Brings a view within its budget and its provider's limits: at most one compaction, then folding."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from carnet.context.compaction.domain.planner import Compacted, CompactionPlan, is_due, plan, summarize
from carnet.context.compaction.domain.working_set import (
    LEAST_EXCERPT_SHARE,
    MOST_EXCERPT_SHARE,
    WorkingSet,
    aim,
    working_set,
)
from carnet.context.recall.domain.memory_injection import Injection
from carnet.context.view.domain.fold_to_fit import (
    cannot_fit,
    fold_older,
    fold_oversized,
    fold_row,
    fold_to_fit,
    free_tokens,
)
from carnet.context.view.domain.loaded_view import LoadedView
from carnet.context.view.domain.media_limits import within_media_limits
from carnet.context.view.domain.view import View
from carnet.contracts.errors import CannotFit, Conflict


@dataclass(frozen=True, slots=True)
class FittedView:
    injection: Injection
    view: View
    plan: CompactionPlan | None = None
    compacted: Compacted | None = None

    def improved(self, compacted: Compacted) -> "FittedView":
        """With a model's snapshot, if that fits. The deterministic one is known to."""
        try:
            spared = self.plan.working.handles if self.plan else ()
            view = fold_to_fit(compacted.view.folding(self.view.new_keeps), spared)
        except CannotFit:
            return self
        return replace(self, view=view, compacted=compacted)


def fit_to_budget(loaded: LoadedView, injections: Iterable[Injection]) -> FittedView:
    """The fullest injection of memories that fits: memories give way before the newest words of the user do."""
    for injection in injections:
        with suppress(CannotFit):
            return _fit_one(loaded, injection, last_resort=False)
    return _fit_one(loaded, injection, last_resort=True)


def may_shorten(view: View) -> bool:
    """If not, fitting a view without media only counts it."""
    return bool(view.history.spilled) or view.tokens > min(view.settings.budget.threshold, view.settings.budget.total)


def _fit_one(loaded: LoadedView, injection: Injection, *, last_resort: bool) -> FittedView:
    view, budget = injection.view, injection.view.settings.budget
    if view.history.end < loaded.count or free_tokens(view) <= 0:
        raise cannot_fit(view, loaded.unread)
    view, working = within_media_limits(fold_oversized(view)), None
    if view.tokens + view.history.spilled > budget.total:
        view = _with_room_for_newest(view, working := working_set(view))
    if view.settings.context.auto_compaction and is_due(view, loaded.total):
        if (planned := plan(view, manual=False, working=working)) and (compacted := summarize(planned)):
            fitted = fold_to_fit(compacted.view, planned.working.handles, last_resort=last_resort)
            return FittedView(injection, fitted, planned, compacted)
        if view.history.spilled:
            raise cannot_fit(view)
    if working and view.tokens > budget.total:
        lean = fold_older(view, aim(view), working.handles, working.replaced)
        view = fold_to_fit(lean, working.handles, last_resort=last_resort)
    return FittedView(injection, view)


def _with_room_for_newest(view: View, working: WorkingSet) -> View:
    """If it cannot be whole whatever else gives way, it takes the room that is left, and so the prefix holds."""
    if working.too_large is None:
        return view
    budget, row = view.settings.budget.total, working.too_large
    left = budget - view.tokens - view.history.spilled + row.shown.tokens
    return fold_row(
        view, row.group.head.index, min(max(left // 3, budget // LEAST_EXCERPT_SHARE), budget // MOST_EXCERPT_SHARE)
    )


def manual_compaction(view: View, instructions: str | None) -> tuple[CompactionPlan, Compacted]:
    planned = plan(view, manual=True)
    if planned and (compacted := summarize(planned, instructions)):
        return planned, compacted
    if free_tokens(view) <= 0:
        raise cannot_fit(view)
    raise Conflict(
        "No snapshot would be smaller than what it replaces: the rest is protected or already summarized. "
        "To summarize more, lower context.preserveRecentMessages or context.protectedRecentLoops.",
        code="nothing_to_compact",
    )
