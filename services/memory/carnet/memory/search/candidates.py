"""Gathers one search's candidates: what the indexes propose, and what matches in the writes that they lack."""

import asyncio
import heapq
import operator
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from carnet.contracts.degraded import Degraded
from carnet.contracts.memory_index.internal import Candidates, Matches, PassageKey
from carnet.memory.search import recent_scan
from carnet.memory.search.candidate_reader import CandidateReader, neighbours
from carnet.memory.search.domain.candidate_set import CandidateSet
from carnet.memory.search.domain.features import PassageFeatures
from carnet.memory.search.domain.unindexed_writes import NO_TAIL, Tail
from carnet.memory.search.index_client import IndexClient, of_epoch
from carnet.memory.search.searchable_text import CachedText
from carnet.memory.search.text_cache import Place
from carnet.retrieval.documents import Document, matches_filters
from carnet.retrieval.passages import PASSAGE_CHARACTERS
from carnet.runtime.access.conversation_owners import ConversationOwners
from carnet.runtime.processes.large_input import in_slices

TAIL_EVENTS = 1000
MATCH_SECONDS = 20.0
"""For matching words in the tail. What was analyzed by then is kept, so the next search gets further."""
JUST_WRITTEN = timedelta(seconds=5)
FEW_WRITES = 256
"""So many writes, all just written, are embedded for the search. With more, the vectors are said to be behind."""
_AT_ONCE = 128
_OPENING = (0,)

T = TypeVar("T")

_TAIL_OVERFLOW = Degraded(
    code="index_behind", detail="The word index is far behind, so some new writes were not searched. Try again soon."
)
_SCAN_CUT = Degraded(code="scan_truncated", detail="Without the word index only the newest records are searched.")
_VECTORS_BEHIND = Degraded(
    code="vectors_behind", detail="The newest writes have no vectors yet, so only their words matched. Try again soon."
)


