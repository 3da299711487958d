"""Delta encoding, in linear time: a sequence as copies from a base, and what is new."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, compress, count, groupby
from operator import ne
from typing import TypeVar

from carnet.contracts.context.events.requests import Copy

T = TypeVar("T", bound=Hashable)

LEAST_COPY = 16
_SEGMENT = re.compile(r'[^"\\.]*["\\.]|[^"\\.]+')
"""In JSON, up to the end of a string, a line or a sentence."""


def delta(base: Sequence[T], target: Sequence[T]) -> list[Copy | T]:
    """Mostly the target extends the base, so what they start with is never looked up."""
    same = next(compress(count(), map(ne, base, target)), min(len(base), len(target)))
    steps = _steps(base[same:], target[same:])
    rest = [(same + each.start, same + each.stop) if isinstance(each, range) else each for each in steps]
    return [(0, same), *rest] if same else rest


def patched(base: Sequence[T], steps: Sequence[Copy | T], kind: type[T]) -> list[T]:
    result: list[T] = []
    for step in steps:
        if isinstance(step, kind):
            result.append(step)
        elif isinstance(step, tuple):
            result += base[step[0] : step[1]]
    return result


def text_delta(base: str, target: str) -> list[Copy | str]:
    if not base:
        return [target]
    segments = _SEGMENT.findall(base)
    offsets = list(accumulate(map(len, segments), initial=0))

    def in_characters(step: range | str) -> Copy | str:
        if isinstance(step, str):
            return step
        start, end = offsets[step.start], offsets[step.stop]
        return (start, end) if end - start >= LEAST_COPY else base[start:end]

    result: list[Copy | str] = []
    steps = map(in_characters, _steps(segments, _SEGMENT.findall(target)))
    for is_text, run in groupby(steps, key=lambda step: isinstance(step, str)):
        alike = list(run)
        result += ["".join(map(str, alike))] if is_text else alike
    return result


def patched_text(base: str, steps: Sequence[Copy | str]) -> str:
    return "".join(step if isinstance(step, str) else base[step[0] : step[1]] for step in steps)


def _steps(base: Sequence[T], target: Sequence[T]) -> Iterator[range | T]:
    places, at = {item: place for place, item in reversed([*enumerate(base)])}, 0
    while at < len(target):
        if (start := places.get(target[at])) is None:
            yield target[at]
            at += 1
            continue
        end = start
        while at < len(target) and end < len(base) and base[end] == target[at]:
            at, end = at + 1, end + 1
        yield range(start, end)
