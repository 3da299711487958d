"""Which messages a request does not hold whole, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise

from carnet.context.view.domain.layout import ViewRow
from carnet.context.view.domain.view import View
from carnet.contracts.context.api.sent_requests import Reason
from carnet.contracts.context.events.requests import Omission


def omissions(view: View, lost_reasoning: Collection[int]) -> list[Omission]:
    """The oldest first."""
    indexes, history = defaultdict[Reason, list[int]](list), view.history
    indexes["dropped_by_client"] = [each.index for each in (*history.kept, *history.tail) if each.dropped]
    for row in [row for row in view.rows if not row.is_whole]:
        for reason, index in _of_row(view, row):
            indexes[reason].append(index)
    indexes["reasoning"] = sorted(lost_reasoning)
    found = [Omission(reason, *run) for reason, each in indexes.items() for run in runs(each)]
    edges = [view.session.first - 1, *(each.index for each in history.kept), history.start]
    found += [Omission("summarized", low + 1, high - 1) for low, high in pairwise(edges) if high - low > 1]
    return sorted(found, key=lambda each: each.first)


def runs(indexes: Iterable[int]) -> list[tuple[int, int]]:
    """Ascending indexes as ranges, with both ends included."""
    found: list[tuple[int, int]] = []
    for index in indexes:
        found.append((found.pop()[0] if found and found[-1][1] == index - 1 else index, index))
    return found


def _of_row(view: View, row: ViewRow) -> Iterator[tuple[Reason, int]]:
    folded = {int(handle.split("-")[1]) for handle in row.folded}
    for each in row.group.messages:
        if each.erased:
            yield "erased", each.index
        elif row.hoisted and not row.shown.messages:
            yield "replaced", each.index
        elif each.index < view.superseded and not row.shown.messages:
            yield "provider_summary", each.index
        elif each.index in folded or not row.shown.messages:
            yield "folded", each.index
