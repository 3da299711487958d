"""Runs one search. Nothing is shown on an index's word: each passage is read from the journal and checked again."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from carnet.contracts.calls import Call
from carnet.contracts.config.memory import MemorySettings, MemoryTuning
from carnet.contracts.degraded import Degraded
from carnet.contracts.errors import Unavailable
from carnet.contracts.index import Candidates, Filters, FindCandidates, Key
from carnet.contracts.memories import Memory
from carnet.contracts.search import Found, Match, Search
from carnet.contracts.searchable import MemoryFiled
from carnet.contracts.settings import ReadTuning
from carnet.memory.domain.search.hits import documents_of_memory, hits
from carnet.memory.domain.search.proposals import Proposals
from carnet.memory.domain.search.ranking import REACH, Ranking
from carnet.memory.domain.search.reading import Query, Reading
from carnet.memory.domain.search.scoping import filters_for
from carnet.memory.records import Records
from carnet.memory.search import unindexed
from carnet.memory.search.texts import Place, Texts
from carnet.retrieval.documents import project_of
from carnet.runtime.bus import Bus
from carnet.runtime.follower import Position

LEAST_DEPTH = 50

_INDEX_DOWN = Degraded(code="index_unavailable", detail="The indexes did not answer, so recent records were scanned.")
_TAIL_OVERFLOW = Degraded(
    code="index_behind", detail="The word index is far behind, so some new writes were not searched. Try again soon."
)
_SCAN_CUT = Degraded(code="scan_truncated", detail="Without the word index only the newest records are searched.")


@dataclass
class Finder:
    bus: Bus
    settings: MemorySettings
    records: Records
    texts: Texts

    async def find(self, call: Call, request: Search, projects: Sequence[str]) -> Found:
        """The first project is the caller's own. The caller has checked that all of them may be read."""
        return await self.find_in(call, request, {project: await self.tuning(call, project) for project in projects})

    async def tuning(self, call: Call, project: str) -> MemoryTuning:
        return (await self.bus.ask(call.model_copy(update={"project": project}), ReadTuning())).memory

    async def find_in(self, call: Call, request: Search, projects: Mapping[str, MemoryTuning]) -> Found:
        now = datetime.now(UTC)
        if not (filters := filters_for(request, next(iter(projects)), projects, now)):
            return Found(items=[])
        proposals = Proposals(Query.of(request.query, now), filters, max(LEAST_DEPTH, 2 * request.limit))
        memories = await self._propose(call, request, proposals)
        wanted = {key[:2] for key in proposals.keys if _is_memory(key.stream)} - memories.keys()
        memories |= await self._memories(call, request, wanted)
        readings = [each for each in _readings(memories) if each.document.key in proposals.keys]
        readings += await self._passages(call, [key for key in proposals.keys if not _is_memory(key.stream)])
        ranking = Ranking(proposals.query, proposals.admitted(readings), proposals.evidence())
        # Feature hashing sees shared words, and nothing of meaning.
        nearness: Match = "words" if self.settings.semantic.embedding.kind == "local" else "meaning"
        return Found(items=hits(request, ranking, memories, nearness), degraded=(*dict.fromkeys(proposals.degraded),))

    async def _propose(self, call: Call, request: Search, proposals: Proposals) -> dict[Place, Memory]:
        """Returns the memories that it had to read on the way."""
        asking = (self._candidates(call, proposals, filters) for filters in proposals.filters)
        head_read = self.texts.head(call)
        head, answers = await asyncio.gather(head_read, asyncio.gather(*asking))
        answers = [_of_epoch(answer, head) for answer in answers]
        for answer in answers:
            proposals.take(answer)
        changes, positions = self.texts.changes(call.tenant), [each.words.position for each in answers if each.words]
        indexed = len(positions) == len(answers)
        rest = await unindexed.tail(self.bus, call, min(positions), head) if indexed else None
        if not (rest and rest.whole):
            rest = await unindexed.recent(self.bus, call, proposals.filters)
            proposals.degraded += [_TAIL_OVERFLOW] if indexed else [] if rest.whole else [_SCAN_CUT]
        projects = {project for filters in proposals.filters for project in filters.projects}
        events = [each for each in rest.events if _holds_text(each.stream) and project_of(each.stream) in projects]
        filed = {(each.stream, each.event.worded) for each in events if isinstance(each.event, MemoryFiled)}
        memories = await self._memories(call, request, filed)
        passages = self.texts.keep(call.tenant, (each for each in events if not _is_memory(each.stream)), changes)
        proposals.match([*_readings(memories), *(each for readings in passages.values() for each in readings)])
        return memories

    async def _candidates(self, call: Call, proposals: Proposals, filters: Filters) -> Candidates:
        if not self.settings.index_enabled:
            return Candidates(words=None, vectors=None)
        query = proposals.query
        try:
            asked = FindCandidates(query=query.text, terms=query.terms, filters=filters, limit=proposals.depth)
            return await self.bus.ask(call, asked)
        except Unavailable:
            return Candidates(words=None, vectors=None, degraded=(_INDEX_DOWN,))

    async def _memories(self, call: Call, request: Search, places: Iterable[Place]) -> dict[Place, Memory]:
        versions = defaultdict[str, list[int]](list)
        for stream, version in sorted(places):
            versions[stream].append(version)
        found: dict[Place, Memory] = {}
        for stream, wanted in versions.items():
            shown = await self.records.shown(call, project_of(stream), wanted, request.as_of)
            found |= {(stream, version): memory for version, memory in shown.items()}
        return found

    async def _passages(self, call: Call, keys: Sequence[Key]) -> list[Reading]:
        """The proposed passages, and the opening passage of each message beside one."""
        parts = defaultdict[Place, set[int]](set)
        for stream, version, part in keys:
            parts[stream, version].add(part)
        for stream, version in [place for place in parts if place[0].startswith("messages/")]:
            for near in range(max(1, version - REACH), version + REACH + 1):
                parts.setdefault((stream, near), {0})
        read = await self.texts.read(call, parts)
        return [passages[at] for place, passages in read.items() for at in parts[place] if at < len(passages)]


def _of_epoch(answer: Candidates, head: Position) -> Candidates:
    """After a restore, an index that has not started again points at events that are no more."""
    if any(found and found.epoch != head.epoch for found in (answer.words, answer.vectors)):
        return Candidates(words=None, vectors=None, degraded=(_INDEX_DOWN,))
    return answer


def _is_memory(stream: str) -> bool:
    return stream.startswith("memories/")


def _holds_text(stream: str) -> bool:
    return stream.startswith(("memories/", "messages/", "contents/"))


def _readings(memories: Mapping[Place, Memory]) -> list[Reading]:
    return [Reading(each) for place, memory in memories.items() for each in documents_of_memory(*place, memory)]
