"""What surrounds the history in a request: instructions, the project's guidance, decisions and tools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from carnet.contracts.base import JsonObject
from carnet.contracts.context.api.prepare import Given
from carnet.contracts.memory.internal.instructions import ProjectInstructions
from carnet.domain.instruction_text import decisions_text, guidance_text
from carnet.messages import Codec, message_tokens, text_message
from carnet.messages.rules import rules_of
from carnet.messages.tokens import TokenCounter, deferred_tools, tools_tokens


@dataclass(frozen=True, slots=True)
class Section:
    items: Sequence[JsonObject]
    tokens: int


@dataclass(frozen=True, slots=True)
class RequestFrame:
    instructions: Section
    guidance: Section
    decisions: Section
    tools: Section
    given: list[Given]
    deferred: Mapping[str, JsonObject]
    """The tools, by name, that take no room until a message loads them."""
    replaces_system: bool = False
    """Whether the instructions stand in for the system messages that the session opens with."""
    opening: Sequence[JsonObject] = ()
    """Those that a client sent in their place. They are counted with the instructions."""

    def of_agent(self, system: Sequence[JsonObject], tools: list[JsonObject], count: TokenCounter) -> "RequestFrame":
        """With these instructions and tools."""
        instructions = Section(system, sum(message_tokens(message, count) for message in system))
        offered = Section(tools, tools_tokens(tools, count))
        return replace(self, instructions=instructions, tools=offered, deferred=deferred_tools(tools))

    def opening_with(self, system: Sequence[JsonObject], count: TokenCounter) -> "RequestFrame":
        tokens = self.instructions.tokens + sum(message_tokens(message, count) for message in system)
        return replace(
            self, instructions=Section(self.instructions.items, tokens), replaces_system=True, opening=system
        )

    @property
    def tokens(self) -> int:
        return self.instructions.tokens + self.guidance.tokens + self.decisions.tokens + self.tools.tokens

    def adds_to(self, own_system: Sequence[JsonObject]) -> bool:
        """Whether the system messages are any but those of one source."""
        return bool(self.guidance.items or self.decisions.items or (self.instructions.items and own_system))

    def request(
        self, codec: Codec, own_system: Sequence[JsonObject], history: Sequence[JsonObject], *, joined: bool
    ) -> JsonObject:
        """The keyword arguments for the provider's SDK."""
        own_system = [*self.opening, *own_system]
        if codec.system_in_history:
            own_system, history = [], [*own_system, *history]
        system = [*self.instructions.items, *own_system, *self.guidance.items, *self.decisions.items]
        written = rules_of(codec.format).joined_instructions(system) if joined else system
        return codec.write_request(written, history, self.tools.items)


def frame_of(
    instructions: str | list[JsonObject] | None,
    tools: list[JsonObject] | None,
    guidance: ProjectInstructions,
    count: TokenCounter,
    counted: tuple[int, int] | None = None,
) -> RequestFrame:
    """`counted` are the tokens of the instructions and of the tools, if they are known."""

    def section(content: str | list[JsonObject] | None, tokens: int | None = None) -> Section:
        messages = [text_message("system", content)] if content else []
        return Section(messages, tokens or sum(message_tokens(message, count) for message in messages))

    return RequestFrame(
        section(instructions, counted and counted[0]),
        section(guidance_text(guidance)),
        section(decisions_text(guidance)),
        Section(tools or [], counted[1] if counted else tools_tokens(tools, count)),
        [Given(id=decision.id, kind="decision") for decision in guidance.decisions],
        deferred_tools(tools),
    )
