"""One session of a conversation, as of one version of its control stream."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from carnet.context.sessions.domain.conversation import Conversation, Segment
from carnet.context.sessions.domain.session import Session
from carnet.contracts.calls import Call
from carnet.contracts.context.events.sessions import BranchChanged, session_stream
from carnet.contracts.event_records import Write
from carnet.contracts.events import Event
from carnet.contracts.journal.internal.event_store import LAST
from carnet.contracts.memory.events.index_inputs import messages_stream
from carnet.contracts.scope import Scope
from carnet.contracts.stream_id import StreamId
from carnet.domain.cached_property import cached_property


@dataclass(frozen=True, slots=True)
class SessionStreams:
    project: str
    name: str
    conversation: str
    """The name of the conversation's first session."""

    @property
    def control(self) -> StreamId:
        return session_stream(self.project, self.conversation)

    @property
    def messages(self) -> StreamId:
        return messages_stream(self.project, self.name)

    @property
    def snapshots(self) -> StreamId:
        return StreamId.of("snapshots", self.project, self.conversation)

    @property
    def requests(self) -> StreamId:
        return StreamId.of("requests", self.project, self.conversation)

    @property
    def erased_digests(self) -> StreamId:
        return StreamId.of("erased", self.project, self.conversation)

    def tag_events(self, events: Sequence[Event]) -> list[Event]:
        """The events for the control stream, marked as this session's."""
        marked = events and self.name != self.conversation
        return [BranchChanged(branch=self.name, events=len(events)), *events] if marked else list(events)


@dataclass(frozen=True)
class LoadedSession:
    streams: SessionStreams
    conversation: Conversation
    person: str
    """The owner, or the caller's person if nothing is written yet."""
    version: int
    epoch: int
    end_user: str | None = None
    """The hash of the end user whose it is, or of the call's if nothing is written yet."""
    end_user_id: str | None = field(default=None, repr=False)
    """Set only while nothing is written."""

    @classmethod
    def unwritten(cls, call: Call, name: str, state: Conversation, version: int, epoch: int) -> "LoadedSession":
        """A name that is free. The first write makes it the caller's, and their end user's."""
        streams = SessionStreams(call.in_project, name, name)
        return cls(streams, state, call.actor.person, version, epoch, call.end_user, call.end_user_id)

    def scope(self, tenant: str) -> Scope:
        return Scope(tenant, self.streams.project, self.person, self.end_user)

    @cached_property
    def session(self) -> Session:
        return self.conversation.session(self.streams.name)

    @cached_property
    def path(self) -> tuple[Segment, ...]:
        return self.conversation.path(self.streams.name)

    @property
    def ends(self) -> dict[str, int]:
        """The sessions on a branch's path, each with the index at which the branch leaves it."""
        ends = [*(each.first for each in self.path[1:]), LAST]
        return {segment.session: end for segment, end in zip(self.path, ends, strict=True)}

    def for_session(self, name: str) -> "LoadedSession":
        """Another session of the same conversation."""
        return replace(self, streams=replace(self.streams, name=name))

    def control(self, events: Sequence[Event]) -> Write:
        """The journal refuses it if the conversation has changed since it was read."""
        return Write(self.streams.control, self.version, self.streams.tag_events(events))
