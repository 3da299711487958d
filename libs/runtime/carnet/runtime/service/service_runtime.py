"""What a service is given, and how one is found and started."""

import asyncio
import contextlib
import logging
import shutil
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points
from typing import Any

from carnet.contracts.calls import Call
from carnet.contracts.config import Config
from carnet.contracts.errors import CannotStart
from carnet.contracts.health import Ping, Readiness
from carnet.runtime.access.settings import SettingsCache
from carnet.runtime.bus import Bus
from carnet.runtime.eventstore.client import Journal
from carnet.runtime.projections.startup_fill import StartupFill
from carnet.runtime.service.deployment import Deployment
from carnet.runtime.service.dispatch import Dispatcher, handler

log = logging.getLogger(__name__)

PING_HOLD_SECONDS = 0.75


@dataclass
class Runtime:
    name: str
    config: Config
    deployment: Deployment
    bus: Bus
    fills: list[StartupFill] = field(default_factory=list)
    disks: dict[str, Callable[[], bool]] = field(default_factory=dict)
    """For each store of the service's, whether its disk is full."""

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.bus)

    @cached_property
    def settings(self) -> SettingsCache:
        return SettingsCache(self.bus)

    def serve(self, *owners: object) -> AbstractAsyncContextManager[None]:
        """Answer requests with the `@handler` methods of these objects."""
        return self.bus.serve(Dispatcher(self, *owners))

    def readiness(self) -> Readiness:
        return Readiness(
            filling=[progress for fill in self.fills if (progress := fill.progress())],
            full_disks=[
                name for name, full in (self.disks | {"the data folder": self.data_disk_full}).items() if full()
            ],
        )

    def data_disk_full(self) -> bool:
        try:
            data = self.deployment.data
            return bool(data and shutil.disk_usage(data).free < self.config.limits.min_free_disk_bytes)
        except FileNotFoundError:
            return False

    @handler
    async def ping(self, call: Call, request: Ping) -> Readiness:
        """After an ordinary restart, projections catch up in a moment. That is waited for, and not reported."""
        until = time.monotonic() + PING_HOLD_SECONDS
        while self.readiness().filling and time.monotonic() < until:  # noqa: ASYNC110 - it depends on many tasks
            await asyncio.sleep(0.02)
        return self.readiness()


Service = Callable[[Runtime], AbstractAsyncContextManager[object]]
"""A service's `app.run`: ready once entered, and drained once left."""


def find_service(name: str) -> Service:
    found = entry_points(group="carnet.services")
    if name not in found.names:
        raise CannotStart(f"There is no service {name!r}. There are: {', '.join(sorted(found.names))}.")
    service: Service = found[name].load()
    return service


@contextlib.asynccontextmanager
async def in_background(work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Run `work` for as long as the block does."""
    task = asyncio.create_task(work, name=getattr(work, "__qualname__", None))
    task.add_done_callback(_report_failure)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])  # unlike `await task`, this lets the caller's own cancellation through
        if not task.cancelled():
            task.result()


def _report_failure(task: asyncio.Task[object]) -> None:
    """At once, since the block that would raise it may run for months."""
    if not task.cancelled() and (error := task.exception()):
        log.error("background work failed", exc_info=error, extra={"work": task.get_name()})
