"""Clients that send their whole history on each call. Every answer is different, as a model's are."""

import itertools
import json
import random
import re

from benchmarks.coding_sessions import NOUNS, VERBS
from carnet.contracts.base import JsonObject
from carnet.contracts.context.api.sessions import Format
from carnet.messages import CODECS
from tests.support.chats import answering, assistant, user

PATHS: dict[Format, str] = {"openai": "/v1/chat/completions", "anthropic": "/v1/messages", "responses": "/v1/responses"}
MODELS: dict[Format, str] = {"openai": "gpt-5", "anthropic": "claude-sonnet-4-5", "responses": "gpt-5"}
TOOL, MARK = "read_source", re.compile(rb"turn_\d+")
RESULT_TOKENS, RESULT_LINES = 2000, 118
_marks = (f"turn_{number}" for number in itertools.count(100_000))


def answer_to(form: Format, mark: str, *, calls_tool: bool) -> JsonObject:
    """To a message that ends in the mark. The client makes it too, and so need not parse the reply."""
    text = f"The figures of {mark} are checked. Both ledgers match, and nothing else needs attention there."
    arguments = {"path": f"src/{mark}.py"}
    function = {"name": TOOL, "arguments": json.dumps(arguments)}
    if form == "anthropic":
        use = {"type": "tool_use", "id": f"call_{mark}", "name": TOOL, "input": arguments}
        return assistant([use if calls_tool else {"type": "text", "text": text}])
    if form == "responses" and calls_tool:
        return {
            "type": "function_call",
            "id": f"fc_{mark}",
            "call_id": f"call_{mark}",
            "status": "completed",
        } | function
    if form == "responses":
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": f"msg_{mark}", "status": "completed"} | assistant(content)
    calls = [{"id": f"call_{mark}", "type": "function", "function": function}]
    return assistant(None) | {"tool_calls": calls} if calls_tool else assistant(text)


class Conversation:
    """A chat of short messages, or with `tools` an agent whose every step reads a file of `RESULT_TOKENS`."""

    def __init__(
        self, form: Format, messages: int, *, tools: bool = False, stream: bool = False, opening: str = ""
    ) -> None:
        self.form, self.streams, self.mark, self._tools = form, stream, "", tools
        self._history, self._dice, codec = bytearray(), random.Random(next(_marks)), CODECS[form]
        fields: JsonObject = {"model": MODELS[form], "stream": stream}
        if form == "anthropic":
            fields["max_tokens"] = 1024
        if tools:
            schema = {"type": "object", "properties": {"path": {"type": "string"}}}
            fields["tools"] = [codec.write_tool(TOOL, "Reads a file.", schema)]
        self._head, self._opening = json.dumps(fields | {codec.history_field: []}).encode()[:-2], opening
        for _ in range(messages // 2):
            self._add_turn()

    def next_body(self) -> bytes:
        """With the answer to the last one, and a new message."""
        self._add_turn()
        return b"".join((self._head, self._history[:-1], b"]}"))

    def _add_turn(self) -> None:
        last, self.mark = self.mark, next(_marks)
        if last and self._tools:
            said = answering(self.form, [f"call_{last}"], [f"{self._source()}\n# {self.mark}"])
        else:
            said = [user(f"{'' if last else self._opening} Carry on with the audit, at {self.mark}".strip())]
        for message in [answer_to(self.form, last, calls_tool=self._tools), *said] if last else said:
            self._history += json.dumps(message).encode() + b","

    def _source(self) -> str:
        pick, lines = self._dice.choice, range(RESULT_LINES)
        return "\n".join(f"    {pick(NOUNS)}_{n} = {pick(VERBS)}({pick(NOUNS)}.total, limit={n * 7})" for n in lines)
