"""Base models and the field types that every contract shares."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints

T = TypeVar("T")

JsonObject = dict[str, Any]
_set = object.__setattr__


class Model(BaseModel):
    """Replies and events ignore unknown fields, so that an older reader understands a newer writer."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """As Pydantic's, in a third of the time. A proxied call makes dozens."""
        if deep or self.__pydantic_private__ or self.__pydantic_extra__ is not None:
            return super().model_copy(update=update, deep=deep)
        copy, update = object.__new__(type(self)), update or {}
        _set(copy, "__dict__", {**self.__dict__, **update})
        _set(copy, "__pydantic_fields_set__", self.__pydantic_fields_set__.union(update))
        _set(copy, "__pydantic_extra__", None)
        _set(copy, "__pydantic_private__", None)
        return copy


class Strict(Model):
    """Input refuses unknown fields, so that a typing mistake is never dropped silently."""

    model_config = ConfigDict(extra="forbid")


class Page(Model, Generic[T]):
    """Part of a list. Pass `next` as `after` for the rest."""

    items: list[T]
    next: str | None = None


class Done(Model):
    """The reply of an operation that has nothing to report."""


def _in_utc(time: datetime) -> datetime:
    if time.tzinfo is None:
        raise ValueError("the time has no offset; end it with Z or an offset such as +01:00")
    try:
        return time.astimezone(UTC)
    except OverflowError:
        raise ValueError("the time is outside the years 1 to 9999") from None


Time = Annotated[datetime, AfterValidator(_in_utc)]

# Names go into stream names and URLs, which is why they are this narrow.
NAME_PATTERN = r"^[A-Za-z0-9._-]{1,128}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


def normalize_newlines(text: str) -> str:
    """Undo what saving a file did to it: a BOM, and line ends other than LF."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
