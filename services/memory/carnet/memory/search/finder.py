"""Runs one search. Nothing is shown on an index's word: each passage is read from the journal and checked again."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cachetools import LRUCache

from carnet.contracts.calls import Call
from carnet.contracts.config import ProjectSettings
from carnet.contracts.config.memory import MemorySettings
from carnet.contracts.degraded import Degraded
from carnet.contracts.journal.internal.event_store import LAST, StreamRange
from carnet.contracts.memory.api.search import Hit, Search
from carnet.contracts.memory.events.index_inputs import contents_stream, messages_stream
from carnet.contracts.policy.internal.settings import SETTINGS_STREAM
from carnet.contracts.stream_id import StreamId
from carnet.memory.memories.reader import MemoryReader
from carnet.memory.search.best_hits import best_hits, is_crowded
from carnet.memory.search.candidate_reader import CandidateReader, TailCache
from carnet.memory.search.candidates import CandidateSearch
from carnet.memory.search.domain.candidate_set import CandidateSet
from carnet.memory.search.domain.features import PassageFeatures
from carnet.memory.search.domain.filters import filters_for
from carnet.memory.search.domain.query import Query
from carnet.memory.search.index_client import SEARCH_SECONDS, TURN_SECONDS, IndexClient
from carnet.memory.search.other_checkouts import OtherCheckouts
from carnet.memory.search.text_cache import Place, TextCache, TextReader
from carnet.memory.workspace.domain.manifest import files_stream
from carnet.memory.workspace.repository import FileRepository
from carnet.retrieval.documents import Document
from carnet.retrieval.question import question_of
from carnet.retrieval.word_vectors import word_vectors
from carnet.runtime.access.authorization import withheld_files
from carnet.runtime.access.conversation_owners import ConversationOwners
from carnet.runtime.access.settings import SettingsCache
from carnet.runtime.bus import Bus

LEAST_DEPTH = 50
DEEPER, MOST_DEPTH = 6, 1200
"""While a routine's repeats are all that the word index proposes, it is asked for so many times more."""
_PLAIN_PATH = re.compile(r"(?!.*\.\.)[\w.][\w./ @+()\[\]-]*(?<! )")
"""One that the policy's kernel cannot take for a way out of the workspace."""


@dataclass(frozen=True)
class SearchAccess:
    projects: Mapping[str, ProjectSettings]
    """Those that may be read, the caller's own first."""
    built_in: bool = False
    """The built-in profiles have allowed the search, and they have no rules on single files."""


@dataclass(frozen=True)
class SearchResult:
    pairs: Sequence[tuple[Hit, Document]]
    degraded: tuple[Degraded, ...]
    call: Call
    """With the versions of the settings and of the asking session, as the search's read found them."""
    standing: Sequence[Document] = ()
    nearest: Sequence[Document] = ()
    """With `standing`, what is nearest in meaning, however far that is."""

    @property
    def hits(self) -> list[Hit]:
        return [hit for hit, _ in self.pairs]


