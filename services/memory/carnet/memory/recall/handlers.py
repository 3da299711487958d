"""Chooses a turn's memories, and checks those that a session was given."""

import asyncio
from collections.abc import Awaitable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from carnet.contracts.calls import Call
from carnet.contracts.degraded import Degraded
from carnet.contracts.errors import CarnetError
from carnet.contracts.memory.api.memories import Memory
from carnet.contracts.memory.api.search import Hit, Search
from carnet.contracts.memory.events.index_inputs import memories_stream, messages_stream
from carnet.contracts.memory.internal.recall import (
    CheckedMemory,
    MemoryReference,
    MemoryText,
    RecalledMemories,
    RecalledMemory,
    RecallMemories,
)
from carnet.contracts.memory_index.api import Kind
from carnet.memory.memories.domain.digests import digest
from carnet.memory.memories.domain.memory_set import MemorySet
from carnet.memory.memories.domain.memory_state import MemoryState
from carnet.memory.memories.reader import MemoryReader
from carnet.memory.recall.domain import selection
from carnet.memory.recall.domain.queries import queries_of
from carnet.memory.recall.excerpt_finder import ExcerptFinder
from carnet.memory.search.domain.filters import as_agent
from carnet.memory.search.finder import Finder
from carnet.memory.search.text_cache import Place
from carnet.retrieval.analyzer import terms
from carnet.retrieval.documents import Document
from carnet.runtime.processes.large_input import in_thread_if_large
from carnet.runtime.service.dispatch import handler

BACKGROUND_SECONDS = 3.0
"""For notes and messages, fallback scan included. A turn's facts go out without them after that."""
WITHHELD_PATH = "(withheld)"

_NO_BACKGROUND = Degraded(
    code="background_unavailable", detail="The search failed, so this turn has its facts but no notes or messages."
)


