"""The order in which a view's parts give way when it is over its budget."""

from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile

from carnet.context.view.domain.cached_part import EXCERPT_BYTES
from carnet.context.view.domain.fold_steps import (
    Step,
    applied,
    collapsing,
    is_spoken,
    is_tool_work,
    omitting,
    parts_in,
    shortening,
    without_media,
    without_reasoning,
)
from carnet.context.view.domain.layout import ViewRow
from carnet.context.view.domain.view import View
from carnet.contracts.context.api.prepare import Parts
from carnet.contracts.context.events.sessions import LoopClosed
from carnet.contracts.errors import CannotFit

LEAST_KEEP = 256


def useful_keep(view: View) -> int:
    """The bytes that still say what a part was about."""
    return min(max(view.settings.budget.total // 16, 2 * LEAST_KEEP), 4096)


def free_tokens(view: View) -> int:
    """What the instructions and tools leave."""
    fixed = sum(row.shown.tokens for row in view.hoisted if _is_clients_instruction(view, row))
    return view.settings.budget.total - view.settings.frame.tokens - fixed


def fold_older(view: View, goal: int, spared: Collection[str], replaced: Collection[str] = ()) -> View:
    """Towards `goal`, by what costs an agent least. What is newest stays as it is, and so do the `spared` parts."""
    older = _older(view)
    parts = [part for part in parts_in(older) if part.handle not in spared]
    steps = [
        shortening([part for part in parts if part.handle in replaced and is_tool_work(part)], LEAST_KEEP, LEAST_KEEP),
        shortening([part for part in parts if is_tool_work(part)], useful_keep(view)),
        without_media([part for part in parts if part.resource.role == "tool"]),
    ]
    for step in steps:
        view = applied(view, step, goal)
    # What would leave no room for the next steps is cut further, or the prefix would soon change again.
    budget, work = view.settings.budget, [part for part in parts if is_tool_work(part)]
    return applied(view, shortening(work, LEAST_KEEP), goal + budget.threshold - budget.target)


def fold_row(view: View, index: int, tokens: int) -> View:
    """With the loop or message at `index` in at most so many tokens, if that can be done at all."""
    place = next(place for place, row in enumerate(view.rows) if row.group.head.index == index)
    row, most = view.rows[place], max(EXCERPT_BYTES, tokens)
    parts = parts_in([row])
    steps = [
        shortening(parts, useful_keep(view), most),
        without_media(parts),
        without_reasoning([row]),
        shortening(parts, 0, most),
        *([collapsing([row], LEAST_KEEP // 4, most)] if view.settings.context.auto_compaction else []),
    ]
    for step in steps:
        view = applied(view, step, tokens, lambda each: each.rows[place].shown.tokens)
    return view


def fold_oversized(view: View) -> View:
    """What could not fit even by itself is folded first, so that nothing else gives way to it in vain."""
    free = free_tokens(view)
    for row in _foldable(view) if view.tokens > view.settings.budget.total else ():
        if row.shown.tokens > free:
            view = fold_row(view, row.group.head.index, free // (4 if row.group.answers else 3))
    return view


def fold_to_fit(view: View, spared: Collection[str] = (), *, last_resort: bool = True) -> View:
    """Each step is taken only while the view is over its budget, and then leaves room for the next messages."""
    budget = view.settings.budget
    goal = max(budget.fallback_target, budget.total - free_tokens(view) // 6)
    folded = view
    for step in _steps(view, spared, last_resort=last_resort and view.settings.context.auto_compaction):
        if folded.tokens <= budget.total:
            break
        folded = applied(folded, step, goal)
    if folded.tokens > budget.total:
        raise cannot_fit(folded if last_resort and view.settings.context.auto_compaction else view)
    return folded


def _steps(view: View, spared: Collection[str], *, last_resort: bool) -> Iterator[Step]:
    if view.tokens <= view.settings.budget.total:
        return
    rows, older, useful = _foldable(view), _older(view), useful_keep(view)
    loose = [row for row in rows if not _is_kept_whole(row)]
    old, every = parts_in(older), parts_in(loose)
    quarter = max(free_tokens(view), 2 * useful)  # in bytes, so about a quarter of the tokens
    yield shortening([part for part in old if not is_spoken(part) and part.handle not in spared], LEAST_KEEP)
    yield without_reasoning(older)
    yield without_media(old)
    yield shortening([part for part in old if is_spoken(part)], quarter)
    yield shortening([part for part in every if not is_spoken(part) and part.handle not in spared], quarter // 2)
    yield shortening([part for part in every if not is_spoken(part)], useful)
    yield without_media([part for part in every if part.resource.role == "tool"])
    yield shortening([part for part in every if not is_spoken(part)], LEAST_KEEP // 4)
    if not last_resort:
        return
    loops = [row for row in loose if row.group.head.role in ("assistant", "tool")]
    opener = next((row for row in reversed(rows) if row.group.head.role == "user"), None)
    yield without_reasoning(rows)
    yield shortening(every, quarter)
    yield collapsing(loops, quarter)
    yield without_media(every)
    yield shortening(parts_in(rows), quarter // 2)
    yield without_media(parts_in(rows))
    yield shortening(parts_in(rows), LEAST_KEEP)
    yield collapsing(rows, LEAST_KEEP)
    yield omitting(sorted((row for row in rows[:-1] if row is not opener), key=_is_kept_whole))
    yield collapsing(rows, 1)
    yield omitting([row for row in rows if row is not opener])


def _foldable(view: View) -> list[ViewRow]:
    """With automatic compaction off, only the protected tail gives way: older history is the caller's to compact."""
    rows = [row for row in view.rows if row.shown.messages and not _is_clients_instruction(view, row)]
    if view.settings.context.auto_compaction:
        return rows
    return [row for row in rows if row.group.head.index in view.protected and not _is_kept_whole(row)]


def _older(view: View) -> Sequence[ViewRow]:
    newest = newest_rows(view)
    end = newest[0].group.head.index if newest else view.history.end
    older, loop = (row for row in _foldable(view) if row.group.head.index < end), newest_loop(view)
    return [row for row in older if row is not loop and not _is_kept_whole(row)]


def newest_loop(view: View) -> ViewRow | None:
    """Its results are the newest, even after the model has answered them."""
    return next((row for row in reversed(view.rows) if row.group.answers), None)


def newest_rows(view: View) -> Sequence[ViewRow]:
    """What the model has not seen yet: its last answer, with any results, and all that follows."""
    rows = view.rows
    last = next((at for at in range(len(rows) - 1, -1, -1) if rows[at].group.head.role == "assistant"), None)
    if last is None:
        return rows[-1:]
    return rows[last:] if rows[last].group.answers or last == len(rows) - 1 else rows[last + 1 :]


def _is_kept_whole(row: ViewRow) -> bool:
    return row.pinned or row.group.head.role == "system"


def _is_clients_instruction(view: View, row: ViewRow) -> bool:
    """A proxied client sends these with every call, and can change them, so they never leave its session stuck."""
    return (
        row.hoisted and bool(view.sent) and all(each.hoisted for each in takewhile(lambda r: r is not row, view.rows))
    )


def closed_loops(view: View) -> list[LoopClosed]:
    """A loop that is shown with placeholders stays so, even if its results come after all."""
    return [
        LoopClosed(index=group.head.index, before=group.end)
        for group in (row.group for row in view.rows[-1:])
        if group.waiting and group.end == view.history.end and group.head.index not in view.session.closed
    ]


def with_unread(parts: Parts, unread: int) -> Parts:
    return parts.model_copy(update={"messages": parts.messages + unread})


def cannot_fit(view: View, unread: int = 0) -> CannotFit:
    """Itemizes a view that is too large. `unread` is the size of the messages that follow it."""
    parts, budget = with_unread(view.parts, unread), view.settings.budget.total
    items = ", ".join(f"{name} {tokens:,}" for name, tokens in sorted(parts, key=lambda part: -part[1]) if tokens)
    largest = max(view.rows, key=lambda row: row.shown.tokens, default=None)
    if largest and largest.shown.tokens > budget // 4:
        items += f" (message {largest.group.head.index}, with any results, takes {largest.shown.tokens:,})"
    if view.settings.context.auto_compaction:
        remedy = "send fewer tools"
    else:
        remedy = "compact the session, since autoCompaction is off"
    return CannotFit(
        f"The request needs {view.tokens + unread:,} tokens and the budget is {budget:,}: {items}. "
        f"Use a larger window, shorten the largest part, or {remedy}. "
        "All messages, those sent with this call too, are stored: do not send them again.",
        budget=budget,
        needed=view.tokens + unread,
        parts=parts.model_dump(),
    )
