"""Two real processes for each service, on real stores, each with its own links and clock. What ends is restarted."""

import asyncio
import contextlib
import json
import secrets
import signal
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import psutil

from carnet.cli.servers.nats import PrivateNats
from carnet.cli.servers.opensearch import private_opensearch
from carnet.cli.servers.ports import LOOPBACK, free_port
from carnet.cli.servers.postgres import OWNER, SOCKET, Postgres, private_postgres
from carnet.contracts.topology import START_ORDER
from carnet.runtime.processes import child_process
from carnet.runtime.processes.child_process import ChildProcess
from carnet.runtime.service.deployment import Deployment
from chaos.system.clocks import Clock, build_library
from chaos.system.disks import Disk
from chaos.system.links import Link
from tests.support.servers import CARNET, clean_environment
from tests.support.stack import MASTER_KEY, hashing

DATABASE = "carnet"
DISKS = ("postgres", "nats", "erasure-log", "memory-index-1", "memory-index-2")
# The launcher's back-off is for a server that cannot start, and would grow to 30 seconds under so many kills.
RESTART_SECONDS = 1.0


@dataclass(frozen=True)
class Stores:
    embedded_words: bool = False
    """Each replica has a word index in its folder, in place of OpenSearch."""
    erasures_in_nats: bool = False
    """The erasure log is JetStream's bucket, in place of a folder."""


@dataclass
class Replica:
    name: str
    service: str
    deployment: Deployment
    child: ChildProcess
    clock: Clock

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.deployment.port}"

    async def ready(self) -> bool:
        url = f"http://{LOOPBACK}:{self.deployment.probe_port}/readyz"
        with contextlib.suppress(aiohttp.ClientError, TimeoutError):
            async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(total=5)) as reply:
                return reply.ok
        return False

    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(self.child.process.pid)] if self.child.process.poll() is None else []

    async def restart(self) -> None:
        (old := self.child.process).kill()
        while self.child.process is old or not await self.ready():  # noqa: ASYNC110
            await asyncio.sleep(0.2)


@dataclass
class Fleet:
    folder: Path
    disks: dict[str, Disk]
    postgres: Postgres
    nats: PrivateNats
    opensearch_url: str | None
    operator_key: str = field(default_factory=lambda: secrets.token_urlsafe(32))
    replicas: list[Replica] = field(default_factory=list)
    links: dict[str, dict[str, Link]] = field(default_factory=dict)
    """By store, then by replica."""

    def of(self, service: str) -> list[Replica]:
        return [each for each in self.replicas if each.service == service]

    def store(self, name: str) -> list[psutil.Process]:
        """The processes of `postgres` or `nats-server`, the parent first. There are none while it restarts."""
        for each in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                if each.name() == name and each.status() != psutil.STATUS_ZOMBIE:
                    return [each, *each.children()]
        return []

    async def unready(self) -> list[str]:
        ready = await asyncio.gather(*(each.ready() for each in self.replicas))
        return [each.name for each, is_ready in zip(self.replicas, ready, strict=True) if not is_ready]


@contextlib.asynccontextmanager
async def fleet(folder: Path, config: dict[str, Any], stores: Stores) -> AsyncIterator[Fleet]:
    child_process.LONGEST_PAUSE, library = RESTART_SECONDS, build_library(folder)
    async with contextlib.AsyncExitStack() as running:
        enter = running.enter_async_context
        names = [name for name in DISKS if not (name == "erasure-log" and stores.erasures_in_nats)]
        disks = {name: running.enter_context(Disk(folder / name).mounted()) for name in names}
        postgres = await enter(private_postgres(folder / "postgres"))
        await postgres.database(DATABASE)
        await enter((nats := PrivateNats(folder / "nats")).running())
        search = None if stores.embedded_words else (await enter(private_opensearch(folder / "opensearch"))).url
        made = Fleet(folder, disks, postgres, nats, search)
        for service in START_ORDER:
            for name in (f"{service}-1", f"{service}-2"):
                for store, link in _links_of(made, service, name).items():
                    made.links.setdefault(store, {})[name] = await enter(link.running())
                made.replicas.append(_replica(made, service, name, config, Clock(library, folder / f"{name}.clock")))
            await asyncio.gather(*(enter(each.child.running(each.ready)) for each in made.of(service)))
        yield made


def _links_of(made: Fleet, service: str, name: str) -> dict[str, Link]:
    links = {"NATS": Link.to_port(f"{name} to NATS", made.nats.port)}
    if service == "journal":
        connect = partial(asyncio.open_unix_connection, f"{made.postgres.socket_folder}/{SOCKET}")
        links["PostgreSQL"] = Link(f"{name} to PostgreSQL", connect)
    if service == "memory-index" and made.opensearch_url:
        links["OpenSearch"] = Link.to_port(f"{name} to OpenSearch", urlsplit(made.opensearch_url).port or 0)
    return links


def _replica(made: Fleet, service: str, name: str, config: dict[str, Any], clock: Clock) -> Replica:
    address = {store: f"{LOOPBACK}:{links[name].port}" for store, links in made.links.items() if name in links}
    deployment = Deployment(
        port=free_port(),
        probe_port=free_port(),
        data=made.folder / name / "data",
        nats_url=f"nats://{service}:{made.nats.passwords[service]}@{address['NATS']}",
        operator_key=made.operator_key,
    )
    if "PostgreSQL" in address:
        log = made.disks["erasure-log"].path / "erasures" if "erasure-log" in made.disks else None
        url = f"postgresql://{OWNER}@{address['PostgreSQL']}/{DATABASE}?sslmode=disable"
        deployment = replace(deployment, database_url=url, master_key=MASTER_KEY, erasure_log=log)
    if "OpenSearch" in address:
        config = config | {"memory": {"lexical": {"kind": "opensearch", "baseUrl": f"http://{address['OpenSearch']}"}}}
    (file := made.folder / f"{name}.yaml").write_text(json.dumps(hashing(config)))
    environment = deployment.as_environment(clean_environment(PYTHONFAULTHANDLER="1")) | clock.environment
    command = [CARNET, "service", service, "--config", str(file)]
    child = ChildProcess(
        name, command, made.folder / f"{name}.log", environment=environment, stop_signal=signal.SIGKILL
    )
    return Replica(name, service, deployment, child, clock)
