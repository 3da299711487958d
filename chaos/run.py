"""One run: start the fleet and the tenants, strike in waves, wait for each recovery, and read everything back."""

import asyncio
import random
import signal
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import aiohttp

from chaos.check.checker import SILENCE_SECONDS, WORK
from chaos.check.history import TEAM, History, Owner, Silence, TenantHistory
from chaos.check.plants import Plants
from chaos.check.projections import compare_with_a_rebuild
from chaos.check.read_back import read_back
from chaos.faults import Fault, schedule
from chaos.load.balancer import Caller
from chaos.load.provider import Provider
from chaos.load.tenant import Tenant
from chaos.system.fleet import Fleet, Stores, fleet
from chaos.system.links import ENDS

TENANTS = ("amber", "birch")
WAVE, GAP_SECONDS = 20, 1.0
CLIENT_SECONDS, RECOVERY_SECONDS, READ_SECONDS = 40, 120, 600
# A report that a gateway is trying to deliver at a recovery gets through within this time.
REPORT_SECONDS = 15


@dataclass(frozen=True)
class Plan:
    seed: int
    faults: int
    kinds: list[str]
    stores: Stores
    plants: list[str]


async def run(folder: Path, plan: Plan) -> History:
    history, stop, chance = History(), asyncio.Event(), random.Random(plan.seed)
    async with (
        Provider(history).running() as provider,
        fleet(folder, provider.config(), plan.stores) as servers,
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=CLIENT_SECONDS)) as http,
    ):
        _say("The fleet is ready.")
        gateways = {each.name: each.url for each in servers.of("gateway")}
        tenants = await _make_tenants(Caller(http, gateways, history, servers.operator_key, Owner("", TEAM)))
        plants, faults = (
            Plants(plan.plants, servers, provider, tenants),
            schedule(servers, chance, plan.faults, plan.kinds),
        )
        async with plants.throughout():
            async with asyncio.timeout(None) as last_rounds, asyncio.TaskGroup() as working:
                for tenant in tenants:
                    for worker in tenant.workers():
                        working.create_task(tenant.work(worker, stop))
                await _strike_in_waves(servers, history, faults, chance)
                await _each_kind_of_work_done(history)
                stop.set()
                last_rounds.reschedule(asyncio.get_running_loop().time() + RECOVERY_SECONDS)
            _say("Reading everything back.")
            async with asyncio.timeout(READ_SECONDS):
                await plants.after_the_faults()
                await asyncio.gather(*(read_back(each.caller, servers, random.Random(plan.seed)) for each in tenants))
                history.silences = await _silences(servers)
                await plants.before_the_rebuild()
                _say("Rebuilding the projections.")
                history.projections = await compare_with_a_rebuild(servers)
    return history


def _say(line: str) -> None:
    """With the time as the services' logs have it."""
    print(time.strftime("%H:%M:%S", time.gmtime()), line, flush=True)


async def _make_tenants(operator: Caller) -> list[Tenant]:
    tenants, permits = [], {}
    for name in TENANTS:
        key = (await operator.insist("POST", "/v1/tenants", {"name": name})).json["key"]
        operator.history.tenants[name] = TenantHistory(name)
        caller = replace(operator, key=key, owner=Owner(name, TEAM))
        await caller.insist("PUT", "/v1/budgets/project/shop", {"budget": {"tokens": 10**12, "period": "month"}})
        tenants.append(Tenant(caller, permits))
    return tenants


async def _strike_in_waves(servers: Fleet, history: History, faults: list[Fault], chance: random.Random) -> None:
    turns, calm = defaultdict[str, asyncio.Lock](asyncio.Lock), [0.0]

    async def strike(number: int, fault: Fault) -> None:
        async with turns[fault.target]:
            _say(f"{number:3}. {fault}")
            since = max(each for each in calm if each == 0 or each + REPORT_SECONDS < time.monotonic())
            await fault.strike()
            history.faults[fault.kind] += 1
            if fault.kind in ("kill", "terminate"):
                history.gateway_losses.append((fault.target, since, time.monotonic()))

    for start in range(0, len(faults), WAVE):
        async with asyncio.timeout(READ_SECONDS), asyncio.TaskGroup() as wave:
            for number, fault in enumerate(faults[start : start + WAVE], start + 1):
                await asyncio.sleep(chance.uniform(0, 2 * GAP_SECONDS))
                wave.create_task(strike(number, fault))
        ended = time.monotonic()
        history.recoveries.append(seconds := await _recovered(servers, history))
        calm.append(ended + seconds)
        _say(f"Recovered in {seconds:.1f} s.")


async def _recovered(servers: Fleet, history: History) -> float:
    """Every replica must be ready, and each worker must be served a request that it sent after the faults."""
    start = time.monotonic()
    while waiting := [name for name, at in history.served.items() if name and at <= start] or await servers.unready():
        if time.monotonic() - start > RECOVERY_SECONDS:
            for stuck in (each.child.process for each in servers.replicas if each.name in waiting):
                stuck.send_signal(signal.SIGABRT)  # which writes its stack to its log
                stuck.wait()
            raise TimeoutError(f"No recovery within {RECOVERY_SECONDS} s for {', '.join(waiting)}.")
        await asyncio.sleep(0.2)
    return time.monotonic() - start


async def _each_kind_of_work_done(history: History) -> None:
    """A short run may not have got that far. If it never does, the checker says so."""
    until = time.monotonic() + RECOVERY_SECONDS
    while time.monotonic() < until and not all(t.done[work] for t in history.tenants.values() for work in WORK):  # noqa: ASYNC110
        await asyncio.sleep(0.2)


async def _silences(servers: Fleet) -> list[Silence]:
    """How long each end kept each silenced connection. OpenSearch's end holds nothing, and is its own affair."""
    found = []
    for store, links in servers.links.items():
        for link in links.values():
            for connection in link.silenced:
                since = connection.silent_since or 0
                for end in ENDS[:1] if store == "OpenSearch" else ENDS:
                    while end not in connection.closed and time.monotonic() - since <= SILENCE_SECONDS:  # noqa: ASYNC110
                        await asyncio.sleep(0.2)
                    found.append(Silence(link.name, end, connection.closed.get(end, time.monotonic()) - since))
    return found
