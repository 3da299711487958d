"""Erasing a message or a whole session, with the snapshots made from it and the copies that forks hold."""

import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from carnet.context.domain.session import Streams, erase_messages, erase_session
from carnet.context.domain.trails import marking
from carnet.context.histories import Histories
from carnet.context.store import Opened, Store
from carnet.context.trails import Trails
from carnet.contracts.calls import Call
from carnet.contracts.context_events import MessageAppended
from carnet.contracts.erasure import EraseMemories
from carnet.contracts.errors import NotFound
from carnet.contracts.events import PayloadsErased
from carnet.contracts.proxy import Erasure, HistoryReached
from carnet.contracts.sessions import Erased, EraseMessage, EraseSession
from carnet.contracts.streams import Recorded, Write
from carnet.runtime.bus import Bus
from carnet.runtime.dispatch import handler


@dataclass
class Erasing:
    """What is derived goes first: if the rest then fails, the original is still there to be erased again."""

    bus: Bus
    store: Store
    histories: Histories
    trails: Trails

    @handler
    async def message(self, call: Call, request: EraseMessage) -> Erased:
        copies = Erased(messages=0, snapshots=0)
        if not await self.store.journal.recall(call):
            stored = await self.store.message(call, await self.store.open(call, request.session), request.index)
            if stored and stored.history:
                copies = await self._copies(call.unkeyed(), request.session, "message", [stored.history])
        return _sum(await self._messages(call, request.session, {request.index: "message"}), copies)

    @handler
    async def session(self, call: Call, request: EraseSession) -> Erased:
        derived = Erased(messages=0, snapshots=0)
        if not await self.store.journal.recall(call):
            plain, forgetting = call.unkeyed(), EraseMemories(session=request.session)
            memories = (await self.bus.ask(plain, forgetting)).memories
            if not (await self.store.open(plain, request.session, written=False)).session.format and memories:
                return Erased(messages=0, snapshots=0, memories=memories)
            digests, opening = await self._history(plain, await self.store.open(plain, request.session))
            copies = await self._copies(plain, request.session, "history", digests, opening)
            derived = _sum(copies, Erased(messages=0, snapshots=0, memories=memories))
        return _sum(await self.blank_session(call, request.session), derived)

    async def blank_session(self, call: Call, name: str) -> Erased:
        async def decide(opened: Opened) -> list[Write]:
            count = (await self.store.end(call, opened)).count
            events = erase_session(opened.session, opened.streams, count)
            digests, opening = await self._history(call, opened)
            mark = HistoryReached(session=name, count=0, system="", erased="session")
            return [
                Write(opened.streams.control, opened.version, events),
                Write(opened.streams.messages, count, []),  # no message may have slipped in since the count
                *(marking(call.in_project, digest, mark) for digest in digests[opening:]),
            ]

        return await self._erase(call, name, decide)

    async def _history(self, call: Call, opened: Opened) -> tuple[list[str], int]:
        """The digests of a proxied session, and how many come before its first answer, as in any chat that opens so."""
        digests, opening = list[str](), None
        async for page in self.store.journal.scan(call, opened.streams.messages, opened.session.first):
            for event in (each.event for each in page):
                if isinstance(event, MessageAppended) and event.history:
                    opening = len(digests) if opening is None and event.message["role"] == "assistant" else opening
                    digests.append(event.history)
        return digests, len(digests) if opening is None else opening

    async def _copies(self, call: Call, name: str, how: Erasure, digests: Sequence[str], opening: int = 0) -> Erased:
        """Erase these messages from each other session that has one of them past the `opening`."""
        held, erased = defaultdict[str, dict[int, Erasure]](dict), Erased(messages=0, snapshots=0)
        for mark in await self.trails.every_mark(call, digests[opening:]):
            if mark.session != name and not mark.erased:
                held[mark.session][mark.count - 1] = how
        for mark in await self.trails.every_mark(call, digests[:opening]) if held else ():
            if mark.session in held and not mark.erased:
                held[mark.session][mark.count - 1] = "opening"
        for other, indexes in held.items():
            with contextlib.suppress(NotFound):  # erased before
                erased = _sum(erased, await self._messages(call, other, indexes))
        return erased

    async def _messages(self, call: Call, name: str, indexes: Mapping[int, Erasure]) -> Erased:
        async def decide(opened: Opened) -> list[Write]:
            stored, start = dict[int, MessageAppended](), max(min(indexes), opened.session.first)
            async for page in self.store.journal.scan(call, opened.streams.messages, start, max(indexes) + 1):
                found = ((each.version - 1, each.event) for each in page if each.version - 1 in indexes)
                stored |= {index: event for index, event in found if isinstance(event, MessageAppended)}
            events = erase_messages(opened.session, opened.streams, stored)
            writes = [Write(opened.streams.control, opened.version, events)]
            digests = {index: event.history for index, event in stored.items() if event.history}
            for index, trail in zip(digests, await self.trails.of(call, [*digests.values()]), strict=True):
                system = next((mark.system for mark in trail.marks if mark.session == name), "")
                mark = HistoryReached(session=name, count=index + 1, system=system, erased=indexes[index])
                writes.append(marking(call.in_project, digests[index], mark))
            return writes

        quoting = await self.bus.ask(call.unkeyed(), EraseMemories(session=name, indexes=tuple(indexes)))
        return (await self._erase(call, name, decide)).model_copy(update={"memories": quoting.memories})

    async def _erase(self, call: Call, name: str, decide: Callable[[Opened], Awaitable[list[Write]]]) -> Erased:
        streams = Streams(call.in_project, name)

        async def attempt() -> list[Recorded]:
            if earlier := await self.store.journal.recall(call):
                return earlier.events
            opened = await self.store.open(call, name)
            return (await self.store.journal.append(call, *await decide(opened), epoch=opened.epoch)).events

        events = await self.store.appends.run(call, name, attempt)
        self.histories.forget(call.tenant, streams.control)
        return Erased(messages=_blanked(events, streams.messages), snapshots=_blanked(events, streams.snapshots))


def _sum(one: Erased, other: Erased) -> Erased:
    return Erased(**{name: count + getattr(other, name) for name, count in one})


def _blanked(events: list[Recorded], stream: str) -> int:
    erasures = [each.event for each in events if isinstance(each.event, PayloadsErased) and each.event.stream == stream]
    return sum(last - first + 1 for erasure in erasures for first, last in erasure.versions)
