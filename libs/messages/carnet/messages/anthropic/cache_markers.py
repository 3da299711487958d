"""Keeps a request within the provider's limit on cache markers.

An agent marks its newest message on each call. A session stores every one of them, so markers pile up.
"""

from collections.abc import Callable
from typing import Any

from carnet.contracts.base import JsonObject

MOST_MARKERS = 4
MARKER = "cache_control"
_FIELDS = ("system", "tools", "messages")
DEEPEST = 4
"""Below a message: a tool's result, a document in it, that document's source, and its text."""


def within_limit(request: JsonObject) -> JsonObject:
    """The request's own marker and those on tools and instructions stay, and then the newest.

    One with the short lifetime may not come before one with the long. A marker is no part of what is cached.
    """
    markers = [*filter(None, [request.get(MARKER)]), *_markers([request[key] for key in _FIELDS if key in request])]
    if len(markers) <= MOST_MARKERS and len({*map(_is_long, markers)}) < 2:
        return request
    left = MOST_MARKERS - bool(request.get(MARKER))
    seen = [request.get(MARKER)]
    long_follows = _is_long(request.get(MARKER))

    def has_room(marker: Any) -> bool:
        nonlocal left
        seen.append(marker)
        return (left := left - 1) >= 0

    def is_in_order(marker: Any) -> bool:
        nonlocal long_follows
        long_follows |= _is_long(marker)
        return _is_long(marker) or not long_follows

    request = request | {key: _thinned(request[key], has_room) for key in _FIELDS if key in request}
    if not any(map(_is_long, seen)):
        return request
    return request | {key: _thinned(request[key], is_in_order) for key in ("messages", *_FIELDS[:2]) if key in request}


def _is_long(marker: Any) -> bool:
    return isinstance(marker, dict) and marker.get("ttl") == "1h"


def _markers(level: list[Any]) -> list[Any]:
    """All that `_thinned` would ask of, found without a copy."""
    found: list[Any] = []
    for _ in range(DEEPEST + 1):
        parts = [each for part in level for each in (part if type(part) is list else (part,)) if type(each) is dict]
        found += [part[MARKER] for part in parts if part.get(MARKER)]
        level = [inner for key in ("content", "source") for part in parts if (inner := part.get(key))]
    return found


def _thinned(part: Any, stays: Callable[[Any], bool], depth: int = 0) -> Any:
    """Asks of each marker, from the last to the first."""
    if isinstance(part, list):
        return [_thinned(item, stays, depth) if isinstance(item, dict) else item for item in reversed(part)][::-1]
    if not isinstance(part, dict):
        return part
    if part.get(MARKER) and not stays(part[MARKER]):
        part = {key: value for key, value in part.items() if key != MARKER}
    for key in ("content", "source") if depth < DEEPEST else ():
        if isinstance(inner := part.get(key), (list, dict)):
            part = {**part, key: _thinned(inner, stays, depth + 1)}
    return part
