import asyncio

import psutil
import pytest

from carnet.runtime.processes.worker_process import run_worker
from tests.support.waiting import eventually


async def test_it_gets_the_input_and_none_of_the_services_variables(monkeypatch):
    monkeypatch.setenv("CARNET_MASTER_KEY", "secret")
    program = b"import os; print([os.getenv(name) for name in ('GIVEN', 'CARNET_MASTER_KEY')])\n"
    output, status = await run_worker("code", "-q", content=program, environment={"GIVEN": "yes"})
    assert b"['yes', None]" in output and status == 0


async def test_a_cancelled_call_leaves_no_process(tmp_path):
    file = tmp_path / "id"
    program = f"import os, time; os.symlink(str(os.getpid()), {str(file)!r}); time.sleep(60)\n"
    call = asyncio.create_task(run_worker("code", "-q", content=program.encode()))
    await eventually(lambda: asyncio.to_thread(file.is_symlink))
    call.cancel()
    with pytest.raises(asyncio.CancelledError):
        await call
    assert not psutil.pid_exists(int(file.readlink().name))
