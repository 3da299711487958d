"""Keeps replicas from doing the same work. The claims of one that dies or is cut off run out."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from carnet.contracts.calls import Call, new_id
from carnet.contracts.errors import CarnetError
from carnet.contracts.journal.internal.claims import HoldClaims
from carnet.runtime.bus import Bus
from carnet.runtime.service.service_runtime import in_background


@dataclass(frozen=True)
class Claims:
    bus: Bus
    service: str
    seconds: float

    @contextlib.asynccontextmanager
    async def held(self, tenant: str, names: list[str]) -> AsyncIterator[set[str]]:
        """Those of the names that nobody else holds, for as long as the block runs."""
        call, holder = Call.by_service(self.service, tenant), new_id()

        async def hold(wanted: list[str]) -> list[str]:
            return (await self.bus.ask(call, HoldClaims(names=wanted, holder=holder, seconds=self.seconds))).names

        async def renew() -> None:
            while True:
                await asyncio.sleep(self.seconds / 3)
                with contextlib.suppress(CarnetError):
                    await hold(taken)

        if not (taken := await hold(names)):
            yield set()
            return
        try:
            async with in_background(renew()):
                yield set(taken)
        finally:
            with contextlib.suppress(CarnetError):  # then they just run out
                await hold([])
