"""Loads and changes the ledger of a project, or the one that the whole tenant shares."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from carnet.contracts.calls import Call
from carnet.contracts.config.limits import MIB, Limits
from carnet.contracts.errors import Forbidden
from carnet.contracts.events import Event
from carnet.contracts.journal import Span
from carnet.contracts.searchable import TENANT_WIDE, memories_stream
from carnet.contracts.streams import Recorded, Write
from carnet.memory.domain.entry import Entry
from carnet.memory.domain.filing import Desk, Hand, no_such
from carnet.memory.domain.ledger import Ledger, evolve
from carnet.runtime.aggregates import Aggregates, Changed
from carnet.runtime.journal import Journal

Decide = Callable[[Desk], Sequence[Event | Write]]

# The cache weighs a ledger by its payloads, though it keeps few of their words.
CACHE_BYTES = 256 * MIB


class Ledgers:
    def __init__(self, journal: Journal, limits: Limits) -> None:
        self.journal, self.limits = journal, limits
        self.aggregates = Aggregates(journal, Ledger, evolve, CACHE_BYTES)

    async def of(self, call: Call, project: str) -> Ledger:
        return (await self.aggregates.load(call, memories_stream(project))).state

    async def seen_from(self, call: Call, project: str) -> dict[str, Ledger]:
        """The project's ledger, and then the tenant's."""
        homes = list(dict.fromkeys([project, TENANT_WIDE]))
        loaded = await self.aggregates.load_all(call, [*map(memories_stream, homes)])
        return {home: each.state for home, each in zip(homes, loaded, strict=True)}

    async def find(self, call: Call, memory_id: str) -> tuple[str, Entry]:
        for home, ledger in (await self.seen_from(call, call.in_project)).items():
            if entry := ledger.by_id.get(memory_id):
                return home, entry
        raise no_such(memory_id)

    async def change(self, call: Call, home: str, hand: Hand, decide: Decide) -> Changed[Ledger]:
        if home == TENANT_WIDE and not (hand.person and call.actor.projects is None):
            raise Forbidden("scope: only a person whose key reaches every project may change what the tenant shares.")
        shared = await self.of(call, TENANT_WIDE)
        return await self.aggregates.change(
            call, memories_stream(home), lambda own: decide(Desk(own, hand, datetime.now(UTC), self.limits, shared))
        )

    async def events_at(self, call: Call, home: str, versions: Sequence[int]) -> dict[int, Recorded]:
        spans = [Span(stream=memories_stream(home), after=version - 1, through=version) for version in versions]
        parts = await self.journal.read(call, spans) if spans else []
        return {recorded.version: recorded for part in parts for recorded in part.events}
