"""The rules of a format that asks only for sound turns, and the terms in which the others are stated."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from carnet.contracts.base import JsonObject

Origin = Literal["client", "changed", "carnet"]


@dataclass(frozen=True, slots=True)
class Traits:
    """What about a message limits how the history around it may be shortened."""

    has_reasoning: bool = False
    replaces_history: bool = False
    """It holds the provider's own summary of all that came before it."""
    holds_summary: bool = False
    """The same, where what came before it is still sent."""
    is_directive: bool = False
    """It changes the tools or the settings from its place on, so no text can stand for it."""
    changes_tools: bool = False
    is_turn_scoped: bool = False
    """An instruction that ends with its turn."""
    open_calls: tuple[str, ...] = ()
    """Calls of the provider's own tools, whose results it does not hold."""
    earlier_calls: tuple[str, ...] = ()
    """Such calls, in earlier messages, that it answers or works for."""
    loaded_tools: tuple[str, ...] = ()
    """The names of deferred tools that take room from here on."""


NO_TRAITS = Traits()


@dataclass(slots=True)
class Placed:
    """A message on its way into a request."""

    message: JsonObject
    origin: Origin
    index: int | None = None
    """Where the session has the message that opens its turn."""
    after_gap: bool = False
    """Carnet has left out what came just before it."""
    traits: Traits | None = field(default=None, init=False, compare=False)
    """Once they have been asked for."""


class RequestRules:
    """Pure and stateless."""

    binds_reasoning: ClassVar[bool] = False
    """Whether reasoning is refused after a prefix other than the one that it was made under."""
    adds_messages: ClassVar[bool] = False
    """Whether `arranged` may make a history longer."""

    def traits(self, message: JsonObject) -> Traits:
        return NO_TRAITS

    def traits_of(self, placed: Placed) -> Traits:
        if placed.traits is None:
            placed.traits = self.traits(placed.message)
        return placed.traits

    def without_reasoning(self, turn: Sequence[JsonObject]) -> list[JsonObject]:
        """Asked of a turn in which a message `has_reasoning`."""
        return list(turn)

    def joined_instructions(self, system: Sequence[JsonObject]) -> Sequence[JsonObject]:
        """System messages from several sources, as the provider takes them."""
        return system

    def arranged(self, history: list[Placed]) -> list[Placed]:
        """Sound turns, as a history that the provider accepts. More turns only extend what this gave before."""
        return history

    def bound_form(self, part: JsonObject) -> bytes:
        """What reasoning is bound to in a message, or in a request without its history."""
        raise NotImplementedError

    def body(self, fields: JsonObject, request: JsonObject, *, turn_lost_reasoning: bool) -> JsonObject:
        """A request with a client's other fields."""
        return fields | request


def without(fields: JsonObject, *names: str) -> JsonObject:
    return {name: value for name, value in fields.items() if name not in names}
