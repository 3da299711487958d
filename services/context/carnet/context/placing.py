"""Finds the session that a client's whole history continues, and stores what is new. Where they differ, it forks."""

import asyncio
from dataclasses import dataclass

from carnet.context.domain.additions import End
from carnet.context.domain.lineage import Lineage, gist
from carnet.context.domain.placement import Placed, extension, known_length, placed_at
from carnet.context.domain.trails import Trail
from carnet.context.store import Store
from carnet.context.trails import Trails
from carnet.contracts.calls import Call, new_id
from carnet.contracts.context_events import MessageAppended
from carnet.contracts.proxy import Conversation
from carnet.contracts.sessions import Format


@dataclass
class Placing:
    """Its methods raise VersionConflict when another call wrote first."""

    store: Store
    trails: Trails

    async def place(self, call: Call, sent: Conversation, lineage: Lineage, *, fork: bool = False) -> Placed:
        whole = len(lineage.body)
        # Nearly always the last answer is known, so nothing before it needs to be looked up.
        start = max(0, lineage.answered_by(whole) - 2)
        trails = dict(enumerate(await self.trails.of(call, lineage.digests[start:]), start))
        if not fork and (placed := await self._continued(call, sent.format, lineage, trails)):
            return placed
        trails |= enumerate(await self.trails.of(call, lineage.digests[:start]))
        if start and not fork and (placed := await self._continued(call, sent.format, lineage, trails)):
            return placed
        name = sent.session or f"chat-{new_id()[:12]}"
        end = await self.store.end_of(call, name)
        held = await self._held(call, end, sent) if end.format and not fork else 0
        if end.format and not held:
            end = await self.store.end_of(call, f"{name[:110]}.fork-{new_id()[:8]}")
        return await self._extend(call, end, sent.format, lineage, trails, held - len(lineage.leading), lineage.system)

    async def _continued(self, call: Call, form: Format, lineage: Lineage, trails: dict[int, Trail]) -> Placed | None:
        known = known_length(trails)
        marks = trails[known - 1].holders if known else []
        for mark in sorted(marks, key=lambda mark: mark.system != lineage.system):
            # Under another system prompt, only an answer in common shows that it is the same chat.
            if mark.system != lineage.system and not lineage.answered_by(known):
                break
            end = await self.store.end_of(call, mark.session)
            # A retry, or a call for another answer, finds one message more: the answer.
            fitting = (mark.count, mark.count + 1) if known == len(lineage.body) else (mark.count,)
            if end.format == form and end.first < mark.count and end.count in fitting:
                if known == len(lineage.body):
                    return placed_at(mark, lineage)
                return await self._extend(call, end, form, lineage, trails, known, mark.system or lineage.system)
        return None

    async def _held(self, call: Call, end: End, sent: Conversation) -> int:
        """How many messages a named session has, if the history starts with them. They may have come another way."""
        count, matched = end.count - end.first, False
        if end.format != sent.format or count > len(sent.messages):
            return 0
        async for page in self.store.journal.scan(call, end.streams.messages, end.first, end.count):
            for each in page:
                if isinstance(each.event, MessageAppended):
                    if gist(each.event.message) != gist(sent.messages[each.version - 1 - end.first]):
                        return 0
                    matched = True
        return count if matched else 0

    async def _extend(
        self, call: Call, end: End, form: Format, lineage: Lineage, trails: dict[int, Trail], start: int, system: str
    ) -> Placed:
        await asyncio.to_thread(self.store.check, lineage.since(start), form, len(lineage.leading) + start)
        addition, placed = extension(end, form, lineage, trails, start, system)
        if addition.messages:
            await self.store.write(call, end, form, addition)
        return placed