@dataclass
class RecallHandlers:
    reader: MemoryReader
    finder: Finder
    excerpts: ExcerptFinder

    @handler
    async def choose(self, call: Call, request: RecallMemories) -> RecalledMemories:
        given, quotes = await self.check(call, request.given), await self.excerpts.read(call, request.excerpts)
        call = call.model_copy(update={"actor": as_agent(call.actor)})
        if not (call.end_user and request.excerpt_tokens):
            return (await self._choose(call, request)).model_copy(update={"given": given, "quotes": quotes})
        whole_messages_left_out = request.model_copy(update={"give": tuple({*request.give} - {"messages"})})
        chosen, said = await asyncio.gather(
            self._choose(call, whole_messages_left_out), _or_degraded(self.excerpts.find(call, request))
        )
        return said.model_copy(
            update={
                "memories": chosen.memories,
                "other_facts": chosen.other_facts,
                "degraded": (*dict.fromkeys((*chosen.degraded, *said.degraded)),),
                "given": given,
                "quotes": quotes,
            }
        )

    async def _choose(self, call: Call, request: RecallMemories) -> RecalledMemories:
        core, origins, has_own_notes = await self._core(call)
        settled = selection.in_force(core, [*dict.fromkeys((request.conversation, request.session))])
        holding = [*filter(selection.may_give, settled.values())]
        facts = []
        if holding and "facts" in request.give:
            asked = await in_thread_if_large(request.task, partial(terms, request.task))
            facts = selection.by_subject(holding, set(asked))[: request.limit]
        chosen = RecalledMemories(
            memories=await self._given(call, facts, origins), other_facts=len(holding) - len(facts)
        )
        # Most turns of most projects have no note to be given, and then they pay for no search.
        vouched = "person_notes" in request.give and await self._any_vouched(call)
        kinds: list[Kind] = ["note"] if vouched or has_own_notes or "agent_notes" in request.give else []
        kinds += ["message"] if "messages" in request.give else []
        if not (kinds and len(facts) < request.limit):
            return chosen
        more = await _or_degraded(self._background(call, request, kinds, settled))
        memories = (*chosen.memories, *more.memories)[: request.limit]
        return chosen.model_copy(update={"memories": memories, "degraded": more.degraded})

    async def check(
        self, call: Call, given: Sequence[MemoryReference], *, with_removed: bool = False
    ) -> dict[str, CheckedMemory]:
        found = {each.id: CheckedMemory(validity="removed") for each in given}
        if ids := [each.id for each in given if each.kind != "message"]:
            found |= await self._checked_memories(call, ids, with_removed)
        if messages := [each for each in given if each.kind == "message"]:
            viewer = await self.reader.repository.viewer(call, call.in_project)
            places = {each: _place_of(call, each.id) for each in messages}
            texts = await self.finder.texts.current(call, places.values())
            for reference, text in ((each, texts[place]) for each, place in places.items() if place in texts):
                if viewer.may_read(text.document.scope) and (said := await text.passage(reference.passage)):
                    found[reference.id] = CheckedMemory(validity="holds", wording=_spoken(said.document))
        return found

    async def _checked_memories(self, call: Call, ids: Sequence[str], with_removed: bool) -> dict[str, CheckedMemory]:
        states = await self.reader.repository.cached(call, lambda memories: memories.get_many(ids))
        memories, origins = await self._shown(call, states)
        memories = [each for each in memories if each.text and (with_removed or selection.validity(each) != "removed")]
        found = {}
        for memory, given in zip(memories, await self._given(call, memories, origins), strict=True):
            now = selection.validity(memory)
            successor = await self._successor(call, memory) if now == "replaced" else None
            found[memory.id] = CheckedMemory(validity=now, wording=given.wording, successor=successor)
        return found

    async def _core(self, call: Call) -> tuple[list[Memory], dict[str, Place], bool]:
        """The facts, where their words are, and whether the call's end user has any note."""
        repository, now = self.reader.repository, datetime.now(UTC)

        # `_choose` asks next whether a note is vouched for, and so that is loaded in the same round trip.
        def shared(memories: MemorySet) -> list[MemoryState]:
            memories.has("vouched")
            return memories.core(now)

        # These are not cached with the project's, whose size would then follow the number of users.
        def own(memories: MemorySet) -> tuple[list[MemoryState], bool]:
            return memories.core(now, call.end_user), memories.has("notes", user=call.end_user)

        facts, has_notes = await repository.query(call, call.in_project, own) if call.end_user else ([], False)
        return *await self._shown(call, [*await repository.cached(call, shared), *facts]), has_notes

    async def _any_vouched(self, call: Call) -> bool:
        return any(await self.reader.repository.cached(call, lambda memories: [memories.has("vouched")]))

    async def _shown(self, call: Call, states: Sequence[MemoryState]) -> tuple[list[Memory], dict[str, Place]]:
        """The memories, and by id where the words of each fact are."""
        origins: dict[str, Place] = {s.id: (memories_stream(s.home), s.worded) for s in states if s.kind == "fact"}
        return await self.reader.show(call, states, quotes=False), origins

    async def _given(
        self, call: Call, memories: Sequence[Memory], origins: Mapping[str, Place]
    ) -> tuple[RecalledMemory, ...]:
        """As `selection.recalled` has them, but naming no file that policy withholds."""
        given = []
        for memory, shown in zip(memories, await self.reader.for_reply(call, memories), strict=True):
            recalled, hidden = (
                selection.recalled(memory),
                {"path": WITHHELD_PATH} if memory.source != shown.source else {},
            )
            wording = recalled.wording.model_copy(update={"origin": origins.get(memory.id), **hidden})
            given.append(RecalledMemory(reference=recalled.reference, wording=wording))
        return tuple(given)

    async def _background(
        self, call: Call, request: RecallMemories, kinds: list[Kind], settled: Collection[str]
    ) -> RecalledMemories:
        """What answers the turn's question comes first, and then what is about the text that was pasted with it."""
        queries = await in_thread_if_large(request.task, partial(queries_of, request.task))
        searches = (Search(query=query, kinds=tuple(kinds), session=request.session, limit=100) for query in queries)
        results = await asyncio.gather(*(self.finder.find(call, each, for_turn=True) for each in searches))
        own, give = request.own_sessions, request.give
        fitting = {
            hit.id: (hit, document)
            for result in results
            for hit, document in result.pairs
            if hit.session not in own and selection.is_background(hit, give, settled)
        }
        return RecalledMemories(
            memories=tuple([await self._recalled(call, *each) for each in [*fitting.values()][: request.limit]]),
            degraded=(*dict.fromkeys(each for result in results for each in result.degraded),),
        )

    async def _recalled(self, call: Call, hit: Hit, document: Document) -> RecalledMemory:
        if hit.memory:
            return (await self._given(call, [hit.memory], {}))[0]
        reference = MemoryReference(id=hit.id, kind="message", on=hit.at.date(), passage=document.key.part)
        return RecalledMemory(reference=reference, wording=_spoken(document))

    async def _successor(self, call: Call, replaced: Memory) -> RecalledMemory | None:
        for fact in (each for each in (await self._core(call))[0] if each.project == replaced.project):
            same_subject = digest(fact.subject or "") == digest(replaced.subject or "")
            same_scope = (fact.session, fact.end_user) == (replaced.session, replaced.end_user)
            if (fact.id == replaced.replaced_by or same_subject) and same_scope:
                return (await self._given(call, [fact], {}))[0] if selection.may_give(fact) else None
        return None


async def _or_degraded(search: Awaitable[RecalledMemories]) -> RecalledMemories:
    try:
        async with asyncio.timeout(BACKGROUND_SECONDS):
            return await search
    except (CarnetError, TimeoutError):
        return RecalledMemories(degraded=(_NO_BACKGROUND,))


def _place_of(call: Call, message_id: str) -> Place:
    session, index = message_id.split("/")
    return messages_stream(call.in_project, session), int(index) + 1


def _spoken(document: Document) -> MemoryText:
    return MemoryText(text=document.passage.text, author=document.speaker or "an earlier session")
