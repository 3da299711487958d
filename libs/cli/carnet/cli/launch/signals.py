"""Runs something until the process is asked to stop."""

import asyncio
import ctypes
import gc
import os
import signal
import sys
import time
from contextlib import AbstractAsyncContextManager

import uvloop

from carnet.runtime.telemetry import instrument

# One request to stop often arrives twice: from the terminal, and passed on by make or timeout.
ECHO_SECONDS = 1.0
# At Python's 700, a search sets off several collections, and its objects grow old enough to cause full ones.
YOUNG_OBJECTS = 20_000
# Beside a busy thread, the event loop waits this long for the GIL after each system call. Python's own is 5 ms.
SWITCH_SECONDS = 0.0005
# glibc gives each thread a heap, and none reuses what another has freed: a third of a busy server's memory.
M_ARENA_MAX = -8


def run_until_signalled(name: str, running: AbstractAsyncContextManager[object]) -> None:
    """Enter `running`, and leave it at the first signal, even during its start. A later signal does not wait."""
    gc.set_threshold(YOUNG_OBJECTS)
    sys.setswitchinterval(SWITCH_SECONDS)
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)
    with instrument(name):
        uvloop.run(_until_signalled(running))


async def _until_signalled(running: AbstractAsyncContextManager[object]) -> None:
    stopping, started, first_asked = asyncio.Event(), False, 0.0

    async def live() -> None:
        nonlocal started
        async with running:
            started = True
            gc.freeze()  # modules and their classes stay for good, so no collection need walk them
            await stopping.wait()

    def stop(number: int) -> None:
        nonlocal first_asked
        if not stopping.is_set():
            first_asked = time.monotonic()
            stopping.set()
            if not started:
                life.cancel()
        elif time.monotonic() - first_asked > ECHO_SECONDS:
            os._exit(128 + number)

    life = asyncio.create_task(live())
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    await asyncio.wait([life])
    if not life.cancelled():
        life.result()
