"""A session's streams in the journal: who may open it, its state, and the writing and reading of its messages."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

from cachetools import LRUCache

from carnet.context.request_log.domain.request_log import RequestLog
from carnet.context.sessions.domain.conversation import Conversation, evolve
from carnet.context.sessions.domain.loaded_session import LoadedSession, SessionStreams
from carnet.context.sessions.domain.pending_append import PendingAppend, SessionEnd
from carnet.context.sessions.domain.session import Session
from carnet.context.sessions.domain.uncommitted_session import SessionDraft
from carnet.context.sessions.domain.validation import check_count, check_messages, resolve_format
from carnet.context.sessions.message_log import MessageLog
from carnet.context.sessions.session_lock import SessionLock
from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call
from carnet.contracts.config.limits import Limits
from carnet.contracts.context.api.sessions import Format
from carnet.contracts.context.events.sessions import MessageAppended, SnapshotWritten, session_stream
from carnet.contracts.errors import Forbidden, Invalid, NotFound, VersionConflict
from carnet.contracts.event_records import Write
from carnet.contracts.events import Event
from carnet.contracts.journal.internal.event_store import LAST, StreamRange
from carnet.contracts.scope import Scope
from carnet.domain.access import Viewer, not_this_users
from carnet.messages.tokens import is_slow_to_count
from carnet.runtime.access.conversation_owners import ConversationOwners
from carnet.runtime.access.settings import SettingsCache
from carnet.runtime.eventstore.aggregates import Aggregates
from carnet.runtime.eventstore.client import Journal
from carnet.runtime.processes.large_input import in_thread_if

Access = Literal["read", "write", "erase"]
RULES = {"read": Viewer.may_read, "write": Viewer.may_write, "erase": Viewer.may_erase}
PRIVATE = (
    "The session {} belongs to another person. Use another name, "
    "or have an owner set session.visibility to project, which opens every conversation in the project."
)


class SessionRepository:
    def __init__(self, journal: Journal, settings: SettingsCache, limits: Limits) -> None:
        self.journal, self._settings, self._limits = journal, settings, limits
        self.log, self.owners, self.appends = MessageLog(journal), ConversationOwners(journal), SessionLock()
        self._states = Aggregates(journal, Conversation, evolve, cache_bytes=4 << 20)
        self.requests = Aggregates(journal, RequestLog, RequestLog.evolve, cache_bytes=8 << 20)
        self._ends: LRUCache[tuple[str, str, str], SessionEnd] = LRUCache(4096)
        """Where this replica's last append left each session."""
        self._last_read: LRUCache[tuple[str, str, str], SessionEnd] = LRUCache(4096)

    def ranges(self, call: Call, name: str) -> list[StreamRange]:
        """For `Journal.read_ahead`: what is new in a session since this replica last read it."""
        known = self._last_read.get((call.tenant, call.in_project, name))
        streams = known.streams if known else SessionStreams(call.in_project, name, name)
        after = {session_stream(call.in_project, name): LAST, streams.erased_digests: LAST}
        after |= {streams.control: known.version if known else 0, streams.messages: known.count if known else LAST}
        after[streams.requests] = self.requests.version(call.tenant, streams.requests)
        return [StreamRange(stream=stream, after=version) for stream, version in after.items()]

    def remember(self, call: Call, end: SessionEnd) -> None:
        self._last_read[call.tenant, call.in_project, end.streams.name] = end

    async def load(self, call: Call, name: str, access: Access, *, written: bool = True) -> LoadedSession:
        (loaded,) = await self.load_unchecked(call, [name])
        if loaded.conversation.sessions and (first := loaded.conversation.branch_of):
            loaded = (await self.load_unchecked(call, [first]))[0].for_session(name)
        if not await self.allows(call, loaded.scope(call.tenant), access):
            if loaded.end_user != call.end_user:
                raise not_this_users(name)
            raise Forbidden(PRIVATE.format(name), code="session_private")
        if written:
            loaded.session.written()
        return loaded

    async def load_unchecked(self, call: Call, names: Sequence[str]) -> list[LoadedSession]:
        """Each name's own control stream, whoever owns it. A branch's says only where its conversation is."""
        found = await self._states.load_all(call, [session_stream(call.in_project, name) for name in names])
        states = [(each.state, each.version, each.epoch) for each in found]
        keys = [state.opened_by if state.sessions and not state.person else "" for state, _, _ in states]
        return [
            LoadedSession(
                SessionStreams(call.in_project, name, name),
                state,
                state.person or person,
                version,
                epoch,
                state.end_user,
            )
            if state.sessions
            else LoadedSession.unwritten(call, name, state, version, epoch)
            for name, (state, version, epoch), person in zip(
                names, states, await self.owners.persons(call, keys), strict=True
            )
        ]

    async def allows(self, call: Call, scope: Scope, access: Access) -> bool:
        rule = RULES[access]
        # Nearly always it is the caller's own, and then the setting need not be read.
        return rule(Viewer(call), scope) or rule(await self.viewer(call), scope)

    async def viewer(self, call: Call) -> Viewer:
        return Viewer(call, (await self._settings.of(call)).session.visibility)

    async def change(self, call: Call, name: str, decide: Callable[[Session], Sequence[Event]]) -> LoadedSession:
        """Returns the session as it is afterwards."""

        async def attempt() -> None:
            loaded = await self.load(call, name, "write", written=False)
            if not await self.journal.find_earlier_append(call) and (
                (events := decide(loaded.session)) or call.idempotency
            ):
                await self.journal.append(call, loaded.control(events), epoch=loaded.epoch)

        await self.appends.run(call, name, attempt)
        return await self.load(call, name, "write")

    async def end(self, call: Call, loaded: LoadedSession) -> SessionEnd:
        session, known = loaded.session, self._last_read.get((call.tenant, call.in_project, loaded.streams.name))
        count = call.as_of.versions.get(loaded.streams.messages) if call.as_of else None
        if known and (known.epoch, known.count) == (loaded.epoch, count) and known.count > session.first:
            end = SessionEnd.of(loaded, known.count, known.total)
        else:
            page = await self.log.read(call, loaded, session.first, limit=1, from_end=True)
            last = page.events[-1].event or session.erased.get(page.count - 1) if page.events else None
            end = SessionEnd.of(loaded, page.count, getattr(last, "total", 0))
        self.remember(call, end)
        return end

    async def draft(self, call: Call, name: str, messages: Sequence[JsonObject], form: Format | None) -> SessionDraft:
        """The session with these messages at its end. Nothing is written."""
        check_count(messages, self._limits)
        loaded, pending = await self.load(call, name, "write", written=not messages), PendingAppend()
        base, settled = await self.end(call, loaded), resolve_format(form, loaded.session.format)

        def drafted() -> SessionDraft:
            self.check(messages, settled)
            for message in messages:
                pending.add(message)
            return SessionDraft.of(loaded, base, settled, pending, datetime.now(UTC))

        return await in_thread_if(is_slow_to_count(messages), drafted) if messages else SessionDraft(loaded)

    async def append(
        self,
        call: Call,
        name: str,
        messages: Sequence[JsonObject],
        form: Format | None,
        times: Sequence[datetime | None] = (),
    ) -> int:
        """Store all of the messages or none, and return the session's count."""
        pending = self.pending(messages, times)

        async def write(end: SessionEnd) -> int:
            settled = resolve_format(form, end.format)
            return await self.write(call, end, settled, pending, lambda: self.check(messages, settled))

        async def attempt() -> int:
            known = self._ends.pop((call.tenant, call.in_project, name), None)
            if known and (known.person, known.end_user) == (call.actor.person, call.end_user):
                # Refused for its format, the batch gets a second look: the session may have been erased since.
                with contextlib.suppress(VersionConflict, Invalid):
                    return await write(known)
            return await write(await self.end(call, await self.load(call, name, "write", written=False)))

        return await self.appends.run(call, name, attempt)

    def pending(self, messages: Sequence[JsonObject], times: Sequence[datetime | None]) -> PendingAppend:
        check_count(messages, self._limits)
        pending = PendingAppend()
        for message, at in zip(messages, times or [None] * len(messages), strict=True):
            pending.add(message, at)
        return pending

    def check(self, messages: Sequence[JsonObject], form: Format, first: int = 0, name: str = "messages") -> None:
        check_messages(messages, form, self._limits, first, name)

    async def write(
        self,
        call: Call,
        end: SessionEnd,
        form: Format,
        pending: PendingAppend,
        check: Callable[[], None] = lambda: None,
    ) -> int:
        """Returns the session's count, or raises VersionConflict if it no longer ends at `end`."""

        def counted() -> list[Write]:
            check()
            return pending.writes(end, form)

        writes = await in_thread_if(is_slow_to_count([each.message for each in pending.messages]), counted)
        done = await self.journal.append(call, *writes, epoch=end.epoch)
        last, version = done.events[-1], end.version + len(writes[-2].events)
        if not done.replayed:
            total = getattr(last.event, "total", end.total)
            reached = replace(end, format=form, version=version, count=last.version, total=total, end_user_id=None)
            self._ends[call.tenant, call.in_project, end.streams.name] = reached
        return last.version

    async def message(self, call: Call, loaded: LoadedSession, index: int) -> MessageAppended | None:
        """None if it was erased."""
        if not (found := (await self.log.read(call, loaded, index, index + 1)).events):
            raise NotFound(f"This session has no message {index}.")
        event = found[0].event
        return event if isinstance(event, MessageAppended) and index not in loaded.session.erased else None

    async def summary(self, call: Call, loaded: LoadedSession, number: int) -> SnapshotWritten | None:
        """None if it was erased."""
        span = StreamRange(stream=loaded.streams.snapshots, after=number - 1, through=number)
        (part,) = await self.journal.read(call, [span])
        return next((each.event for each in part.events if isinstance(each.event, SnapshotWritten)), None)