@dataclass
class Finder:
    bus: Bus
    config: MemorySettings
    settings: SettingsCache
    memories: MemoryReader
    texts: TextCache
    files: FileRepository
    owners: ConversationOwners
    _tails: TailCache = field(default_factory=lambda: LRUCache(50_000, getsizeof=lambda tail: 1 + len(tail.writes)))
    _conversations: LRUCache[tuple[str, str, str], str] = field(default_factory=lambda: LRUCache(10_000))

    async def find(
        self,
        call: Call,
        request: Search,
        access: SearchAccess | None = None,
        *,
        for_turn: bool = False,
        standing: int = 0,
    ) -> SearchResult:
        """By default in the call's project. `for_turn` is for `prepare`, which waits less and skips its own session."""
        access = access or SearchAccess({call.in_project: await self.settings.of(call)})
        if not (session := request.session):
            return await self._find(call, request, access, (), for_turn, standing)
        # What is limited to a conversation holds in its branches too. Only the read tells whether this is one.
        assumed = self._conversations.get(key := (call.tenant, call.in_project, session), session)
        result = await self._find(call, request, access, (*dict.fromkeys((assumed, session)),), for_turn, standing)
        first = self._conversations[key] = await self.owners.conversation(result.call, session)
        if first == assumed:
            return result
        return await self._find(result.call, request, access, (*dict.fromkeys((first, session)),), for_turn, standing)

    async def _find(
        self,
        call: Call,
        request: Search,
        access: SearchAccess,
        sessions: tuple[str, ...],
        for_turn: bool,
        standing: int,
    ) -> SearchResult:
        now = datetime.now(UTC)
        if not (filters := filters_for(request, call, sessions, access.projects, now)):
            return SearchResult((), (), call)
        if not word_vectors.cache_info().currsize:
            await asyncio.to_thread(word_vectors)
        indexes = IndexClient(self.bus, call, self.config.index_enabled, TURN_SECONDS if for_turn else SEARCH_SECONDS)
        own = messages_stream(call.in_project, request.session or "") if for_turn else None
        # A turn's question has been told from its paste already, and each is searched for.
        query = Query.of(request.query, now, "" if for_turn else question_of(request.query))
        whole = CandidateSet(query, filters, max(LEAST_DEPTH, 2 * request.limit), standing)
        others = OtherCheckouts(self.files)
        assumed = others.last_known(call, access.projects) if "file" in request.kinds else set()
        candidates = whole.without(assumed)
        while True:
            search, passages = await self._gather(call, request, access, candidates, indexes, own)
            call, candidates = search.reader.call, search.candidates
            if assumed and not await others.still_hidden(call, assumed):
                candidates, assumed = whole, set()
                continue
            if for_turn or candidates.depth >= MOST_DEPTH or not await is_crowded(candidates, passages, request.limit):
                break
            candidates = candidates.deeper(min(DEEPER * candidates.depth, MOST_DEPTH))
        best = await best_hits(request, search, passages) if passages else []
        near = [each.document for each in passages if each.document.key in candidates.cosines] if standing else []
        near.sort(key=lambda each: -candidates.cosines[each.key])
        return SearchResult(best, (*dict.fromkeys(candidates.degraded),), call, await search.standing(), near)

    async def _gather(
        self,
        call: Call,
        request: Search,
        access: SearchAccess,
        candidates: CandidateSet,
        indexes: IndexClient,
        own: StreamId | None,
    ) -> tuple[CandidateSearch, list[PassageFeatures]]:
        sees_meaning = self.config.semantic.embedding.kind != "local"
        projects = {project for each in candidates.filters for project in each.projects}
        others = OtherCheckouts(self.files)
        # Files that policy withholds have taken the places of others, so the indexes are asked again without them.
        # So they are for other checkouts' files, if those are many and were not left out from the start.
        # Policy is asked about the files that were proposed, and only if that is not enough about every file.
        for attempt in range(3):
            texts, checks = TextReader(self.texts, call), self._checks(call, request, access)
            reader = CandidateReader(call, texts, self.memories, self._tails, projects, checks, request.as_of)
            search = CandidateSearch(candidates, indexes, reader, self.owners, sees_meaning, own)
            passages = await search.run()
            call, files = reader.call, _files_of(passages if "file" in request.kinds else ())
            withheld, foreign = await self._withheld(call, access, files), await others.among(call, files)
            crowded = foreign and sum(each.document.key[:2] in foreign for each in passages) > candidates.depth // 4
            if not (withheld or crowded) or attempt == 2:
                break
            if attempt == 1 and withheld:
                withheld |= await self._withheld(call, access, {each: await self._paths(call, each) for each in files})
            candidates = candidates.without(withheld | foreign | (await others.most(call, files) if crowded else set()))
        hidden = withheld | foreign
        return search, [each for each in passages if each.document.key[:2] not in hidden] if hidden else passages

    def _checks(self, call: Call, request: Search, access: SearchAccess) -> list[StreamRange]:
        spans = [StreamRange(stream=SETTINGS_STREAM, after=LAST)]
        for stream in map(files_stream, access.projects):
            spans.append(StreamRange(stream=stream, after=self.files.manifests.version(call.tenant, stream) or LAST))
        return [*spans, self.owners.unread(call, request.session)] if request.session else spans

    async def _withheld(self, call: Call, access: SearchAccess, files: Mapping[str, Mapping[int, str]]) -> set[Place]:
        """Each project's own policy decides."""
        places: set[Place] = set()
        for project, paths in files.items():
            doubtful = [path for path in paths.values() if not (access.built_in and _PLAIN_PATH.fullmatch(path))]
            withheld = await withheld_files(self.bus, call.model_copy(update={"project": project}), doubtful)
            places.update((contents_stream(project), version) for version, path in paths.items() if path in withheld)
        return places

    async def _paths(self, call: Call, project: str) -> dict[int, str]:
        return {entry.listed.content: path for path, entry in (await self.files.manifest(call, project)).files.items()}


def _files_of(passages: Sequence[PassageFeatures]) -> dict[str, dict[int, str]]:
    """By project, the path of each version."""
    files = defaultdict[str, dict[int, str]](dict)
    for document in (each.document for each in passages if each.document.kind == "file"):
        files[document.project][document.key.version] = document.title
    return files
