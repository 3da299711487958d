"""The history that a client sent, with the digests that it is matched by."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from carnet.context.matching.domain.fingerprints import Digester, Sketch
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.sessions import Speaker
from carnet.contracts.context.internal import ProxiedHistory
from carnet.domain.cached_property import cached_property
from carnet.messages import CODECS, Message, instructions_identity, read_message

QUESTION_MESSAGES = 3


class SentMessage(NamedTuple):
    role: Speaker
    digest: str
    is_optional: bool

    @classmethod
    def of(cls, message: JsonObject, digester: Digester) -> "SentMessage":
        view = read_message(message)
        return cls(view.role, digester.of_message(view), view.is_optional)


def known_by(answer: Sequence[Message] | Sequence[SentMessage]) -> int:
    """The place of the last of an answer's messages that every client sends back."""
    return max(range(len(answer)), key=lambda at: (answer[at].role == "assistant", not answer[at].is_optional, at))


class ClientHistory:
    def __init__(self, sent: ProxiedHistory, digester: Digester, messages: Sequence[SentMessage]) -> None:
        self.sent, self.format, self.digester = sent, sent.format, digester
        # Agents put the time in the system messages that they open with, so those never tell one chat from another.
        opening = takewhile(lambda message: message.role == "system", [] if sent.previous else messages[:-1])
        self.leading_digests = [message.digest for message in opening]
        first = len(self.leading_digests)
        self.leading, self.body, self._messages = sent.messages[:first], sent.messages[first:], messages[first:]
        self.roles = [message.role for message in self._messages]
        self.digests = [message.digest for message in self._messages]
        self.system = digester.of(instructions_identity(sent.system), self.leading_digests)
        self.agent = digester.of("agent", sent.agent) if sent.agent else None
        self._sketches: dict[int, Sketch] = {}

    def __len__(self) -> int:
        return len(self.body)

    def sketch(self, position: int) -> Sketch:
        if position not in self._sketches:
            self._sketches[position] = self.digester.sketch(self.body[position])
        return self._sketches[position]

    @cached_property
    def answers(self) -> list[int]:
        """The position by which each answer that follows a message is known, the newest first."""
        return [at for at, start in reversed(self._answer_starts.items()) if start]

    @cached_property
    def _answer_starts(self) -> dict[int, int]:
        """By the position of the message that each answer is known by."""
        own = [at for at, role in enumerate(self.roles) if role == "assistant"]
        if not CODECS[self.format].answers_in_items:
            return dict(zip(own, own, strict=True))
        starts = [at for at in own if not at or self.roles[at - 1] != "assistant"]
        ends = [at for at in own if self.roles[at + 1 : at + 2] != ["assistant"]]
        return {
            start + (end > start and known_by(self._messages[start : end + 1])): start
            for start, end in zip(starts, ends, strict=True)
        }

    def exchange(self, answer: int) -> tuple[str, str]:
        """The digests of the message before one of the `answers`, and of that answer's last."""
        return self.digests[self._answer_starts[answer] - 1], self.digests[answer]

    @property
    def last_exchange(self) -> str:
        return "".join(self.exchange(self.answers[0]) if self.answers else self.digests[-2:])

    @cached_property
    def newest_question(self) -> int | None:
        """The position of the newest user's message, unless it has been answered and so is history."""
        for at in range(len(self) - 1, -1, -1):
            if self.roles[at] == "user":
                return at
            if self.roles[at] == "assistant" and at < len(self) - 1:  # a last one is the start of the answer
                break
        return None

    def question(self, position: int) -> bytes:
        """The segments of what an answer at this position replies to.

        A reminder may be a message of its own. And since some clients keep no tool loops, an answer to a tool's result
        replies to the message that opened the turn as well.
        """
        position = self._answer_starts.get(position, position)
        asked, end = [position - 1] if self.roles[position - 1] == "tool" else [], self._openers[position - 1]
        before = range(end, max(-1, end - QUESTION_MESSAGES), -1)
        asked += takewhile(lambda at: self.roles[at] in ("user", "system"), before)
        return b"".join(bytes.fromhex(each.calls) or each.segments for each in map(self.sketch, asked))

    @cached_property
    def _openers(self) -> list[int]:
        """For each position, the nearest one up to it that is neither the assistant's nor a tool's."""
        nearest = -1
        return [nearest := at if role in ("user", "system") else nearest for at, role in enumerate(self.roles)]
