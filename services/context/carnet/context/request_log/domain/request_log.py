"""A conversation's recorded requests, and how their deltas are resolved."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json

from carnet.context.request_log.domain.delta import patched, patched_text
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.requests import LayoutEntry, Omission, RequestRecorded, RequestTextStored, Slot
from carnet.contracts.event_records import RecordedEvent

T = TypeVar("T")

RESOLVED = 8


class Layout(NamedTuple):
    entries: Sequence[LayoutEntry] = ()
    omissions: Sequence[Omission] = ()


@dataclass(frozen=True, slots=True)
class LoggedRequest:
    number: int
    position: int
    actor: str
    at: datetime
    record: RequestRecorded

    def version_of(self, text: int) -> int:
        return text if text >= 0 else self.number - self.record.texts - text - 1

    @property
    def slots(self) -> dict[Slot, int]:
        return {slot: self.version_of(text) for slot, text in self.record.slots.items()}


@dataclass
class RequestLog:
    """It only grows, and an erasure has it folded afresh, so a thread may look things up in it."""

    requests: dict[int, LoggedRequest] = field(default_factory=dict)
    latest: dict[str, LoggedRequest] = field(default_factory=dict)
    """By session."""
    texts: dict[int, RequestTextStored] = field(default_factory=dict)
    """By version, those that are not erased."""
    by_digest: dict[str, int] = field(default_factory=dict)
    """Those that can be read."""
    _layouts: dict[int, Layout] = field(default_factory=dict)
    _resolved: dict[int, str] = field(default_factory=dict)

    def evolve(self, recorded: RecordedEvent) -> "RequestLog":
        match event := recorded.event:
            case RequestRecorded():
                logged = LoggedRequest(recorded.version, recorded.position, recorded.actor, recorded.at, event)
                self.requests[recorded.version] = self.latest[event.session] = logged
            case RequestTextStored():
                self.texts[recorded.version] = event
                if not event.base or self._readable(event.base):
                    self.by_digest[event.digest] = recorded.version
        return self

    def newest(self, sessions: Sequence[str], since: int) -> LoggedRequest | None:
        """Of the last of these sessions that has had a request after this position in the journal."""
        found = (self.latest.get(name) for name in reversed(sessions))
        return next((each for each in found if each and each.position > since), None)

    def made_from(self, messages: Collection[tuple[str, int]] | None) -> list[int]:
        """The versions of the texts that go with these messages, or of all."""
        return [
            version
            for version, text in self.texts.items()
            if messages is None or text.made_from is None or any(each in messages for each in text.made_from)
        ]

    def layout(self, number: int) -> Layout:
        known, chain, at = self._layouts, list[LoggedRequest](), number
        while at in self.requests and at not in known:
            chain.append(self.requests[at])
            at = chain[-1].record.base
        entries, omissions = known.get(at, Layout())
        for logged in reversed(chain):
            steps = [
                step._replace(text=logged.version_of(step.text))
                if isinstance(step, LayoutEntry) and step.text < 0
                else step
                for step in logged.record.layout
            ]
            entries = patched(entries, steps, LayoutEntry)
            omissions = patched(omissions, logged.record.omissions, Omission)
        self._layouts = _with(known, number, layout := Layout(entries, omissions))
        return layout

    def text(self, version: int) -> str | None:
        """One that builds on no message. None if it was erased."""
        known, chain, at = self._resolved, list[RequestTextStored](), version
        while at in self.texts and at not in known:
            chain.append(self.texts[at])
            at = chain[-1].base
        if not version or (at and at not in known):
            return None
        text = known.get(at, "")
        for stored in reversed(chain):
            text = patched_text(text, stored.delta)
        self._resolved = _with(known, version, text)
        return text

    def value(self, version: int) -> Any:
        text = self.text(version)
        return None if text is None else from_json(text)

    def instructions(self, session: str) -> list[JsonObject]:
        """Each wording that a session's requests had, other than its own system messages."""
        slots = (each.slots for each in [*self.requests.values()] if each.record.session == session)
        versions = dict.fromkeys(
            text for each in slots for slot, text in each.items() if slot in ("instructions", "opening")
        )
        return [message for version in versions for message in self.value(version) or ()]

    def _readable(self, version: int) -> bool:
        return version in self.texts and self.texts[version].digest in self.by_digest


def _with(known: dict[int, T], key: int, value: T) -> dict[int, T]:
    """A copy, since another thread may be reading the original."""
    return dict([*(each for each in known.items() if each[0] != key), (key, value)][-RESOLVED:])
