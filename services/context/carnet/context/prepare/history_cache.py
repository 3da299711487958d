"""Reads the part of a session that views are made from, and keeps it for the next call within a bound in bytes."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Protocol

from cachetools import LRUCache

from carnet.context.compaction.domain.planner import overflows, summarize_overflow
from carnet.context.sessions.domain.loaded_session import LoadedSession, SessionStreams
from carnet.context.sessions.domain.resources import holder
from carnet.context.sessions.domain.uncommitted_session import SessionDraft
from carnet.context.sessions.repository import SessionRepository
from carnet.context.view.domain.cached_message import CachedMessage, cached_message, within
from carnet.context.view.domain.history import History
from carnet.context.view.domain.loaded_view import LoadedView
from carnet.context.view.domain.tool_loops import group_messages
from carnet.context.view.domain.view import View, ViewSettings
from carnet.contracts.calls import Call
from carnet.contracts.errors import JournalBroken, VersionConflict
from carnet.contracts.event_records import RecordedEvent
from carnet.contracts.journal.internal.event_store import LAST
from carnet.contracts.stream_id import StreamId
from carnet.messages.rules import rules_of

CACHE_BYTES = 64 << 20
LIGHT_BYTES, PAGE = 64 << 10, 1000
LATE_RESULT_TOKENS = 2048
"""What is held of each result once those before it in its loop have filled two windows."""


class KeyedDigests(Protocol):
    def of(self, *values: object) -> str: ...


DigestsOfPerson = Callable[[Call, str], Awaitable[KeyedDigests]]


@dataclass(frozen=True, slots=True)
class _Cached:
    basis: object
    most: int
    history: History
    total: int | None


def _basis(loaded: LoadedSession, most: int) -> object:
    """What a history was read under. While this holds, it can only have grown."""
    session = loaded.session
    return loaded.epoch, session.first, len(session.erased), session.pins, session.active, most


class HistoryCache:
    def __init__(self, sessions: SessionRepository, digests: DigestsOfPerson, cache_bytes: int = CACHE_BYTES) -> None:
        self._sessions, self.digests = sessions, digests
        self._cache: LRUCache[tuple[str, str, str], _Cached] = LRUCache(cache_bytes, lambda each: each.history.memory)

    def forget(self, tenant: str, control_stream: StreamId) -> None:
        """Every session of a conversation, and the texts of its past requests."""
        name = control_stream.name
        self._sessions.requests.forget(tenant, SessionStreams(control_stream.project, name, name).requests)
        for key in [key for key in self._cache if key[:2] == (tenant, control_stream)]:
            del self._cache[key]

    async def drop_erased(self, tenant: str, events: list[RecordedEvent]) -> None:
        """No erased text is ever served from the cache; this takes it out of an idle replica's memory too."""
        for stream in {recorded.stream for recorded in events}:
            self.forget(tenant, stream)

    async def drop_tenant(self, tenant: str) -> None:
        for key in [key for key in self._cache if key[0] == tenant]:
            del self._cache[key]

    async def read(self, call: Call, draft: SessionDraft, settings: ViewSettings, *, compacting: bool) -> LoadedView:
        """Memory follows the window: what overflows it goes into the summary if `compacting`, or is left unread."""
        loaded, base = draft.loaded, draft.base
        key, session = (call.tenant, loaded.streams.control, loaded.streams.name), loaded.session
        sign = (await self.digests(call, loaded.person)).of if rules_of(session.format).binds_reasoning else None
        # Messages were counted by the estimate, and a named tokenizer may make less of them.
        known, most = self._cache.get(key), settings.budget.window * (2 if settings.tokenizer else 1)
        if known is None or known.basis != _basis(loaded, most):
            known = _Cached(_basis(loaded, most), most, await self._summarized(call, loaded, most), None)
        rows = known.history.rows.for_one_call(known.history.end)
        history, total, stored = replace(known.history, rows=rows), known.total, base.count if base else LAST
        if history.end > stored:
            raise VersionConflict("Another call has added to the session.")
        self._keep(key, known, draft)
        while True:
            if history.end < stored:
                page = await self._sessions.log.read(call, loaded, history.end, stored)
                events, stored = page.events, min(stored, page.count)
                _require(bool(events) or history.end == page.count)
            else:
                events = list(draft.messages[history.end - stored :][:PAGE])
            messages = await _cached(events, loaded, history.end, most, history.tail)
            total = _newest_total(messages, total)
            history = (_detached(history) if history.end >= stored and messages else history).extended(messages)
            if history.end == stored and messages:
                shared = replace(known, history=replace(history, rows=known.history.rows), total=total)
                if self._keep(key, shared, draft):
                    rows.shared_end = stored
            if history.end >= (count := stored + len(draft.messages)):
                break
            more_than_a_turn = history.end < stored or count - history.end >= PAGE
            view = View(history, session, settings, sign=sign)
            if more_than_a_turn and await asyncio.to_thread(overflows, view):
                if not compacting:
                    return LoadedView(view, count, total or 0, await self._total(call, draft) - (total or 0))
                history = await asyncio.to_thread(summarize_overflow, view)
        total = await self._total(call, draft) if total is None else total
        return LoadedView(View(history, session, settings, sign=sign), history.end, total)

    async def extend(self, call: Call, loaded: LoadedSession) -> None:
        """Adds a page of the newest messages to a history that is cached already."""
        key = call.tenant, loaded.streams.control, loaded.streams.name
        if (known := self._cache.get(key)) is None or known.basis != _basis(loaded, known.most):
            return
        history = known.history
        page = await self._sessions.log.read(call, loaded, history.end)
        messages = await _cached(page.events, loaded, history.end, known.most, history.tail)
        if messages and history.end + len(messages) == page.count and self._cache.get(key) is known:
            extended = replace(known, history=history.extended(messages), total=_newest_total(messages, known.total))
            self._keep(key, extended, SessionDraft(loaded))

    def _keep(self, key: tuple[str, str, str], cached: _Cached, draft: SessionDraft) -> bool:
        if not (cached.history.spilled or draft.changes_history):
            with contextlib.suppress(ValueError):  # larger than the whole cache
                self._cache[key] = cached
                return True
        return False

    async def _total(self, call: Call, draft: SessionDraft) -> int:
        if draft.messages:
            return int(getattr(draft.messages[-1].event, "total", 0))
        return (draft.base or await self._sessions.end(call, draft.loaded)).total

    async def _summarized(self, call: Call, loaded: LoadedSession, most: int) -> History:
        """The active snapshot, with the messages that stay in view from its range."""
        session = loaded.session
        summary = await self._sessions.summary(call, loaded, session.active.event.number) if session.active else None
        if session.active is None or summary is None:
            return History(session.first)
        start, kept = session.active.event.last + 1, dict[int, CachedMessage]()
        for first, end in _runs(session.active.event.kept):
            kept |= {cached.index: cached for cached in await self._between(call, loaded, first, end, most)}
        for index in sorted(session.pins):
            if index < start and index not in kept:
                kept |= {cached.index: cached for cached in await self._loop_around(call, loaded, index, start, most)}
        return History(start, summary, tuple(kept[index] for index in sorted(kept)))

    async def _loop_around(
        self, call: Call, loaded: LoadedSession, index: int, limit: int, most: int
    ) -> list[CachedMessage]:
        reach, session = 2, loaded.session
        while True:
            first, end = max(session.first, index - reach), min(limit, index + reach + 1)
            near = await self._between(call, loaded, first, end, most)
            unit = next(unit for unit in group_messages(near, session.closed) if unit.end > index)
            starts = first == session.first or any(cached.role != "tool" for cached in near[: index - first + 1])
            if starts and (unit.end < end or end == limit):
                return unit.messages
            reach *= 4

    async def _between(self, call: Call, loaded: LoadedSession, first: int, end: int, most: int) -> list[CachedMessage]:
        pages = self._sessions.log.scan(call, loaded, first, end)
        found: list[CachedMessage] = []
        async for page in pages:
            found += await _cached(page, loaded, first + len(found), most, found)
        _require(first + len(found) == end)
        return found


