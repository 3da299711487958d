"""Turns a body into JSON that every service can store and send back, or names the field that stands in the way."""

import codecs
import contextlib
import gc
import json
import math
from itertools import chain
from typing import Any

from pydantic_core import from_json

from carnet.contracts.base import JsonObject
from carnet.contracts.config.limits import Limits
from carnet.contracts.errors import Invalid, TooLarge, field_path
from carnet.gateway.http.json_values import count_values

# A body above this is parsed in a thread, so that other requests get their turns meanwhile.
PARSED_IN_PLACE = 256 << 10
# The fast parser keeps the GIL to its end. A long text costs it a few milliseconds, and so do this many values.
FEW_VALUES = 10_000
# Nor does a history of some hundreds of thousands of tokens take longer.
TEXT_IN_PLACE, VALUES_IN_PLACE = 1 << 20, 32_000

Steps = tuple[str | int, ...]


def invalid_field(cause: str, *steps: str | int) -> Invalid:
    """A field's name is the caller's text, so it is cut short and made encodable before it is repeated."""
    field = field_path(*steps)[:200].encode(errors="backslashreplace").decode() or "body"
    return Invalid(f"{field}: {cause}", errors=[{"field": field, "cause": cause}])


def is_large_body(body: bytes) -> bool:
    """Whether work on all of it belongs in a thread. Long texts cost little, and many values much."""
    return len(body) > PARSED_IN_PLACE and (len(body) > TEXT_IN_PLACE or _most_values(body) > VALUES_IN_PLACE)


def _most_values(body: bytes) -> int:
    """Commas and brackets within texts count too."""
    return 1 + len(body) - len(body.translate(None, b",[{"))


def parse_object(body: bytes, limits: Limits, *, large: bool = True) -> JsonObject:
    """`large` as `is_large_body` has it, if that is known."""
    body = body.removeprefix(codecs.BOM_UTF8)
    if not body or body.isspace():
        return {}
    value, depth = None, limits.json_depth
    has_few = not large and len(body) > PARSED_IN_PLACE and limits.json_values >= VALUES_IN_PLACE
    if has_few or check_value_count(body, limits) <= FEW_VALUES:
        with contextlib.suppress(ValueError):  # it gives only a column, so the other parser finds the field
            value = from_json(body, allow_inf_nan=False, cache_strings="keys")
    if unchecked_text := value is None:
        value = _parse_interruptibly(body, depth)
    valid = _is_valid(value, depth) if unchecked_text else _is_shallow_and_finite(value, depth)
    if not valid and (fault := _first_fault(value, depth, ())):
        raise fault
    if not isinstance(value, dict):
        raise invalid_field("must be a JSON object")
    return value


def check_value_count(body: bytes, limits: Limits) -> int:
    """Returns the count, or 0 for a body that is too small for it to matter: a value takes two bytes at least."""
    most = limits.json_values
    count = count_values(body, most) if len(body) > min(PARSED_IN_PLACE, 2 * most) else 0
    if count > most:
        raise TooLarge(f"The body holds over {most:,} JSON values (limits.jsonValues). Send fewer.", limit=most)
    return count


def _parse_interruptibly(body: bytes, depth: int) -> Any:
    """The hooks change nothing, but each call into Python lets another thread take the GIL."""
    try:
        return json.loads(
            body.decode(errors="surrogateescape"),
            object_hook=lambda fields: fields,
            parse_float=lambda digits: float(digits),
            parse_int=lambda digits: int(digits),
        )
    except RecursionError:
        raise invalid_field(_too_deep(depth)) from None
    except ValueError as error:
        cause = error if isinstance(error, json.JSONDecodeError) else "number out of range"
        raise invalid_field(f"is not valid JSON: {cause}") from None


def _is_shallow_and_finite(value: object, depth: int) -> bool:
    """As `_is_valid` for text that is known to be sound, without a step of Python for each value."""
    level = [value]
    for _ in range(depth + 1):
        kinds = set(map(type, level))
        if float in kinds and not all(math.isfinite(each) for each in level if type(each) is float):
            return False
        if dict not in kinds and list not in kinds:
            return True
        level = gc.get_referents(*level)  # what the lists and dicts among them hold
    return False


def _is_valid(value: object, depth: int) -> bool:
    """Look for deep nesting, numbers such as 1e999 and broken text, a level at a time and keeping no paths."""
    level: list[Any] = [[value]]
    for _ in range(depth + 1):
        inner = []
        for items in level:
            if type(items) is dict:
                items = chain(items, items.values())
            for item in items:
                kind = type(item)
                if kind is dict or kind is list:
                    inner.append(item)
                elif (kind is float and not math.isfinite(item)) or (kind is str and _is_broken(item)):
                    return False
        if not inner:
            return True
        level = inner
    return False


def _is_broken(text: str) -> bool:
    try:
        return not (text.isascii() or text.encode())
    except UnicodeEncodeError:
        return True


def _too_deep(depth: int) -> str:
    return f"is nested more than {depth} levels deep (limits.jsonDepth)"


def _first_fault(value: Any, depth: int, steps: Steps) -> Invalid | None:
    if isinstance(value, str) and _is_broken(value):
        return invalid_field("is not valid Unicode: it holds a lone surrogate, or bytes that are not UTF-8", *steps)
    if isinstance(value, float) and not math.isfinite(value):
        return invalid_field("is NaN or infinite, which JSON cannot hold", *steps)
    if isinstance(value, dict | list):
        if len(steps) >= depth:
            return invalid_field(_too_deep(depth), *steps[:6])
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            inner = (*steps, step)
            if fault := _first_fault(step, depth, inner) or _first_fault(item, depth, inner):
                return fault
    return None
