"""What can go wrong, and in which order. Each fault is over when its `strike` returns."""

import asyncio
import contextlib
import itertools
import random
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import aiohttp
import psutil

from carnet.contracts.topology import START_ORDER
from chaos.system.fleet import Fleet, Replica
from chaos.system.links import ENDS, Link

Find = Callable[[], list[psutil.Process]]

KINDS = ("kill", "terminate", "pause", "wipe", "reset", "black-hole", "one-way", "silence", "slow", "full-disk", "skew")
# The longest is past the time after which a silent replica or store is given up.
SECONDS = (1, 2, 3, 3, 6, 13)
DELAYS = (0.02, 0.1, 0.4)
# Past a lease, past a permit's life, and past most else that has a time.
SKEWS = (3, 20, 45, 600)


class Fault(NamedTuple):
    kind: str
    target: str
    """Faults with the same target wait for each other. Any others overlap."""
    detail: str
    strike: Callable[[], Awaitable[None]]

    def __str__(self) -> str:
        return f"{self.kind} {self.target} {self.detail}".strip()


def schedule(fleet: Fleet, chance: random.Random, count: int, kinds: list[str]) -> list[Fault]:
    """In rounds. Within one, the kinds take turns, so that a short run has each of them too."""

    def round_() -> list[Fault]:
        faults = [*_of_processes(fleet, chance), *_of_links(fleet, chance), *_of_disks_and_clocks(fleet, chance)]
        chance.shuffle(faults)
        first = list({each.kind: each for each in faults}.values())
        return [each for each in first + [each for each in faults if each not in first] if each.kind in kinds]

    return list(itertools.islice(itertools.chain.from_iterable(iter(round_, None)), count))


def _of_processes(fleet: Fleet, chance: random.Random) -> Iterator[Fault]:
    def one_of_each() -> dict[str, Find]:
        stores = {name: partial(fleet.store, name) for name in ("postgres", "nats-server")}
        return stores | {(each := chance.choice(fleet.of(name))).name: each.processes for name in START_ORDER}

    for name, find in one_of_each().items():
        yield Fault("kill", name, "", partial(_kill, find))
    for name, find in one_of_each().items():
        yield Fault("pause", name, f"for {(seconds := chance.choice(SECONDS))} s", partial(_pause, find, seconds))
    for replica in chance.sample(fleet.replicas, 2):
        yield Fault("terminate", replica.name, "", partial(_terminate, replica.processes))
    yield Fault("wipe", "nats-server", "of its streams", partial(_wipe_jetstream, fleet))
    replica = chance.choice(fleet.of("memory-index"))
    yield Fault("wipe", replica.name, "of its indexes", partial(_wipe_indexes, fleet, replica))


def _of_links(fleet: Fleet, chance: random.Random) -> Iterator[Fault]:
    def lasting(kind: str, links: list[Link], detail: str, how: Callable[[Link], AbstractContextManager]) -> Fault:
        seconds, target = chance.choice(SECONDS), " and ".join(link.name for link in links)
        strike = partial(_during, [partial(how, link) for link in links], seconds)
        return Fault(kind, target, f"{detail} for {seconds} s".strip(), strike)

    def some(store: str) -> list[Link]:
        """Mostly one replica's, and otherwise both replicas' of a service."""
        links = fleet.links[store]
        name = chance.choice(sorted(links))
        return [links[name]] if chance.random() < 0.75 else [links[f"{name[:-1]}{n}"] for n in (1, 2)]

    for store in ("NATS", *fleet.links):
        yield lasting("reset", some(store), "", Link.reset)
        yield lasting("black-hole", some(store), "", lambda link: link.black_hole(*ENDS))
        end, delay = chance.choice(ENDS), chance.choice(DELAYS)
        yield lasting("one-way", some(store), f"losing the {end}'s", lambda link, end=end: link.black_hole(end))
        yield lasting("slow", some(store), f"by {delay} s", lambda link, delay=delay: link.slow(delay))
        link, which = some(store)[0], chance.choice([None, chance.random()])
        detail = "on every connection" if which is None else "on one connection"
        yield Fault("silence", link.name, detail, partial(_silence, link, which))
    half = [link for name, link in fleet.links["NATS"].items() if name.endswith("2")]
    split = lasting("black-hole", [*half, fleet.links["PostgreSQL"]["journal-2"]], "", lambda it: it.black_hole(*ENDS))
    yield split._replace(target="every second replica")


def _of_disks_and_clocks(fleet: Fleet, chance: random.Random) -> Iterator[Fault]:
    for name, disk in fleet.disks.items():
        seconds = chance.choice(SECONDS[2:])
        fill = partial(_fill_jetstream, fleet) if name == "nats" else disk.keep_full
        yield Fault("full-disk", f"{name}'s disk", f"for {seconds} s", partial(fill, seconds))
    for replica in (chance.choice(fleet.of(service)) for service in START_ORDER):
        skew, seconds = chance.choice(SKEWS) * chance.choice((1, -1)), chance.choice(SECONDS[-2:])
        strike = partial(_during, [partial(replica.clock.skewed, skew)], seconds)
        yield Fault("skew", f"{replica.name}'s clock", f"by {skew:+} s for {seconds} s", strike)


async def _during(conditions: list[Callable[[], AbstractContextManager]], seconds: float) -> None:
    with contextlib.ExitStack() as in_force:
        for condition in conditions:
            in_force.enter_context(condition())
        await asyncio.sleep(seconds)


async def _silence(link: Link, which: float | None) -> None:
    while not (live := [each for each in link.open if each.silent_since is None]):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    link.silence(live if which is None else [live[int(which * len(live))]])


async def _signal(find: Find, act: Callable[[psutil.Process], None]) -> list[psutil.Process]:
    """An earlier fault may have ended the process, so this waits for its successor."""
    while not (processes := find()):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    _each(processes, act)
    return processes


def _each(processes: list[psutil.Process], act: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):  # a backend may have just left
            act(process)


async def _kill(find: Find) -> None:
    await _signal(find, psutil.Process.kill)
    await asyncio.sleep(0.1)


async def _terminate(find: Find) -> None:
    (process,) = await _signal(find, psutil.Process.terminate)
    while process.is_running():  # noqa: ASYNC110
        await asyncio.sleep(0.05)


async def _pause(find: Find, seconds: float) -> None:
    processes = await _signal(find, psutil.Process.suspend)
    try:
        await asyncio.sleep(seconds)
    finally:
        _each(processes, psutil.Process.resume)


async def _fill_jetstream(fleet: Fleet, seconds: float) -> None:
    """JetStream stores nothing more after a failed write until its server restarts, which is the operator's job."""
    await fleet.disks["nats"].keep_full(seconds)
    await asyncio.sleep(seconds)
    await _kill(partial(fleet.store, "nats-server"))


async def _wipe_jetstream(fleet: Fleet) -> None:
    await _signal(partial(fleet.store, "nats-server"), psutil.Process.kill)
    shutil.rmtree(fleet.nats.store, ignore_errors=True)


async def _wipe_indexes(fleet: Fleet, replica: Replica) -> None:
    """One replica's folder, and all that OpenSearch holds."""
    await _signal(replica.processes, psutil.Process.kill)
    replica.child.process.wait()
    shutil.rmtree(str(replica.deployment.data), ignore_errors=True)
    if fleet.opensearch_url:
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            await http.delete(f"{fleet.opensearch_url}/carnet-*")
