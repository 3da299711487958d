"""Names each prefix of a client's history by a digest, which is the same however the client writes a message back.

Clients drop or add empty fields, move cache markers, leave out thinking, and print tool arguments anew. So a message is
known by what it says: its role, its content, and its calls.
"""

import hmac
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from carnet.contracts.model import JsonObject
from carnet.contracts.proxy import Conversation

_UNSAID = ("thinking", "redacted_thinking")
_encoded = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(frozen=True, slots=True)
class Lineage:
    leading: Sequence[JsonObject]
    """The system messages that it opens with. Agents put the time in these, so a change does not make another chat."""
    body: Sequence[JsonObject]
    digests: Sequence[str]
    """Of the body up to and including each message."""
    system: str

    def answered_by(self, length: int) -> int:
        """How many of the first `length` messages it takes to include their last answer."""
        return next((at for at in range(length, 0, -1) if self.body[at - 1].get("role") == "assistant"), 0)

    def opening(self) -> int:
        """How many messages come before the first answer."""
        return next((at for at, each in enumerate(self.body) if each.get("role") == "assistant"), len(self.body))

    def since(self, start: int) -> list[JsonObject]:
        """The messages from a place in the body on. Below 0, that is within the leading system messages."""
        return [*self.leading, *self.body][len(self.leading) + start :]

    def following(self, secret: bytes, message: JsonObject) -> "Lineage":
        digest = chained(secret, self.digests[-1], message)
        return replace(self, body=[*self.body, message], digests=[*self.digests, digest])


def lineage_of(secret: bytes, scope: str, conversation: Conversation) -> Lineage:
    messages = conversation.messages
    leading = list(takewhile(lambda message: message.get("role") in ("system", "developer"), messages[:-1]))
    digest, digests = f"{conversation.format}:{scope}", []
    for message in messages[len(leading) :]:
        digests.append(digest := chained(secret, digest, message))
    system = _keyed(secret, _encoded([_content(conversation.system), *map(gist, leading)]))
    return Lineage(leading, messages[len(leading) :], digests, system)


def chained(secret: bytes, before: str, message: JsonObject) -> str:
    return _keyed(secret, before + _encoded(gist(message)))


def gist(message: JsonObject) -> list[Any]:
    """It takes any JSON, since messages are checked only when they are stored."""
    role, calls = message.get("role"), message.get("tool_calls")
    return [
        role,
        message.get("name") if role == "user" else message.get("tool_call_id"),
        _content(message.get("content")) or _content(message.get("refusal")),
        [*map(_call, calls)] if isinstance(calls, list) else [],
        message.get("function_call"),
    ]


def _keyed(secret: bytes, text: str) -> str:
    return hmac.digest(secret, text.encode(), "sha256")[:16].hex()


def _content(content: Any) -> list[Any]:
    parts = map(_block, content) if isinstance(content, list) else [content]
    return [part for part in parts if part]


def _block(block: Any) -> Any:
    match block:
        case {"type": "text", "text": text}:
            return text
        case {"type": "tool_use"}:
            return [block.get("id"), block.get("name"), block.get("input")]
        case {"type": "tool_result"}:
            return [block.get("tool_use_id"), _content(block.get("content")), bool(block.get("is_error"))]
        case {"type": kind} if kind in _UNSAID:
            return None
        case dict():
            return {name: value for name, value in block.items() if value is not None and name != "cache_control"}
    return block


def _call(call: Any) -> Any:
    match call:
        case {"function": {"name": name, **function}}:
            try:
                return [call.get("id"), name, json.loads(str(function.get("arguments") or "{}"))]
            except (ValueError, RecursionError):
                return [call.get("id"), name, function.get("arguments")]
        case dict():
            return [call.get("id"), call.get("custom")]
    return call
