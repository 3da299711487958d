"""Writes a recorded request again, from what the journal still holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic_core import from_json, to_json

from carnet.context.request_log.domain.delta import patched_text
from carnet.context.request_log.domain.request_log import Layout, LoggedRequest, RequestLog
from carnet.context.sessions.domain.recall_state import RecallState
from carnet.context.turns.domain.recording import MASKED
from carnet.context.view.domain.excerpt_blocks import as_given
from carnet.context.view.domain.instructions_and_tools import Section, frame_of
from carnet.context.view.domain.memory_blocks import MemoryBlock, MemoryBlocks
from carnet.contracts.base import JsonObject
from carnet.contracts.context.api.prepare import Given
from carnet.contracts.context.api.sent_requests import SentMessage
from carnet.contracts.context.api.sessions import Format, StoredMessage
from carnet.contracts.context.events.requests import LayoutEntry, Slot
from carnet.contracts.memory.internal.excerpts import Quote
from carnet.contracts.memory.internal.instructions import ProjectInstructions
from carnet.contracts.memory.internal.recall import MemoryText
from carnet.domain.cached_property import cached_property
from carnet.messages import CODECS, text_message
from carnet.messages.codec import ERASED
from carnet.messages.hidden_calls import HIDDEN_CALLS
from carnet.messages.rules import Placed, rules_of

ERASED_TEXT = "[Erased.]"
_ERASED_MEMORY = MemoryText(text=ERASED_TEXT, author="")


@dataclass(frozen=True)
class Replay:
    log: RequestLog
    logged: LoggedRequest
    layout: Layout
    format: Format
    stored: Mapping[int, StoredMessage]
    summary: str | None
    """None if there was none, or if it has been erased."""
    recall_state: RecallState
    told: ProjectInstructions

    def slot(self, name: Slot) -> Any:
        return self.log.value(self.logged.slots.get(name, 0))

    @cached_property
    def opening(self) -> list[JsonObject]:
        if "opening" not in self.logged.slots:
            return []
        return self.slot("opening") or [text_message("system", ERASED)]

    @cached_property
    def messages(self) -> list[SentMessage]:
        blocks = self._blocks()
        return [self._message(entry, blocks) for entry in self.layout.entries]

    @cached_property
    def request(self) -> JsonObject:
        rules, pairs = rules_of(self.format), [*zip(self.layout.entries, self.messages, strict=True)]
        system = [each.message for entry, each in pairs if entry.source == "system"]
        placed = (Placed(each.message, e.origin, e.group, e.after_gap) for e, each in pairs if e.source != "system")
        lost = {
            index
            for each in self.layout.omissions
            if each.reason == "reasoning" and rules.binds_reasoning
            for index in range(each.first, each.last + 1)
        }
        history = [
            rules.without_reasoning([each.message])[0] if each.index in lost else each.message
            for each in rules.arranged([*placed])
        ]
        frame = replace(
            frame_of(None, self.slot("tools"), self.told, len),
            instructions=Section(self.slot("instructions") or [], 0),
            opening=self.opening,
        )
        request = frame.request(CODECS[self.format], system, history, joined=self.logged.record.joined)
        return HIDDEN_CALLS[self.format].with_tool(request, tool) if (tool := self.slot("recall_tool")) else request

    @property
    def exact(self) -> bool:
        """A message that was erased before the request was sent as a placeholder."""
        before = {
            i for each in self.layout.omissions if each.reason == "erased" for i in range(each.first, each.last + 1)
        }
        since = any(each.erased and each.index not in before for each in self.messages)
        masked = any(MASKED in tool.values() for tool in self.slot("tools") or ())
        return not (since or masked) and len(to_json(self.request)) == self.logged.record.size

    def _message(self, entry: LayoutEntry, blocks: Iterator[tuple[MemoryBlock, list[Given]]]) -> SentMessage:
        match entry.source:
            case "system" | "message":
                return self._said(entry)
            case "memories" if found := next(blocks, None):
                block, given = found
                erased = any(each.text is None for each in given)
                return SentMessage(source="memories", index=None, message=block.message, memories=given, erased=erased)
            case "summary" if self.summary is not None:
                return SentMessage(source="summary", index=None, message=text_message("user", self.summary))
            case "carnet" if added := self.log.value(entry.text):
                return SentMessage(source="carnet", index=None, message=added)
        return SentMessage(source=entry.source, index=None, message=text_message("user", ERASED_TEXT), erased=True)

    def _said(self, entry: LayoutEntry) -> SentMessage:
        stored, variant = self.stored[entry.number], self.log.texts.get(entry.text)
        message, erased = stored.message, stored.erased
        if variant and (not erased or all(isinstance(step, str) for step in variant.delta)):
            message = from_json(patched_text(to_json(message).decode(), variant.delta))
        return SentMessage(
            source=entry.source, index=stored.index, message=message, author=stored.author, erased=erased
        )

    def _blocks(self) -> Iterator[tuple[MemoryBlock, list[Given]]]:
        """Each with its memories. One that was shown and has since been erased keeps its place, without its text."""
        unread, state = set(self.logged.record.unread), self.recall_state
        known = {id_: each.wording for id_, each in self.told.given.items() if each.wording}
        texts = {id_: known.get(id_, _ERASED_MEMORY) for id_ in state.tracked if id_ not in unread}
        read = {each.excerpt: each for each in self.told.quotes}
        quotes = {
            each: read.get(each, Quote(each, "user", "", ERASED_TEXT))
            for each in state.excerpts()
            if each.id not in unread
        }
        shown = {entry.number for entry in self.layout.entries if entry.source == "memories"}
        for block in MemoryBlocks(state, texts, quotes).blocks(max(shown, default=0) + 1, shown, len):
            given = {each.excerpt.id: Given(id=each.excerpt.id, kind="message") for each in block.quotes}
            given |= {each.id: each for each in as_given(each for each in block.quotes if each.excerpt in read)}
            remembered = (
                Given(id=each.id, kind=each.kind, text=known[each.id].text if each.id in known else None)
                for each in block.memories
            )
            yield block, [*remembered, *given.values()]
