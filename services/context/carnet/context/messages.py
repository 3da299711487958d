"""Appending, listing and pinning messages, and reading the tool results in them."""

import asyncio
from dataclasses import dataclass

from carnet.context.domain import resources
from carnet.context.domain.entries import entry_of
from carnet.context.domain.placeholders import placeholder
from carnet.context.domain.session import Streams, pin, unpin
from carnet.context.store import Opened, Store
from carnet.contracts.calls import Call
from carnet.contracts.context_events import MessageAppended
from carnet.contracts.errors import NotFound
from carnet.contracts.journal import LAST, ListStreams, Span
from carnet.contracts.model import Page
from carnet.contracts.paging import number_in
from carnet.contracts.requests import Paged
from carnet.contracts.sessions import (
    AppendMessages,
    ListMessages,
    ListSessions,
    MessageCount,
    PinMessage,
    Pins,
    ReadResource,
    ResourceMatch,
    ResourcePart,
    SearchResource,
    SessionSummary,
    StoredMessage,
    UnpinMessage,
)
from carnet.runtime.authorizing import require
from carnet.runtime.bus import Bus
from carnet.runtime.dispatch import handler


async def page_of(
    store: Store, call: Call, opened: Opened, paged: Paged, first: int, last: int | None, *, from_end: bool = False
) -> Page[StoredMessage]:
    start, end = max(opened.session.first, first, number_in(paged.after, 0)), LAST if last is None else last + 1
    span = Span(stream=opened.streams.messages, after=start, through=end)
    (part,) = await store.journal.read(call, [span], limit=paged.limit, from_end=from_end)
    items = []
    for recorded in part.events:
        index, event = recorded.version - 1, recorded.event
        if isinstance(event, MessageAppended) and index not in opened.session.erased:
            pinned = index in opened.session.pins
            items.append(StoredMessage(index=index, at=event.at or recorded.at, message=event.message, pinned=pinned))
        else:
            stand_in = placeholder(opened.session.erased.get(index), opened.session.format)
            items.append(StoredMessage(index=index, at=recorded.at, message=stand_in, erased=True))
    reached = items[-1].index + 1 if items else start
    return Page(items=items, next=str(reached) if items and reached < min(end, part.version) else None)


@dataclass
class Messages:
    bus: Bus
    store: Store

    @handler
    async def append(self, call: Call, request: AppendMessages) -> MessageCount:
        return MessageCount(
            count=await self.store.append(call, request.session, request.messages, request.format, request.at)
        )

    @handler
    async def listed(self, call: Call, request: ListMessages) -> Page[StoredMessage]:
        opened = await self.store.open(call, request.session)
        return await page_of(self.store, call, opened, request, request.first, request.last, from_end=request.from_end)

    @handler
    async def sessions(self, call: Call, request: ListSessions) -> Page[SessionSummary]:
        prefix = Streams(call.in_project, "").messages
        page = await self.bus.ask(call, ListStreams(prefix=prefix, limit=request.limit, after=request.after))
        names = [Streams(call.in_project, found.stream.removeprefix(prefix)) for found in page.items]
        states = await self.store.states.load_all(call, [streams.control for streams in names])
        items = [
            SessionSummary(
                name=streams.name,
                format=loaded.state.format,
                messages=found.version - loaded.state.first,
                snapshots=len(loaded.state.snapshots),
                started_at=found.started_at,
                changed_at=found.changed_at,
            )
            for streams, found, loaded in zip(names, page.items, states, strict=True)
            if loaded.state.format
        ]
        return Page(items=items, next=page.next)

    @handler
    async def pin(self, call: Call, request: PinMessage) -> Pins:
        opened = await self.store.open(call, request.session)
        await self.store.message(call, opened, request.index)
        changed = await self.store.states.change(call, opened.streams.control, lambda state: pin(state, request.index))
        return Pins(pinned=sorted(changed.state.pins))

    @handler
    async def unpin(self, call: Call, request: UnpinMessage) -> Pins:
        stream = Streams(call.in_project, request.session).control
        changed = await self.store.states.change(call, stream, lambda state: unpin(state, request.index))
        return Pins(pinned=sorted(changed.state.pins))

    @handler
    async def read_resource(self, call: Call, request: ReadResource) -> ResourcePart:
        text = await self._resource(call, request.session, request.resource)
        return await asyncio.to_thread(resources.read, text, request)

    @handler
    async def search_resource(self, call: Call, request: SearchResource) -> Page[ResourceMatch]:
        text = await self._resource(call, request.session, request.resource)
        return await asyncio.to_thread(resources.search, text, request)

    async def _resource(self, call: Call, session: str, handle: str) -> str:
        await require(self.bus, call, "context.read", session)
        index = resources.message_of(handle)
        stored = await self.store.message(call, await self.store.open(call, session), index)
        for result in entry_of(index, stored.message).results if stored else ():
            if result.resource == handle:
                return result.text
        raise NotFound(f"This session has no resource {handle}{'' if stored else ': its message was erased'}.")
