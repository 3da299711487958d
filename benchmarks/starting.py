"""How long the command takes to start."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

from benchmarks.harness import Row
from tests.support.servers import CARNET, Server


def seconds(work: Callable[[], object], times: int = 1) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(times))


def restart(server: Server) -> float:
    return statistics.median(server.stop() or seconds(server.start) for _ in range(3))


def rows() -> Iterator[Row]:
    bare = seconds(lambda: subprocess.check_output([sys.executable, "-c", "pass"]), 9) * 1000
    helping = seconds(lambda: subprocess.check_output([CARNET, "--help"]), 9) * 1000
    yield Row("carnet --help", {"bare Python, ms": bare, "carnet, ms": helping}, helping / bare)
