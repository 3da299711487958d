"""Answers requests to show and list memories."""

import itertools
from dataclasses import dataclass
from datetime import UTC, datetime

from carnet.contracts import memories
from carnet.contracts.calls import Call
from carnet.contracts.memories import Core, Memory, MemoryChange, ProjectChange, Proposal
from carnet.contracts.model import Page
from carnet.contracts.paging import number_in, page_of, unknown_cursor
from carnet.contracts.record_events import MemoryChanged, MemoryWritten
from carnet.contracts.requests import Paged
from carnet.memory.domain import reviewing
from carnet.memory.domain.entry import Entry
from carnet.memory.domain.ledger import Ledger
from carnet.memory.domain.showing import Wanted, listed_by
from carnet.memory.records.reading import Records
from carnet.runtime.dispatch import handler


@dataclass
class Listing:
    records: Records

    @handler
    async def get(self, call: Call, request: memories.GetMemory) -> Memory:
        return (await self.records.find(call, request.id))[2]

    @handler
    async def listed(self, call: Call, request: memories.ListMemories) -> Page[Memory]:
        core = request.kind == "fact" and request.status in (None, "active") and request.as_of is None
        wanted = listed_by(request, call.actor.person, datetime.now(UTC))
        _, shown, following = await self._page(call, request, wanted, core=core)
        return Page[Memory](items=shown, next=following)

    @handler
    async def proposals(self, call: Call, request: memories.ListProposals) -> Page[Proposal]:
        def answerable(home: str, ledger: Ledger, entry: Entry) -> bool:
            return entry.status == "proposed" and not entry.suggested_to_another(call.actor.person)

        entries, shown, following = await self._page(call, request, answerable, core=True)
        ledgers, items = await self.records.ledgers.seen_from(call, call.in_project), []
        for entry, memory in zip(entries, shown, strict=True):
            current = [
                each
                for home, ledger in ledgers.items()
                for each in await self.records.show(call, home, ledger.on_subject_of(entry))
            ]
            obstacle = reviewing.unsound(entry.cited, memory.source_status)
            items.append(Proposal(memory=memory, current=current, obstacle=obstacle.detail if obstacle else None))
        return Page[Proposal](items=items, next=following)

    @handler
    async def history(self, call: Call, request: memories.ListMemoryHistory) -> Page[MemoryChange]:
        home, entry = await self.records.ledgers.find(call, request.id)
        versions, following = page_of(request, entry.changes[::-1], str)
        return Page[MemoryChange](items=[*(await self._changes(call, home, versions)).values()], next=following)

    @handler
    async def changes(self, call: Call, request: memories.ListMemoryChanges) -> Page[ProjectChange]:
        history = (await self.records.ledgers.of(call, call.in_project)).history
        end = min(number_in(request.after, len(history)), len(history))
        start = max(0, end - request.limit)
        page = reversed(history[start:end])
        entries = {version: entry for version, entry in page if not entry.suggested_to_another(call.actor.person)}
        changes = await self._changes(call, call.in_project, [*entries])
        shown = await self.records.show(call, call.in_project, [entries[version] for version in changes])
        items = [ProjectChange(**dict(c), memory=memory) for c, memory in zip(changes.values(), shown, strict=True)]
        return Page[ProjectChange](items=items, next=str(start) if start else None)

    @handler
    async def core(self, call: Call, request: memories.GetCore) -> Core:
        ledger, now = await self.records.ledgers.of(call, call.in_project), datetime.now(UTC)
        limit = self.records.ledgers.limits.core_characters
        return Core(facts=len(ledger.core(now)), characters=ledger.core_characters(now), limit=limit)

    async def _changes(self, call: Call, home: str, versions: list[int]) -> dict[int, MemoryChange]:
        found, changes = await self.records.ledgers.events_at(call, home, versions), {}
        for recorded in filter(None, map(found.get, versions)):
            if isinstance(event := recorded.event, MemoryChanged):
                changes[recorded.version] = MemoryChange(**dict(event), at=recorded.at)
            elif isinstance(event, MemoryWritten):
                changes[recorded.version] = MemoryChange(action="written", author=event.author, at=recorded.at)
        return changes

    async def _page(
        self, call: Call, paged: Paged, wanted: Wanted, *, core: bool
    ) -> tuple[list[Entry], list[Memory], str | None]:
        ledgers = list((await self.records.ledgers.seen_from(call, call.in_project)).items())
        if paged.after:
            ledgers = list(itertools.dropwhile(lambda each: paged.after not in each[1].by_id, ledgers))
            if not ledgers:
                raise unknown_cursor()
        matching = (
            (home, entry)
            for home, ledger in ledgers
            for entry in ledger.newest_first(ledger.by_id.get(paged.after or ""), core=core)
            if wanted(home, ledger, entry)
        )
        found, shown = list(itertools.islice(matching, paged.limit + 1)), []
        for home, run in itertools.groupby(found[: paged.limit], lambda each: each[0]):
            shown += await self.records.show(call, home, [entry for _, entry in run])
        return [entry for _, entry in found[: paged.limit]], shown, shown[-1].id if len(found) > paged.limit else None
