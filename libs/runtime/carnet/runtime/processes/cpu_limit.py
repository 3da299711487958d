"""Runs another project's parser in a process of its own, which ends when an input has had its processor time.

Such a parser can take quadratic time on awkward input, holds the interpreter's lock meanwhile, and cannot be stopped.
"""

import contextlib
import io
import pickle
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from carnet.runtime.processes import cpu_limit_worker
from carnet.runtime.processes.worker_process import run_worker

Result = TypeVar("Result")


class LimitedCall(NamedTuple):
    arguments: tuple[Any, ...]
    seconds: float


async def run_limited(function: Callable[..., Result], jobs: Sequence[LimitedCall], instead: Result) -> list[Result]:
    """Each job's result, or `instead` if it ran out of time or crashed. The process imports the function's module."""
    results: list[Result] = []
    while len(results) < len(jobs):
        request = pickle.dumps((function, [*map(tuple, jobs[len(results) :])]))
        output, status = await run_worker(cpu_limit_worker.__name__, content=request)
        if status > 0:
            raise RuntimeError(f"{function.__qualname__} failed in its own process, with the status {status}")
        stream = io.BytesIO(output)
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                results.append(pickle.load(stream))
        if len(results) < len(jobs):
            results.append(instead)
    return results
