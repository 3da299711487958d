"""Erasing memories: each is marked as erased, and its words, sources and quotes are blanked."""

import itertools
from collections.abc import Collection, Iterable

from carnet.contracts.events import Event, PayloadsErased
from carnet.contracts.memories import MemoryErasure
from carnet.contracts.searchable import MemoryFiled
from carnet.contracts.streams import Recorded
from carnet.memory.domain.entry import Entry
from carnet.memory.domain.filing import Desk, filed
from carnet.memory.domain.ledger import Ledger

HIDDEN_AT_ONCE = 1000


def erase_one(memory_id: str, stream: str, desk: Desk) -> list[Event]:
    entries = _with_derived([desk.entry(memory_id)])
    return [*_hide(entries, desk), *_blank(entries, stream)]


def erase_more(session: str | None, indexes: Collection[int] | None, stream: str, desk: Desk) -> list[Event]:
    """The next step of erasing many, and no events once that is done.

    Blanking makes every replica read the stream again, so it is done once, when all are hidden.
    """
    entries = _with_derived(_resting_on(desk.ledger, session, indexes))
    showing = itertools.islice((entry for entry in entries if entry.status != "erased"), HIDDEN_AT_ONCE)
    return _hide(showing, desk) or [*_blank(entries, stream)]


def hidden_by(events: Iterable[Recorded]) -> int:
    return sum(isinstance(each.event, MemoryFiled) for each in events)


def report(memory_id: str, events: list[Recorded]) -> MemoryErasure:
    ranges = (span for each in events if isinstance(each.event, PayloadsErased) for span in each.event.versions)
    blanked, hidden = sum(last - first + 1 for first, last in ranges), hidden_by(events)
    return MemoryErasure(id=memory_id, memories=hidden, sources=max(blanked - hidden, 0))


def erasure(stream: str, versions: Iterable[int]) -> list[PayloadsErased]:
    ranges: list[tuple[int, int]] = []
    for version in sorted(versions):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == version - 1 else version
        ranges.append((first, version))
    return [PayloadsErased(stream=stream, versions=ranges)] if ranges else []


def _resting_on(ledger: Ledger, session: str | None, indexes: Collection[int] | None) -> list[Entry]:
    """All memories; those limited to a session or quoting it; or those quoting some of its messages."""
    if session is None:
        return ledger.entries
    quoting = ledger.quoting.get(session, ())
    if indexes is not None:
        return [entry for index, entry in quoting if index in indexes]
    return [*(entry for _, entry in quoting), *(entry for entry in ledger.entries if entry.session == session)]


def _with_derived(entries: Iterable[Entry]) -> list[Entry]:
    return list(dict.fromkeys(each for entry in entries for each in (entry, *entry.derived)))


def _hide(entries: Iterable[Entry], desk: Desk) -> list[Event]:
    pending = (entry for entry in entries if entry.status != "erased")
    return [event for entry in pending for event in (desk.changed(entry.id, "erased"), filed(entry, status="erased"))]


def _blank(entries: Collection[Entry], stream: str) -> list[PayloadsErased]:
    words = (entry.worded for entry in entries if entry.gist)
    return erasure(stream, [*words, *(version for entry in entries for version in entry.citations)])
