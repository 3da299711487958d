"""Writes large JSON in slices. One long call into C holds the GIL, and so stalls the event loop from a thread too."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import to_json

from carnet.contracts.base import JsonObject

SLICE_COST = 1 << 19
"""A character costs 1. This much is written in a few milliseconds."""
VALUE_COST = 32

Dump = Callable[[Any], bytes]


def is_large(value: object, most: int = 0) -> bool:
    """Whether it costs more than this, by default one slice. It looks at no more than that much."""
    cost, level, most = 0, [value], most or SLICE_COST
    while level:
        inner: list[object] = []
        for item in level:
            if type(item) is str:
                cost += len(item)
            elif isinstance(item, (dict, list, tuple)):
                if (cost := cost + len(item) * VALUE_COST) > most:
                    return True
                inner += item
                if isinstance(item, dict):
                    inner += item.values()
            elif isinstance(item, BaseModel):
                inner.append(item.__dict__)
        level = inner
    return cost > most


def json_slices(value: Any, dump: Dump, *, sort_keys: bool = False) -> Iterator[bytes]:
    """Pieces that join to `dump(value)`. `dump` must write no spaces, and keys must be strings."""
    if not is_large(value):
        yield dump(value)
    elif isinstance(value, str):
        yield b'"'
        yield from (dump(value[start : start + SLICE_COST])[1:-1] for start in range(0, len(value), SLICE_COST))
        yield b'"'
    elif isinstance(value, BaseModel):
        yield from _model_slices(value)
    elif isinstance(value, dict):
        yield b"{"
        for place, (keys, large) in enumerate(_batches(sorted(value) if sort_keys else list(value), value)):
            yield b"," * bool(place)
            if large:
                yield dump(keys[0]) + b":"
                yield from json_slices(value[keys[0]], dump, sort_keys=sort_keys)
            else:
                yield dump({key: value[key] for key in keys})[1:-1]
        yield b"}"
    else:
        yield b"["
        for place, (items, large) in enumerate(_batches(value)):
            yield b"," * bool(place)
            yield from json_slices(items[0], dump, sort_keys=sort_keys) if large else [dump(items)[1:-1]]
        yield b"]"


def _batches(items: Sequence[Any], values: JsonObject | None = None) -> Iterator[tuple[Sequence[Any], bool]]:
    """Runs of items, or of the keys of `values`, that fit a slice. An item that is too large comes alone, with True."""
    start, count = 0, 1
    while batch := items[start : start + count]:
        large = is_large({key: values[key] for key in batch} if values else batch)
        if large and len(batch) > 1:
            count = len(batch) // 2
            continue
        yield batch, large
        start, count = start + len(batch), count + count // 8 + 1


def model_json(model: BaseModel) -> bytes:
    """As `model_dump_json`."""
    return b"".join(json_slices(model, _dump_as_pydantic))


def canonical_slices(value: object, default: Callable[[Any], object] | None = None) -> Iterator[bytes]:
    """Compact ASCII with sorted keys, for a digest."""
    encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=default)
    return json_slices(value, lambda part: encoder.encode(part).encode(), sort_keys=True)


_dump_as_pydantic = partial(to_json, inf_nan_mode="null")


def _model_slices(model: BaseModel) -> Iterator[bytes]:
    fields, separator = type(model).model_fields, b""
    yield b"{"
    for name, value in model:
        field = fields.get(name)
        if field and not field.exclude and is_large(value) and _is_declared(value, field.annotation):
            yield separator + _dump_as_pydantic(field.serialization_alias or name) + b":"
            yield from json_slices(value, _dump_as_pydantic)
        elif written := model.__pydantic_serializer__.to_json(model, include={name}, by_alias=True)[1:-1]:
            yield separator + written
        else:
            continue
        separator = b","
    yield b"}"


def _is_declared(value: object, annotation: Any) -> bool:
    """Pydantic writes a subclass's instance as the declared class, and only it can leave the other fields out."""
    if annotation in (str, Any, JsonObject, type(value)):
        return True
    inner = get_args(annotation)
    if isinstance(value, list | tuple) and getattr(annotation, "__origin__", None) in (list, tuple):
        return all(_is_declared(item, inner[0]) for item in value)
    return type(None) in inner and len(inner) == 2 and _is_declared(value, inner[0])