def _newest_total(messages: Sequence[CachedMessage], before: int | None) -> int | None:
    return next((each.total for each in reversed(messages) if each.total), before)


def _detached(history: History) -> History:
    """A loop's first message keeps the loop's rendering, which must not hold results that may never be stored."""
    tail = history.tail
    head = next((at for at in range(len(tail) - 1, -1, -1) if tail[at].role != "tool"), None)
    if head is None or not tail[head].calls:
        return history
    return replace(history, tail=(*tail[:head], replace(tail[head], shown={}), *tail[head + 1 :]))


def _require(unbroken: bool) -> None:
    if not unbroken:
        raise JournalBroken("Messages of this session are missing from the journal. Run `carnet audit verify`.")


async def _cached(
    events: Sequence[RecordedEvent], loaded: LoadedSession, first: int, most: int, before: Sequence[CachedMessage]
) -> list[CachedMessage]:
    """No message is held beyond `most` tokens."""
    _require(not events or events[-1].version == first + len(events))

    def read() -> list[CachedMessage]:
        found = []
        in_loop = sum(min(each.tokens, most) for each in takewhile(lambda each: each.role == "tool", reversed(before)))
        for index, recorded in enumerate(events, first):
            cached = cached_message(recorded, loaded.session, holder(loaded.path, index))
            in_loop = in_loop + min(cached.tokens, most) if cached.role == "tool" else 0
            found.append(within(cached, most if in_loop <= 2 * most else min(most, LATE_RESULT_TOKENS)))
        return found

    heavy = sum(recorded.size for recorded in events) >= LIGHT_BYTES
    long = any(getattr(recorded.event, "tokens", 0) > most for recorded in events)  # a small PDF may have many pages
    return await asyncio.to_thread(read) if heavy or long else read()


def _runs(indexes: Iterable[int]) -> list[tuple[int, int]]:
    """Ascending indexes as ranges, each without its end."""
    runs: list[tuple[int, int]] = []
    for index in indexes:
        first = runs.pop()[0] if runs and runs[-1][1] == index else index
        runs.append((first, index + 1))
    return runs
