"""Asks the memory service for instructions, for a turn's memories, and how those that were given earlier stand now."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import Any

from carnet.context.recall.domain.excerpt_budget import excerpt_tokens
from carnet.context.recall.domain.memory_injection import Injection, injections, new_turn, task_of, with_stored_memories
from carnet.context.recall.instruction_cache import InstructionCache
from carnet.context.sessions.domain.loaded_session import LoadedSession
from carnet.context.view.domain.view import View
from carnet.contracts.calls import Call
from carnet.contracts.context.events.project_erasure import ErasureStarted
from carnet.contracts.degraded import Degraded
from carnet.contracts.errors import CarnetError, Unavailable
from carnet.contracts.memory.internal.excerpts import Excerpt, Quote
from carnet.contracts.memory.internal.instructions import ProjectInstructions, ReadInstructions
from carnet.contracts.memory.internal.recall import (
    MISSED,
    CheckedMemory,
    MemoryReference,
    RecalledMemories,
    RecallMemories,
    recall_streams,
)
from carnet.contracts.requests import Request
from carnet.contracts.stream_id import StreamId
from carnet.runtime.bus import Bus, R
from carnet.runtime.bus.delivery import timed_out
from carnet.runtime.eventstore.client import Journal
from carnet.runtime.processes.large_input import in_thread_if
from carnet.runtime.projections.subscription import Subscription

TASK_CHARACTERS = 200_000
OPTIONAL_SECONDS = 3.0
"""How long the memory service is waited for when the request can go out without its answer."""
REQUIRED_SECONDS = 5.0

_UNCHECKED = Degraded(
    code="memory_unchecked",
    detail="The memory service is not answering. Rules and decisions are current. Facts that were given earlier are "
    "shown unchecked, as far as they are known here, and notes and earlier conversations are left out.",
)


@dataclass
class RecallResults:
    """What one call has had from memory, so that losing a race to another writer costs no second search."""

    checked: dict[str, CheckedMemory] = field(default_factory=dict)
    quotes: dict[Excerpt, Quote | None] = field(default_factory=dict)
    """None for one that could not be read."""
    by_turn: dict[int, RecalledMemories] = field(default_factory=dict)
    outage: Unavailable | None = None
    """Once the memory service has failed, this call does not wait for it again."""

    @property
    def degraded(self) -> list[Degraded]:
        return [_UNCHECKED] if self.outage else []

    def keep_quotes(self, asked: Iterable[Excerpt], found: Iterable[Quote]) -> None:
        self.quotes |= dict.fromkeys(asked) | {each.excerpt: each for each in found}


class MemoryClient:
    def __init__(self, bus: Bus) -> None:
        self._bus, self._cache = bus, InstructionCache(Journal(bus))
        self._in_flight: set[asyncio.Task[Any]] = set()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        forget = self._cache.forget
        async with Subscription(
            self._bus, "instruction-cache", [ErasureStarted.type], forget, reset=forget, from_now=True
        ).running():
            try:
                yield
            finally:
                for task in self._in_flight:
                    task.cancel()
                await asyncio.gather(*self._in_flight, return_exceptions=True)

    def streams(self, call: Call) -> list[StreamId]:
        """Those whose versions spare this service and the memory service a read."""
        return [*self._cache.streams(call), *recall_streams(call.in_project)]

    async def instructions(self, call: Call) -> ProjectInstructions:
        """Without its rules and decisions a request would be wrong, not lesser, so then there is none."""
        if (instructions := await self._cache.instructions(call)) is None:
            try:
                instructions = await self._ask(call, ReadInstructions(), RecallResults(), REQUIRED_SECONDS)
            except Unavailable as outage:
                detail = f"No request was prepared, since the project's rules and decisions cannot be read. {outage}"
                raise Unavailable(detail, code=MISSED) from None
            self._cache.keep(call, instructions)
        return instructions

    async def with_injected_memories(self, call: Call, view: View, results: RecallResults) -> View:
        """The view with what it was given so far."""
        if not view.settings.memory.enabled:
            return view
        await self._check(call, view, results)
        return with_stored_memories(view, results.checked, results.quotes)

    async def quotes(self, call: Call, excerpts: Iterable[Excerpt]) -> dict[Excerpt, Quote]:
        """Those that have not been erased, or none while the memory service is away."""
        if not (request := ReadInstructions(excerpts=tuple(excerpts))).excerpts:
            return {}
        try:
            read = await self._ask(call, request, RecallResults(), OPTIONAL_SECONDS)
        except Unavailable:
            return {}
        return {each.excerpt: each for each in read.quotes}

    async def injections(
        self, call: Call, loaded: LoadedSession, view: View, results: RecallResults, *, slow: bool = True
    ) -> Iterable[Injection]:
        if not view.settings.memory.enabled:
            return [Injection(view)]
        opener = await in_thread_if(slow, new_turn, view)
        if opener and opener.index not in results.by_turn:
            results.by_turn[opener.index] = await self._recall(call, loaded, view, task_of(view, opener), results)
        await self._check(call, view, results)
        return injections(view, results.checked, results.quotes, results.by_turn[opener.index] if opener else None)

    async def _recall(
        self, call: Call, loaded: LoadedSession, view: View, task: str, results: RecallResults
    ) -> RecalledMemories:
        """The same round trip checks what was given before."""
        if not (settings := view.settings.memory).give:
            return RecalledMemories()
        if len(task) > TASK_CHARACTERS:
            task = f"{task[: TASK_CHARACTERS // 2]}\n{task[-TASK_CHARACTERS // 2 :]}"
        request = RecallMemories(
            session=loaded.streams.name,
            conversation=loaded.streams.conversation,
            branches=tuple(loaded.conversation.branches),
            person=loaded.person,
            task=task,
            give=settings.give,
            limit=settings.retrieval_limit,
            given=_unchecked(view, results),
            excerpts=_unread(view, results),
            excerpt_tokens=excerpt_tokens(view.settings),
        )
        try:
            recalled = await self._ask(call, request, results, OPTIONAL_SECONDS)
        except CarnetError as error:
            detail = f"This turn has no facts or notes yet, and gets them with the next request that can. {error}"
            return RecalledMemories(degraded=(Degraded(code=MISSED, detail=detail),))
        self._cache.keep_facts(call, {each.reference.id: each.wording for each in recalled.memories})
        self._checked(call, recalled.given, results)
        results.keep_quotes(request.excerpts, recalled.quotes)
        return recalled

    async def _check(self, call: Call, view: View, results: RecallResults) -> None:
        given, excerpts = _unchecked(view, results), _unread(view, results)
        if not (given or excerpts):
            return
        try:
            read = await self._ask(call, ReadInstructions(given=given, excerpts=excerpts), results, OPTIONAL_SECONDS)
        except Unavailable:
            known, tracked = (
                await self._cache.facts(call, (each.id for each in given)),
                view.session.recall_state.tracked,
            )
            for id_ in (each.id for each in given):
                results.checked[id_] = CheckedMemory(validity=tracked[id_].reported, wording=known.get(id_))
        else:
            self._checked(call, read.given, results)
            results.keep_quotes(excerpts, read.quotes)

    def _checked(self, call: Call, checked: dict[str, CheckedMemory], results: RecallResults) -> None:
        results.checked |= checked
        self._cache.keep_facts(call, {id_: each.wording for id_, each in checked.items()})

    async def _ask(self, call: Call, request: Request[R], results: RecallResults, seconds: float) -> R:
        """A late request is left to run, since it may be loading what the next one needs."""
        if results.outage:
            raise results.outage
        self._in_flight.add(task := asyncio.create_task(self._bus.ask(call.unkeyed(), request)))
        task.add_done_callback(self._ended)
        await asyncio.wait([task], timeout=seconds)
        failure = task.exception() if task.done() else timed_out(request.service())
        if isinstance(failure, Unavailable):
            results.outage = failure
            raise failure
        return task.result()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._in_flight.discard(task)
        if not task.cancelled():
            task.exception()  # or asyncio would log the failure of one that nobody waits for any more


def _unchecked(view: View, results: RecallResults) -> tuple[MemoryReference, ...]:
    return tuple(
        each.reference for id_, each in view.session.recall_state.tracked.items() if id_ not in results.checked
    )


def _unread(view: View, results: RecallResults) -> tuple[Excerpt, ...]:
    return tuple(each for each in view.session.recall_state.excerpts() if each not in results.quotes)