@dataclass
class CandidateSearch:
    candidates: CandidateSet
    indexes: IndexClient
    reader: CandidateReader
    owners: ConversationOwners
    sees_meaning: bool
    """False for feature hashing, whose vectors find nothing that the words of a new write do not."""
    unwanted_stream: str | None = None
    """The caller will drop this stream's hits, so it does not matter if they have no vectors."""

    async def run(self) -> list[PassageFeatures]:
        """Fills `candidates`, and returns their passages from the journal, as far as its filters admit those."""
        candidates, answers = self.candidates, await self.indexes.ask(self.candidates)
        hits = [key[:2] for each in answers for found in (each.words, each.vectors) if found for key, _ in found.hits]
        hits += [key[:2] for each in answers for key in each.standing]
        head, tails = await self.reader.read_ahead(hits, _tails_needed(answers))
        answers = [of_epoch(answer, head) for answer in answers]
        indexed = all(each.words for each in answers)
        if indexed and tails["words"].through >= head.position:
            unindexed = [each.place for each in tails["words"].writes]
        else:
            events, whole = await recent_scan.scan(self.indexes.bus, self.owners, self.reader.call, candidates.filters)
            unindexed = [each.place for each in await self.reader.keep(events)]
            unindexed += [] if whole else await self.reader.users_memories(FEW_WRITES)
            candidates.degraded += [_TAIL_OVERFLOW] if indexed else [] if whole else [_SCAN_CUT]
        candidates.degraded[:0] = [each for answer in answers for each in answer.degraded]
        for answer in answers:
            candidates.add(answer)
        if (vectors := _vectors_of(answers)) and vectors.position < head.position:
            tail = (tails.get("vectors") or tails.get("words", NO_TAIL)).since(vectors.epoch, vectors.position)
            if not (tail.through >= head.position and await self._match_meaning(tail)):
                candidates.degraded.append(_VECTORS_BEHIND)
        if texts := await self._with_output(unindexed) if unindexed else []:
            await self._match_words(texts)
        if candidates.standing_depth:
            said = [text for _, text in texts if text.document.role == "user" and not text.is_long]
            newest = heapq.nlargest(FEW_WRITES, said, key=lambda text: text.document.position)
            candidates.standing.update([each.key for text in newest async for each in text.documents()])
        return await self._passages()

    async def standing(self) -> list[Document]:
        """After `run`, the passages that state an instruction or a preference, and those too new to be marked."""
        texts = await self._admitted(key[:2] for key in self.candidates.standing)
        found = [await text.passage(key.part) for key in self.candidates.standing if (text := texts.get(key[:2]))]
        return [each.document for each in found if each]

    async def _match_meaning(self, tail: Tail) -> bool:
        """Add the nearest of the passages that have no vectors yet. False if they could not be compared."""
        texts = await self._admitted(each.place for each in tail.writes if each.place[0] != self.unwanted_stream)
        if not (lacking := [each for each in tail.writes if each.place in texts]):
            return True
        if len(lacking) > FEW_WRITES or datetime.now(UTC) - lacking[0].at >= JUST_WRITTEN:
            return False
        if not self.sees_meaning:
            return True
        if sum(text.length for text in texts.values()) > FEW_WRITES * PASSAGE_CHARACTERS:
            return False
        documents = [each async for text in in_slices(texts.values()) async for each in text.documents()]
        said, keys = [each.text for each in documents], [each.key for each in documents]
        if (cosines := await self.indexes.score(self.candidates.query.text, said, keys)) is None:
            return False
        self.candidates.add_nearest(dict(zip(keys, cosines, strict=True)))
        return True

    async def _admitted(self, places: Iterable[Place]) -> dict[Place, CachedText]:
        texts, admitted = [*(await self.reader.read(places)).items()], dict[Place, CachedText]()
        async for some in in_slices(_batched(texts)):
            for filters in self.candidates.filters:
                admitted |= {
                    at: text for at, text in some if not text.is_blank and matches_filters(filters, text.document)
                }
        return admitted

    async def _with_output(self, places: Collection[Place]) -> list[tuple[Place, CachedText]]:
        """What is admitted of these texts, and of the tools' results in them."""
        texts = [*(await self._admitted(places)).items()]
        if any("tool" in each.kinds for each in self.candidates.filters):
            outputs = ((at, text.output) for at, text in (await self.reader.read(places)).items())
            texts += [(at, text) for at, text in outputs if text and self.candidates.admits(text.document)]
        return texts

    async def _match_words(self, texts: list[tuple[Place, CachedText]]) -> None:
        """Add the passages that hold the rarest of the query's terms."""
        candidates, matches = self.candidates, list[tuple[list[str], int, Place, int]]()
        try:
            async with asyncio.timeout(MATCH_SECONDS):
                async for place, text in in_slices(sorted(texts, key=lambda each: each[1].is_long)):
                    async for part, held in text.terms_held(candidates.query.terms):
                        candidates.count(held)
                        matches += [(held, text.document.position, place, part)] if held else []
        except TimeoutError:
            candidates.degraded.append(_TAIL_OVERFLOW)
        rarity = candidates.statistics().rarity
        scored = [(sum(map(rarity, each[0])), *each[1:]) async for each in in_slices(matches)]
        best = heapq.nlargest(candidates.depth, scored, key=operator.itemgetter(0, 1))
        candidates.by_words.update(PassageKey(*place, part) for _, _, place, part in best)

    async def _passages(self) -> list[PassageFeatures]:
        """The proposed passages, and the opening passage of each message beside one."""
        parts, found = defaultdict[Place, set[int]](set), list[PassageFeatures]()
        for stream, version, part in self.candidates.by_words | self.candidates.cosines.keys():
            parts[stream, version].add(part)
        texts = await self._with_output({*parts, *neighbours(parts)})
        new, query = list[tuple[CachedText, int]](), self.candidates.query
        for place, text in texts:
            for part in parts.get(place, _OPENING):
                if (passage := text.features.get(part)) and passage.traits:
                    found.append(passage)
                else:
                    new.append((text, part))
        async for text, part in in_slices(new):
            if passage := await text.passage(part):
                passage.analyze()
                found.append(passage)
        async for passage in in_slices(found if query.answer_type or query.seeks_advice else ()):
            passage.analyze_for(query)
        return found


def _batched(items: list[T]) -> Iterator[list[T]]:
    """Each costs less than a look at the clock would."""
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))


def _tails_needed(answers: Sequence[Candidates]) -> dict[str, tuple[Matches, int]]:
    """The word index's tail serves the vectors too, unless they are further behind."""
    needed, words = {}, [each.words for each in answers if each.words]
    if len(words) == len(answers):
        needed["words"] = min(words, key=_position), TAIL_EVENTS
    if (vectors := _vectors_of(answers)) and not (needed and vectors.position >= needed["words"][0].position):
        needed["vectors"] = vectors, FEW_WRITES
    return needed


def _vectors_of(answers: Sequence[Candidates]) -> Matches | None:
    """Those furthest behind. None if no vectors answered, or if they have said themselves that they lack texts."""
    if any(each.code == "vectors_incomplete" for answer in answers for each in answer.degraded):
        return None
    return min((answer.vectors for answer in answers if answer.vectors), key=_position, default=None)


def _position(matches: Matches) -> int:
    return matches.position
