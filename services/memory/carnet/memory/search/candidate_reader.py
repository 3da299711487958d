"""What one search reads from the journal: the head, the indexes' tails, texts and memories, in one round trip."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from cachetools import LRUCache

from carnet.contracts.calls import Call
from carnet.contracts.journal.internal.event_store import ReadEventsByType, ReadStreams, StoredEvent, StreamRange
from carnet.contracts.journal.internal.projections import BatchedRead, Checkpoint
from carnet.contracts.memory.api.memories import Memory
from carnet.contracts.memory.events.index_inputs import MEMORIES_CATEGORY, MemoryStateRecorded, memories_stream
from carnet.contracts.memory_index.internal import Matches
from carnet.contracts.stream_id import StreamId
from carnet.memory.memories.domain.lookups import Selector
from carnet.memory.memories.domain.memory_state import MemoryState
from carnet.memory.memories.projection import by_version, changed_after
from carnet.memory.memories.reader import MemoryReader
from carnet.memory.search.domain.hits import document_of_memory
from carnet.memory.search.domain.signals import REACH
from carnet.memory.search.domain.unindexed_writes import NO_TAIL, Tail, TextWrite
from carnet.memory.search.searchable_text import CachedText
from carnet.memory.search.text_cache import Place, TextReader
from carnet.retrieval.documents import INDEXED_TYPES
from carnet.runtime.eventstore.client import Slice, decode, with_read
from carnet.runtime.processes.large_input import in_slices

TailCache = LRUCache[tuple[str, str], Tail]
"""By tenant and index."""


@dataclass
class CandidateReader:
    call: Call
    """After `read_ahead` it holds the versions of `checks`."""
    texts: TextReader
    memory_reader: MemoryReader
    tails: TailCache
    projects: Collection[str]
    checks: Sequence[StreamRange]
    """What the caches of settings, sessions and files must see to be trusted."""
    as_of: datetime | None
    memories: dict[Place, Memory] = field(default_factory=dict)
    _memory_texts: dict[Place, CachedText | None] = field(default_factory=dict)

    async def read_ahead(
        self, hits: Iterable[Place], indexes: Mapping[str, tuple[Matches, int]]
    ) -> tuple[Checkpoint, dict[str, Tail]]:
        """The journal's head, and the tail of each index, of at most so many writes."""
        tenant, model = self.call.tenant, self.memory_reader.repository.read_model
        tails, asked = dict[str, Tail](), dict[str, ReadEventsByType]()
        for name, (index, most) in indexes.items():
            tail = tails[name] = self.tails.get((tenant, name), NO_TAIL).since(index.epoch, index.position)
            if (room := most - len(tail.writes)) > 0:
                asked[name] = ReadEventsByType(after=tail.through, types=[*INDEXED_TYPES], limit=room, preceding=REACH)
        places = self._wanted([*hits, *(each.place for tail in tails.values() for each in tail.writes)])
        memories = _memories_among(places)
        finds = [by_version(stream.project, version) for stream, version in memories]
        # A memory that another replica has just written costs a round trip more, and most searches four queries fewer.
        if finds or self.memory_reader.repository.changed_lately(tenant):
            finds += (changed_after(home, each.after, each.limit) for each in asked.values() for home in self.projects)
        spans = self.texts.missing({*places, *neighbours(places)} - memories)
        request = BatchedRead(
            events=[self.texts.erasure_check, *asked.values()],
            streams=ReadStreams(spans=[*self.checks, *spans]),
            projections=[model.request(*finds)] if finds else [],
        )
        replies = await self.memory_reader.repository.journal.bus.ask(self.call, request)
        assert replies.streams
        (erasures, *batches), slices, epoch = replies.events, replies.streams.slices, replies.streams.epoch
        checked = [Slice(epoch, each.version, [*map(decode, each.events)]) for each in slices[: len(self.checks)]]
        self.call = with_read(self.call, self.checks, checked)
        self.texts.apply_erasures(erasures)
        await self.texts.keep_slices(spans, slices[len(self.checks) :])
        for name, batch in zip(asked, batches, strict=True):
            if batch.epoch == tails[name].epoch:
                await self.keep(each for each in batch.preceding if StreamId(each.stream).category == "messages")
                writes = await self.keep(batch.events)
                tails[name] = self.tails[tenant, name] = tails[name].extended(writes, batch.through)
                if batch.through >= batch.head:
                    self.texts.skip(neighbours(self._wanted(each.place for each in writes)))
        if finds:
            rows = await model.read(self.call, *finds, first=replies.projections[0])
            states = {(memories_stream(each.home), each.worded): each for find in finds for each in rows[find].items}
            await self._read_memories({*memories, *states}, states)
        return Checkpoint(erasures.epoch, erasures.head), tails

    async def keep(self, events: Iterable[StoredEvent]) -> list[TextWrite]:
        """The writes among them. The texts of the searched projects are kept for `read`."""
        writes, texts = list[TextWrite](), list[StoredEvent]()
        async for each in in_slices(events):
            if (stream := StreamId(each.stream)).category == MEMORIES_CATEGORY:
                if isinstance(filed := decode(each).event, MemoryStateRecorded):
                    writes.append(TextWrite(each.position, each.at, (stream, filed.worded)))
            elif stream.category in ("messages", "contents"):
                writes.append(TextWrite(each.position, each.at, (stream, each.version)))
                texts += [each] if stream.project in self.projects else []
        await self.texts.keep(texts)
        return writes

    async def users_memories(self, most: int) -> list[Place]:
        """The newest of the call's end user, whatever others have written since."""
        own, found = Selector("filed", limit=most, descending=True, user=self.call.end_user), list[Place]()
        for home in self.projects if self.call.end_user else ():
            states = await self.memory_reader.repository.query(self.call, home, lambda memories: memories.select(own))
            found += ((memories_stream(home), each.worded) for each in states)
        return found

    async def read(self, places: Iterable[Place]) -> dict[Place, CachedText]:
        """Those that exist and hold. It costs a round trip only for what `read_ahead` could not foresee."""
        known, others = self.texts.known(places)
        if not (places := self._wanted(others)):
            return known
        memories = _memories_among(places)
        await self._read_memories(memories - self._memory_texts.keys())
        found = await self.texts.read([place for place in places if place not in memories])
        return known | {at: text for at in places if (text := found.get(at) or self._memory_texts.get(at))}

    def _wanted(self, places: Iterable[Place]) -> list[Place]:
        distinct = dict.fromkeys(places)
        wanted = {stream for stream in {place[0] for place in distinct} if stream.project in self.projects}
        return [place for place in distinct if place[0] in wanted]

    async def _read_memories(
        self, places: Collection[Place], states: Mapping[Place, MemoryState] | None = None
    ) -> None:
        by_stream, reader = defaultdict[StreamId, list[int]](list), self.memory_reader
        for stream, version in sorted(places):
            by_stream[stream].append(version)
        self._memory_texts |= dict.fromkeys(places)
        for stream, versions in by_stream.items():
            if states is None:
                shown = await reader.shown(self.call, stream.project, versions, self.as_of)
            else:
                known = [state for version in versions if (state := states.get((stream, version)))]
                shown = await reader.in_force(self.call, stream.project, known, self.as_of)
            for version, memory in shown.items():
                document = document_of_memory(self.call.tenant, stream, version, memory)
                self.memories[stream, version] = memory
                self._memory_texts[stream, version] = CachedText(document, memory.text or "", mask=False)


def neighbours(places: Iterable[Place]) -> list[Place]:
    """The messages that are ranked with those among these."""
    messages = [place for place in places if place[0].category == "messages"]
    return [(stream, near) for stream, at in messages for near in range(max(1, at - REACH), at + REACH + 1)]


def _memories_among(places: Collection[Place]) -> set[Place]:
    streams = {stream for stream in {place[0] for place in places} if stream.category == MEMORIES_CATEGORY}
    return {place for place in places if place[0] in streams}
