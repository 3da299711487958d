"""Lays a written request out as references, and finds the texts in it that the journal does not hold yet."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_json

from carnet.context.request_log.domain.delta import text_delta
from carnet.context.request_log.domain.request_log import LoggedRequest, RequestLog
from carnet.context.sessions.domain.conversation import Location
from carnet.context.sessions.domain.loaded_session import LoadedSession
from carnet.context.view.domain.cached_message import CachedMessage
from carnet.context.view.domain.history import History
from carnet.context.view.domain.layout import PlacedMessage
from carnet.context.view.domain.view import View
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.requests import LayoutEntry, RequestTextStored, Slot
from carnet.messages.rules import Placed

CREDENTIAL_FIELDS = ("authorization", "headers")
"""Where a tool that the provider calls itself, such as a remote MCP server, has its login."""
MASKED = "[not stored]"


@dataclass
class Recording:
    """Of one request. Each method adds the texts that it refers to."""

    log: RequestLog
    previous: LoggedRequest | None
    loaded: LoadedSession
    view: View
    stored: History
    texts: list[RequestTextStored] = field(default_factory=list)

    def slots(self, recall_tool: JsonObject | None, fields: JsonObject) -> dict[Slot, int]:
        frame, earlier = self.view.settings.frame, self.previous.slots if self.previous else {}
        values: dict[Slot, object] = {
            "instructions": frame.instructions.items,
            "tools": [*map(_without_credentials, frame.tools.items)],
            "recall_tool": recall_tool,
            "parameters": {name: value for name, value in fields.items() if isinstance(value, int | float)},
        }
        slots = {slot: self._text(value, [], earlier.get(slot, 0)) for slot, value in values.items() if value}
        if frame.opening:  # a client's new wording of the session's system messages, which is erased with them
            replaced = [row.group.head for row in self.view.hoisted]
            erased = any(each.erased for each in replaced)
            slots["opening"] = (
                0
                if erased
                else self._text(frame.opening, self._places(each.index for each in replaced), earlier.get("opening", 0))
            )
        return slots

    def layout(self, placed: Sequence[Placed]) -> Iterator[LayoutEntry]:
        view, texts = self.view, self.log.texts
        stored = {each.index: each for each in (*self.stored.kept, *self.stored.tail)}
        blocks = {id(block.message): block.before for block in view.blocks}
        for row in (row for row in view.hoisted if not row.group.head.erased):
            for message in row.shown.messages:
                index = row.group.head.index
                yield LayoutEntry("system", index, self._variant(message, stored[index], row.indexes))
        for place, each in enumerate(placed):
            if isinstance(each, PlacedMessage):
                if (entry := each.recorded) is None or (entry.text and entry.text not in texts):
                    text = self._variant(each.message, stored[each.source], each.sources)
                    entry = LayoutEntry("message", each.source, text, each.sources[0], each.origin, each.after_gap)
                    each.recorded = entry
                yield entry
            elif id(each.message) in blocks:
                yield LayoutEntry("memories", blocks[id(each.message)])
            elif place == 0 and view.history.summary:
                yield LayoutEntry("summary", 0)
            else:  # past the provider's preamble, these are rounds of recall, which may quote any message
                yield LayoutEntry("carnet", 0, self._text(each.message, None if place else []))

    def unread(self) -> Iterator[str]:
        memories = self.view.memories
        yield from (id_ for id_ in memories.recall_state.tracked if id_ not in memories.texts)
        yield from {each.id for each in memories.recall_state.excerpts() if not memories.quotes.get(each)}

    def _variant(self, message: JsonObject, stored: CachedMessage, group: Sequence[int]) -> int:
        """0 for a message that was sent as it is stored, and for an erased question that its client has sent again."""
        if (stored.whole and message == stored.message) or (stored.erased and stored.role == "user"):
            return 0
        return self._text(
            message, self._places([stored.index, *group]), original=stored.message if stored.whole else None
        )

    def _places(self, indexes: Iterable[int]) -> list[Location]:
        locate, name = self.loaded.conversation.locate, self.loaded.streams.name
        return [locate(name, index) for index in dict.fromkeys(indexes)]

    def _text(
        self, value: object, made_from: list[Location] | None, base: int = 0, original: JsonObject | None = None
    ) -> int:
        written = to_json(value)
        digest = hashlib.blake2b(to_json(made_from) + written, digest_size=12).hexdigest()
        if known := self.log.by_digest.get(digest):
            return known
        earlier = self.log.text(base)
        delta = text_delta(earlier or (to_json(original).decode() if original else ""), written.decode())
        self.texts.append(
            RequestTextStored(digest=digest, delta=delta, base=base if earlier else 0, made_from=made_from)
        )
        return -len(self.texts)


def _without_credentials(tool: JsonObject) -> JsonObject:
    return tool | {name: MASKED for name in CREDENTIAL_FIELDS if tool.get(name)}
