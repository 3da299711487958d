"""Work that grows with a user's input, done without holding up the event loop.

A thread does not always serve: one long call into C keeps the interpreter's lock, and even plain Python keeps it
for 5 ms each time that the loop wants it back.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import anyio.to_process

from carnet.domain.json_slices import is_large

T = TypeVar("T")
P = ParamSpec("P")

SLICE_SECONDS = 0.0002
"""A request needs some tens of turns of the loop, and waits for one slice in each."""
LONG_SECONDS = 0.1
"""A task whose slices have taken this much gives way to other work: it rests for a multiple of each slice."""
REST_FACTOR, LONGEST_REST_SECONDS = 6, 0.01
INLINE_CHARACTERS, CHILD_NICENESS = 16 << 10, 10
LARGE_BYTES, PACED_BYTES_A_SECOND = 1 << 20, 200_000_000
"""A copy into new memory runs at five times this rate or more, which leaves most of the time to other work."""
_CHILDREN = anyio.CapacityLimiter(4)
"""One tenant's text can take three: for each index, and for a search."""
_spent: WeakKeyDictionary[asyncio.Task[Any], float] = WeakKeyDictionary()
_next_copy_at = 0.0


async def in_thread_if(large: bool, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """For work of a few milliseconds at most unless it is `large`. A trip to a thread costs half of one."""
    return await asyncio.to_thread(function, *args, **kwargs) if large else function(*args, **kwargs)


async def in_thread_if_large(value: object, work: Callable[[], T]) -> T:
    """For work that takes about a microsecond for each character of a JSON value, or less."""
    return await in_thread_if(is_large(value, INLINE_CHARACTERS), work)


async def in_slices(items: Iterable[T]) -> AsyncIterator[T]:
    """The items, with a turn for other tasks whenever making and using them has taken a slice of time.

    Long work runs at full speed on an idle loop, and takes a small share of a busy one.
    """
    began = time.perf_counter()
    for item in items:
        yield item
        if (taken := time.perf_counter() - began) > SLICE_SECONDS:
            await _give_way(taken)
            began = time.perf_counter()


async def _give_way(taken: float) -> None:
    task, paused = asyncio.current_task(), time.perf_counter()
    assert task
    spent = _spent[task] = _spent.get(task, 0) + taken
    await asyncio.sleep(0)
    others_ran = time.perf_counter() - paused > SLICE_SECONDS / 2
    if others_ran and spent > LONG_SECONDS:
        await asyncio.sleep(min(REST_FACTOR * taken, LONGEST_REST_SECONDS))


async def pace_copy(size: int) -> None:
    """Before copying this much in one call. A large event's readers wake together, and a request would wait for all."""
    global _next_copy_at
    if size > LARGE_BYTES:
        start = max(_next_copy_at, now := time.perf_counter())
        _next_copy_at = start + size / PACED_BYTES_A_SECOND
        await asyncio.sleep(start - now)


async def off_loop(function: Callable[[str], T], text: str) -> T:
    """For work that cannot be sliced. A long text goes to a child process, which imports the function's module."""
    if len(text) <= INLINE_CHARACTERS:
        return function(text)
    await pace_copy(len(text))
    return await anyio.to_process.run_sync(_at_low_priority, function, text, cancellable=True, limiter=_CHILDREN)


def _at_low_priority(function: Callable[[str], T], text: str) -> T:
    """So that requests and the database get a core first."""
    os.nice(max(0, CHILD_NICENESS - os.nice(0)))
    return function(text)
