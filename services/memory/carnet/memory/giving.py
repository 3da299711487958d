"""Chooses a turn's memories, and checks those that a session was given."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from carnet.contracts.calls import Call
from carnet.contracts.giving import Checked, ChooseMemories, Chosen, Recalled, Reference, Wording
from carnet.contracts.index import Kind
from carnet.contracts.memories import Memory
from carnet.contracts.search import QUERY_CHARACTERS, Hit, Search
from carnet.contracts.searchable import TENANT_WIDE, messages_stream
from carnet.memory.domain import giving
from carnet.memory.domain.gist import digest
from carnet.memory.records import Records
from carnet.memory.search import Finder
from carnet.memory.search.texts import Place
from carnet.retrieval.documents import Document
from carnet.retrieval.words import terms
from carnet.runtime.dispatch import handler


@dataclass
class Giving:
    records: Records
    finder: Finder

    @handler
    async def choose(self, call: Call, request: ChooseMemories) -> Chosen:
        ledgers, now = await self.records.ledgers.seen_from(call, call.in_project), datetime.now(UTC)
        core = [fact for home, each in ledgers.items() for fact in await self.records.show(call, home, each.core(now))]
        settled = giving.in_force(core, request.session)
        holding = [*filter(giving.may_give, settled.values())]
        facts = []
        if holding and "facts" in request.give:
            facts = giving.by_subject(holding, set(await asyncio.to_thread(terms, request.task)))[: request.limit]
        chosen = Chosen(memories=(*map(giving.recalled, facts),), other_facts=len(holding) - len(facts))
        # Most turns of most projects have no note to be given, and then they pay for no search.
        vouched = "person_notes" in request.give and any(ledger.vouched for ledger in ledgers.values())
        kinds: list[Kind] = ["note"] if vouched or "agent_notes" in request.give else []
        kinds += ["message"] if "messages" in request.give else []
        if kinds and request.task.strip() and len(facts) < request.limit:
            return await self._with_background(call, request, chosen, kinds, settled)
        return chosen

    async def check(self, call: Call, given: Sequence[Reference]) -> dict[str, Checked]:
        found = {each.id: Checked(validity="removed") for each in given}
        if ids := [each.id for each in given if each.kind != "message"]:
            for memory in (await self.records.by_ids(call, call.in_project, ids)).values():
                if (now := giving.validity(memory)) != "removed":
                    successor = await self._successor(call, memory) if now == "replaced" else None
                    found[memory.id] = Checked(validity=now, wording=giving.wording(memory), successor=successor)
        messages = [each for each in given if each.kind == "message"]
        for reference, said in zip(messages, await self._passages(call, [each.id for each in messages]), strict=True):
            if reference.passage < len(said):
                found[reference.id] = Checked(validity="holds", wording=_spoken(said[reference.passage]))
        return found

    async def _with_background(
        self, call: Call, request: ChooseMemories, chosen: Chosen, kinds: list[Kind], settled: Collection[bytes]
    ) -> Chosen:
        task, half = request.task.strip(), QUERY_CHARACTERS // 2
        query = task if len(task) <= QUERY_CHARACTERS else f"{task[: half - 1]}\n{task[-half:]}"
        search = Search(query=query, kinds=tuple(kinds), session=request.session, limit=100)
        found = await self.finder.find(call, search, [call.in_project])
        fitting = [hit for hit in found.items if giving.is_background(hit, request.give, request.session, settled)]
        more = [await self._recalled(call, hit) for hit in fitting[: request.limit - len(chosen.memories)]]
        return chosen.model_copy(
            update={"memories": (*chosen.memories, *filter(None, more)), "degraded": found.degraded}
        )

    async def _recalled(self, call: Call, hit: Hit) -> Recalled | None:
        if hit.memory:
            return giving.recalled(hit.memory)
        (said,) = await self._passages(call, [hit.id])
        for document in said:
            if document.passage.text == hit.text:
                reference = Reference(id=hit.id, kind="message", on=hit.at.date(), passage=document.key.part)
                return Recalled(reference=reference, wording=_spoken(document))
        return None

    async def _successor(self, call: Call, replaced: Memory) -> Recalled | None:
        for fact in await self.records.core(call, replaced.project or TENANT_WIDE):
            same_subject = digest(fact.subject or "") == digest(replaced.subject or "")
            if (fact.id == replaced.replaced_by or same_subject) and fact.session == replaced.session:
                return giving.recalled(fact) if giving.may_give(fact) else None
        return None

    async def _passages(self, call: Call, ids: Sequence[str]) -> list[list[Document]]:
        if not ids:
            return []
        places: list[Place] = [
            (messages_stream(call.in_project, session), int(index) + 1)
            for session, index in (each.split("/") for each in ids)
        ]
        await self.finder.texts.head(call)
        read = await self.finder.texts.read(call, places)
        return [[reading.document for reading in read.get(place, ())] for place in places]


def _spoken(document: Document) -> Wording:
    return Wording(text=document.passage.text, author=document.speaker or "an earlier session")
