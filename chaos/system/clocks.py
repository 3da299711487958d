"""A wall clock for each replica, which can be set ahead or behind while it runs.

Not libfaketime: in Debian 12's and conda-forge's builds, `time.sleep` fails unless the monotonic clock jumps too.
"""

import contextlib
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Clock:
    library: Path
    file: Path

    def __post_init__(self) -> None:
        self.file.write_bytes(struct.pack("q", 0))

    @property
    def environment(self) -> dict[str, str]:
        return {"LD_PRELOAD": str(self.library), "CHAOS_CLOCK": str(self.file)}

    @contextlib.contextmanager
    def skewed(self, seconds: int) -> Iterator[None]:
        self._set(seconds)
        try:
            yield
        finally:
            self._set(0)

    def _set(self, seconds: int) -> None:
        with self.file.open("r+b") as file:  # in place, since processes have it mapped
            file.write(struct.pack("q", seconds))


def build_library(folder: Path) -> Path:
    library, source = folder / "clock_offset.so", Path(__file__).with_name("clock_offset.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    with (clock := Clock(library, folder / "trial.clock")).skewed(86_400):
        read = [sys.executable, "-c", "import datetime; print(datetime.datetime.now().timestamp())"]
        if float(subprocess.check_output(read, env=clock.environment)) < time.time() + 80_000:
            raise RuntimeError("This Python ignores LD_PRELOAD, so its clock cannot be skewed.")
    return library
