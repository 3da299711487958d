"""Runs a Python module in a process of its own, from its standard input to its standard output."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Mapping


async def run_worker(
    module: str, *arguments: str, content: bytes, environment: Mapping[str, str] | None = None
) -> tuple[bytes, int]:
    """Its output and its exit status. Cancelling the call, as a time-out does, kills the process."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, *arguments),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,  # an error may quote the input
        env={"PYTHONPATH": os.pathsep.join(sys.path), **(environment or {})},  # none of the service's secrets
        start_new_session=True,  # or Ctrl-C would look like the input's fault
    )
    try:
        output, _ = await process.communicate(content)
        return output, await process.wait()
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        assert process.stdin
        process.stdin.close()
        with contextlib.suppress(ConnectionError):  # it ended before it had read all, which asyncio would log
            await process.stdin.wait_closed()
