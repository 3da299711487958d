"""Queries the projection of facts and notes, and appends what a rule decides on it."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache, TTLCache

from carnet.contracts.calls import Call, Role
from carnet.contracts.config.limits import MIB, Limits
from carnet.contracts.errors import CarnetError, Forbidden, Unavailable, VersionConflict
from carnet.contracts.event_records import RecordedEvent, Write
from carnet.contracts.events import Event, PayloadsErased
from carnet.contracts.memory.events.index_inputs import TENANT_WIDE
from carnet.contracts.memory.events.memories import MemoryWritten
from carnet.contracts.users import user_named
from carnet.domain.access import Viewer
from carnet.memory.memories.domain.decision_context import DecisionContext, Writer, no_such
from carnet.memory.memories.domain.lookups import Selector, cursor_of
from carnet.memory.memories.domain.memory_set import MemorySet
from carnet.memory.memories.domain.memory_state import MemoryState, scope_of
from carnet.memory.memories.loader import MemoryLoader
from carnet.memory.memories.projection import PROJECTION
from carnet.runtime.access.conversation_owners import ConversationOwners
from carnet.runtime.access.settings import SettingsCache
from carnet.runtime.eventstore.client import Journal
from carnet.runtime.projections.read_model import ReadModel

T = TypeVar("T")
Decide = Callable[[DecisionContext], Sequence[Event | Write]]

ATTEMPTS, PAGE = 20, 250
LATELY_SECONDS = 10
CACHE_BYTES, ROW_BYTES = 32 * MIB, 4096


def require_reach(call: Call, home: str, writer: Writer) -> None:
    trusted = writer.person or call.actor.role is Role.SYSTEM  # a restore repeats erasures
    if home == TENANT_WIDE and not (trusted and call.actor.projects is None):
        raise Forbidden("scope: only a person whose key reaches every project may change what the tenant shares.")


class MemoryRepository:
    """It returns everyone's memories. Show a caller only what their `viewer` may read."""

    def __init__(self, journal: Journal, settings: SettingsCache, limits: Limits) -> None:
        self.journal, self.settings, self.limits = journal, settings, limits
        self.read_model, self.owners = ReadModel(journal.bus, PROJECTION), ConversationOwners(journal)
        self._loader = MemoryLoader(journal, self.read_model, self.owners)
        self._cache: LRUCache[tuple[str, str], MemorySet] = LRUCache(CACHE_BYTES, getsizeof=_weight)
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._changed: TTLCache[str, bool] = TTLCache(10_000, LATELY_SECONDS)

    def changed_lately(self, tenant: str) -> bool:
        """Through this replica. Only a hint of what is worth reading ahead."""
        return tenant in self._changed

    async def query(self, call: Call, home: str, rule: Callable[[MemorySet], T]) -> T:
        memories = MemorySet(scope_of(call.tenant, home))
        return await self._loader.run(call, [memories], lambda: rule(memories))

    async def query_both(self, call: Call, rule: Callable[[MemorySet, MemorySet], T]) -> T:
        """With the memories of the call's project, and those that the tenant shares."""
        own, shared = _sets(call, call.in_project)
        return await self._loader.run(call, [own, shared], lambda: rule(own, shared))

    async def cached(self, call: Call, rule: Callable[[MemorySet], Iterable[T]]) -> list[T]:
        """A quick rule's results for the call's project and then the tenant, with no round trip while the call's
        `as_of` shows both unchanged. The states are shared between requests."""
        known = call.as_of.versions if call.as_of else {}
        sets = [*_sets(call, call.in_project)]
        for place, stream in enumerate([each.stream for each in sets]):
            kept = self._cache.get((call.tenant, stream))
            if kept and call.as_of and (kept.epoch, kept.version) == (call.as_of.epoch, known.get(stream)):
                sets[place] = kept
        before = [(each.epoch, len(each.by_id), len(each.by_selector)) for each in sets]
        found = await self._loader.run(call, sets, lambda: [each for one in sets for each in rule(one)], shared=True)
        for each, size in zip(sets, before, strict=True):
            if size != (each.epoch, len(each.by_id), len(each.by_selector)):
                self._cache.pop(key := (call.tenant, each.stream), None)
                if _weight(each) <= CACHE_BYTES // 2:
                    self._cache[key] = each
        return found

    async def get_many(self, call: Call, home: str, ids: Collection[str]) -> list[MemoryState]:
        return await self.query(call, home, lambda memories: memories.get_many(ids)) if ids else []

    async def scan(
        self, call: Call, home: str, selector: Selector, rule: Callable[[list[MemoryState], MemorySet], T]
    ) -> AsyncIterator[T]:
        """A rule's result for each page of an index. The selector's limit is the size of the first."""
        selector = selector._replace(limit=selector.limit or PAGE)

        def on_page(memories: MemorySet) -> tuple[list[MemoryState], T]:
            return (page := memories.select(selector)), rule(page, memories)

        while True:
            page, result = await self.query(call, home, on_page)
            yield result
            if len(page) != selector.limit:
                return
            selector = selector._replace(after=cursor_of(selector.by, page[-1]), limit=PAGE)

    def pages(self, call: Call, home: str, selector: Selector) -> AsyncIterator[list[MemoryState]]:
        return self.scan(call, home, selector, lambda page, _: page)

    async def find(self, call: Call, memory_id: str) -> MemoryState:
        """One that the caller may read, of the project or the tenant."""
        for memory in await self.query_both(
            call, lambda own, shared: [*own.get_many([memory_id]), *shared.get_many([memory_id])]
        ):
            if (await self.viewer(call, memory.home, [memory.scope.person])).may_read(memory.scope):
                return memory
        raise no_such(memory_id)

    async def viewer(self, call: Call, home: str, people: Iterable[str | None] | None = None) -> Viewer:
        """The setting is not asked for if it is only for memories of `people`, and all of them are the caller's.

        Nor does it matter to a call for an end user.
        """
        own = people is not None and all(each in (None, call.actor.person) for each in people)
        if own or home == TENANT_WIDE or call.end_user:
            return Viewer(call)
        return Viewer(call, (await self.settings.of(call.model_copy(update={"project": home}))).session.visibility)

    async def change(
        self, call: Call, home: str, writer: Writer, decide: Decide, viewer: Viewer | None = None
    ) -> list[RecordedEvent]:
        """Decide and append, again if another replica wrote first. The projection has the events when this returns.

        A `Write` goes to another stream, in the same transaction. `viewer` is for work that sees more, or less, than
        its caller. If the call's idempotency key was seen before, the events are that call's.
        """
        require_reach(call, home, writer)
        viewer = viewer or await self.viewer(call, home)
        async with self._locks.setdefault((call.tenant, home), asyncio.Lock()):
            for attempt in range(ATTEMPTS):
                try:
                    events = await self._attempt(call, home, writer, decide, viewer)
                    break
                except VersionConflict:
                    await asyncio.sleep(random.uniform(0, 0.003 * attempt))
            else:
                raise Unavailable("Too many writers are changing this at once. Try again shortly.")
        if events:
            self._changed[call.tenant] = True
            await self.read_model.catch_up(call.unkeyed())
        return events

    def forget_erased(self, tenant: str, events: list[RecordedEvent]) -> None:
        for recorded in events:
            if isinstance(recorded.event, PayloadsErased):
                self._cache.pop((tenant, recorded.event.stream), None)

    async def _attempt(
        self, call: Call, home: str, writer: Writer, decide: Decide, viewer: Viewer
    ) -> list[RecordedEvent]:
        own, shared = _sets(call, home)

        def rule() -> Sequence[Event | Write]:
            return decide(DecisionContext(own, shared, writer, viewer, datetime.now(UTC), self.limits, call.in_project))

        try:
            decided = await self._loader.run(call, [own, shared], rule)
        except CarnetError:  # the rule may have met the effect of the call's own key
            if earlier := await self.journal.find_earlier_append(call):
                return earlier.events
            raise
        if not decided and call.idempotency is None:
            return []
        write = Write(own.stream, own.version, [each for each in decided if isinstance(each, Event)])
        others = [each for each in decided if isinstance(each, Write)]
        others += user_named(call) if any(isinstance(each, MemoryWritten) for each in decided) else []
        return (await self.journal.append(call, write, *others, epoch=own.epoch)).events


def _sets(call: Call, home: str) -> tuple[MemorySet, MemorySet]:
    shared = MemorySet(scope_of(call.tenant, TENANT_WIDE))
    return shared if home == TENANT_WIDE else MemorySet(scope_of(call.tenant, home)), shared


def _weight(memories: MemorySet) -> int:
    texts = sum(len(each.words.text) for each in memories.by_id.values() if each and each.words)
    return ROW_BYTES * (len(memories.by_id) + 1) + texts
