"""Where Anthropic lets a message stand. One that may not stand at its place waits for the next that will do."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

from carnet.contracts.base import JsonObject
from carnet.messages.anthropic.repair import as_user_text, is_directive
from carnet.messages.chat.blocks import blocks_of
from carnet.messages.rules import server_tools
from carnet.messages.rules.base import Placed, Traits


def summary_place(message: JsonObject) -> int | None:
    """Of its last `compaction` block. One without content is a failed attempt, and stands for nothing."""
    blocks = content if isinstance(content := message.get("content"), list) else []
    places = [at for at, block in enumerate(blocks) if block["type"] == "compaction" and block.get("content")]
    return places[-1] if places else None


def ordered(history: list[Placed], traits: Sequence[Traits]) -> list[Placed]:
    """`traits` are those of its messages, and tell which rules need not be tried."""
    history, ahead = _summary_first(history) if any(each.replaces_history for each in traits) else (history, [])
    spans_messages = any(each.open_calls or each.earlier_calls for each in traits)
    arranged: list[Placed] = []
    ours, system = list[Placed](), list[Placed]()
    blocked = bool(ahead)

    def release_ours() -> None:
        if not blocked:
            arranged.extend([*ahead, *ours])
            ahead.clear()
            ours.clear()

    def release_system() -> None:
        """It must follow a user or a paused turn, and come last or just before the assistant."""
        last = arranged[-1].message if arranged else {"role": ""}
        for placed in [] if blocked else system.copy():
            directs = is_directive(placed.message)
            if last["role"] == "user" or (not directs and server_tools.ends_with_result(last)):
                arranged.append(placed)
            elif directs:
                continue
            else:
                arranged.append(replace(placed, message=as_user_text(placed.message), origin="changed"))
            system.remove(placed)

    for placed, waiting in server_tools.paired(history) if spans_messages else zip(history, repeat(False)):
        message = placed.message
        if placed.origin == "carnet":
            ours.append(placed)
        elif message["role"] == "system" and (message.get("content") or blocked):
            system.append(placed)
        else:
            answers = message["role"] == "assistant"
            if (ours or ahead) and not (answers and arranged and server_tools.ends_with_result(arranged[-1].message)):
                release_ours()
            if system and answers:
                release_system()
            arranged.append(placed)
            blocked = waiting or bool(blocks_of(message.get("content"), "tool_use"))
    if not (arranged and server_tools.ends_with_result(arranged[-1].message)):  # or a paused turn would not resume
        release_ours()
    release_system()
    return arranged


def _summary_first(history: list[Placed]) -> tuple[list[Placed], list[Placed]]:
    """The history from the provider's summary on, and what stood ahead of that, which it would refuse or ignore."""
    for at in range(len(history) - 1, -1, -1):
        if (place := summary_place(message := history[at].message)) is not None:
            first = replace(history[at], message={**message, "content": message["content"][place:]})
            system = [each for each in history[:at] if each.message["role"] == "system"]
            ahead = [each for each in history[:at] if each.message["role"] != "system"]
            return [first, *system, *history[at + 1 :]], [each for each, _ in server_tools.paired(ahead)]
    return history, []
