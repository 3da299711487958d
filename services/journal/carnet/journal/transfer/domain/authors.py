"""Keys stay behind in an export. This keeps who wrote what, and gives the exporter's own data to the importer."""

import json
from dataclasses import dataclass, field

from carnet.contracts.calls import Actor
from carnet.contracts.context.events.requests import RequestRecorded
from carnet.contracts.context.events.sessions import SessionOpenedV1
from carnet.contracts.journal.api.export import ExportedEvent
from carnet.contracts.journal.events import AuthorExported, author_stream
from carnet.contracts.policy.events.access import KeyCreated
from carnet.contracts.research.events import RunStarted, RunStartedV1
from carnet.contracts.stream_id import StreamId


def without_key(event: ExportedEvent) -> ExportedEvent | None:
    """Any other event passes as it is. None for a key whose record is damaged."""
    if event.type != KeyCreated.type:
        return event
    if event.payload is None:
        return None
    key = KeyCreated.model_validate_json(event.payload)
    payload = AuthorExported(id=key.id, name=key.name, person=key.person).model_dump_json()
    changes = {"stream": author_stream(key.id), "version": 1, "type": AuthorExported.type, "payload": payload}
    return event.model_copy(update=changes)


def _preferences_stream(person: str) -> StreamId:
    return StreamId.of("preferences", person)


@dataclass
class AuthorReassignment:
    exporter: str | None
    """A person's id."""
    importer: Actor
    _authors: set[str] = field(default_factory=set)

    def applied(self, event: ExportedEvent) -> ExportedEvent:
        if event.type == AuthorExported.type:
            self._authors.add(event.stream)
        if self.exporter and event.stream == _preferences_stream(self.exporter):
            event = event.model_copy(update={"stream": _preferences_stream(self.importer.person)})
        # An export of format 1 names no authors. Its sessions were open to the whole project.
        if event.type == SessionOpenedV1.type and author_stream(event.actor) not in self._authors:
            return event.model_copy(update={"actor": self.importer.id})
        if event.type in (RunStarted.type, RunStartedV1.type) and event.payload:
            run = (RunStarted if event.type == RunStarted.type else RunStartedV1).model_validate_json(event.payload)
            if run.actor.person == self.exporter or author_stream(event.actor) not in self._authors:
                starter = run.actor.model_copy(update={"person": self.importer.person})
                return event.model_copy(update={"payload": run.model_copy(update={"actor": starter}).model_dump_json()})
        if self.exporter and event.payload and self.exporter in event.payload:
            match fields := json.loads(event.payload):
                case {"person": self.exporter}:
                    fields["person"] = self.importer.person
                case {"guidance": [self.exporter, *versions]} if event.type == RequestRecorded.type:
                    fields["guidance"] = [self.importer.person, *versions]
                case _:
                    return event
            return event.model_copy(update={"payload": json.dumps(fields, ensure_ascii=False)})
        return event
