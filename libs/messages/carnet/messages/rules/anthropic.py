"""Anthropic's rules on thinking and on a whole body, and what they make of a message."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from carnet.contracts.base import JsonObject
from carnet.messages.anthropic import cache_markers
from carnet.messages.anthropic.repair import EMPTY, TOOL_CHANGES, is_directive, is_turn_scoped
from carnet.messages.chat.blocks import THINKING, as_blocks, blocks_of
from carnet.messages.rules import anthropic_order, server_tools
from carnet.messages.rules.base import NO_TRAITS, Placed, RequestRules, Traits, without


class AnthropicRules(RequestRules):
    binds_reasoning = True

    def traits(self, message: JsonObject) -> Traits:
        content = message.get("content")
        traits = Traits(
            has_reasoning=bool(blocks_of(content, *THINKING)),
            replaces_history=anthropic_order.summary_place(message) is not None,
            is_directive=is_directive(message),
            changes_tools=bool(blocks_of(content, *TOOL_CHANGES)),
            is_turn_scoped=is_turn_scoped(message),
            open_calls=server_tools.open_calls(message),
            earlier_calls=server_tools.earlier_calls(message),
            loaded_tools=tuple(_loaded_tools(content)),
        )
        return NO_TRAITS if traits == NO_TRAITS else traits

    def without_reasoning(self, turn: Sequence[JsonObject]) -> list[JsonObject]:
        return [_without_thinking(each) if blocks_of(each.get("content"), *THINKING) else each for each in turn]

    def arranged(self, history: list[Placed]) -> list[Placed]:
        traits = [each.traits or self.traits_of(each) for each in history]
        return anthropic_order.ordered(history, [each for each in traits if each is not NO_TRAITS])

    def bound_form(self, part: JsonObject) -> bytes:
        return json.dumps(_as_read(part, 0), separators=(",", ":")).encode()

    def body(self, fields: JsonObject, request: JsonObject, *, turn_lost_reasoning: bool) -> JsonObject:
        match fields:
            case {"thinking": {"type": "enabled"}} if turn_lost_reasoning:
                fields = _with_thinking_off(fields)
        body = fields | request
        return cache_markers.within_limit(body) if fields.get(cache_markers.MARKER) else body


def _without_thinking(message: JsonObject) -> JsonObject:
    return {**message, "content": [block for block in message["content"] if block["type"] not in THINKING] or EMPTY}


def _with_thinking_off(fields: JsonObject) -> JsonObject:
    """With a fixed budget, a tool loop must open with thinking. Adaptive thinking has no such rule."""
    off = without(fields, "thinking")
    match fields:
        case {"context_management": {"edits": list(edits)} as management}:  # clearing it is refused once it is off
            left = [e for e in edits if not (isinstance(e, dict) and str(e.get("type")).startswith("clear_thinking"))]
            off["context_management"] = {**management, "edits": left}
    return off


def _as_read(part: Any, depth: int) -> Any:
    """Without what the model never sees: markers, null fields, the order of fields, and text as a string or a block."""
    if isinstance(part, list):
        return [_as_read(item, depth) if isinstance(item, dict) else item for item in part]
    if not isinstance(part, dict) or depth > cache_markers.DEEPEST:
        return part
    read = {name: value for name, value in sorted(part.items()) if value is not None and name != cache_markers.MARKER}
    for name in read.keys() & {"system", "tools", "content", "source"}:
        read[name] = _as_read(as_blocks(read[name]), depth + 1)
    return read


def _loaded_tools(content: Any) -> Iterator[str]:
    pending = [content]
    while pending:
        match pending.pop():
            case list(blocks):
                pending += blocks
            case {"type": "tool_reference", "tool_name": str(name)} | {"type": "tool_reference", "name": str(name)}:
                yield name
            case dict(block):
                pending += filter(None, map(block.get, ("content", "tool", "tool_references", "tool_changes")))
