"""Erases a memory, all that the service holds of a project, or what rests on a session."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial

from carnet.contracts.calls import Call
from carnet.contracts.erasure import ErasedCounts, EraseMemories
from carnet.contracts.events import PayloadsErased
from carnet.contracts.journal import Span
from carnet.contracts.memories import EraseMemory, MemoryErasure
from carnet.contracts.searchable import memories_stream, messages_stream
from carnet.contracts.streams import Recorded
from carnet.memory.domain import erasing
from carnet.memory.domain.filing import Hand
from carnet.memory.domain.standing import decisions_stream, persona_stream, rules_stream
from carnet.memory.learning.batches import Batches
from carnet.memory.records.ledgers import Ledgers
from carnet.memory.workspace import Files
from carnet.runtime.dispatch import handler
from carnet.runtime.journal import Journal


@dataclass
class Erasing:
    journal: Journal
    ledgers: Ledgers
    files: Files
    batches: Batches

    @handler
    async def one(self, call: Call, request: EraseMemory) -> MemoryErasure:
        home, _ = await self.ledgers.find(call, request.id)
        decide = partial(erasing.erase_one, request.id, memories_stream(home))
        changed = await self.ledgers.change(call, home, Hand.of(call.actor), decide)
        await self.batches.forget_erased(call)
        return erasing.report(request.id, changed.events)

    @handler
    async def many(self, call: Call, request: EraseMemories) -> ErasedCounts:
        indexes = None if request.indexes is None else set(request.indexes)
        memories = await self._memories(call, request.session, indexes)
        if request.session:
            return ErasedCounts(memories=memories)
        files = await self.files.erase_all(call, call.in_project)
        blanked = await self.journal.blank(call, [rules_stream(call), persona_stream(call), decisions_stream(call)])
        return ErasedCounts(memories=memories, files=files, texts=sum(blanked.values()))

    async def follow(self, tenant: str, events: list[Recorded]) -> None:
        """Erase what was derived from erased text, also while that was being erased."""
        for stream in {each.event.stream for each in events if isinstance(each.event, PayloadsErased)}:
            match stream.split("/"):
                case ["messages", project, session]:
                    call = Call.by_service("memory", tenant, project)
                    quoting = (await self.ledgers.of(call, project)).quoting.get(session, ())
                    await self.quoting_erased(call, session, {index for index, _ in quoting})
                case ["memories", project]:
                    await self.batches.forget_erased(Call.by_service("memory", tenant, project))

    async def quoting_erased(self, call: Call, session: str, indexes: Iterable[int]) -> None:
        """Erase what quotes any of these messages that has been erased."""
        stream = messages_stream(call.in_project, session)
        spans = {index: Span(stream=stream, after=index, through=index + 1) for index in indexes}
        parts = await self.journal.read(call, [*spans.values()]) if spans else []
        if gone := {index for index, part in zip(spans, parts, strict=True) if not any(e.event for e in part.events)}:
            await self._memories(call, session, gone)

    async def _memories(self, call: Call, session: str | None, indexes: Collection[int] | None) -> int:
        """If it is cut short, call it again."""
        call, hand, count = call.unkeyed(), Hand.of(call.actor), 0
        step = partial(erasing.erase_more, session, indexes, memories_stream(call.in_project))
        while events := (await self.ledgers.change(call, call.in_project, hand, step)).events:
            count += erasing.hidden_by(events)
        await self.batches.forget_erased(call)
        return count
