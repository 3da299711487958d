"""Real services in the test's own process, on the in-process bus or on NATS."""

import base64
import contextlib
import dataclasses
import secrets
import tempfile
from collections import ChainMap
from pathlib import Path

from carnet.cli.servers.ports import free_port, local_url
from carnet.contracts.config import Config
from carnet.contracts.topology import START_ORDER
from carnet.runtime.bus.local import Hub, LocalBus
from carnet.runtime.service.deployment import Deployment
from carnet.runtime.service.service_runtime import Runtime, find_service

MASTER_KEY = base64.b64encode(secrets.token_bytes(32)).decode()
OPERATOR_KEY = secrets.token_urlsafe(32)
# For a server that many tenants share, each of which would otherwise pay for its vectors' files.
WORDS_ONLY = {"memory": {"semantic": {"kind": "disabled"}}}
# For tests that count the requests that reach the journal.
NO_SWEEPS = {"limits": {"sweep_seconds": 3600}}


def hashing(config):
    """Unless a test says otherwise, vectors come from feature hashing, which needs no download and little time."""
    if isinstance(config, Config):
        return config
    memory = {"semantic": {"embedding": {"kind": "local"}}} | (config or {}).get("memory", {})
    return (config or {}) | {"memory": memory}


class Stack:
    def __init__(self, config, deployment, hub, nats):
        self.config, self.deployment, self.hub, self.nats = config, deployment, hub, nats
        self.url = local_url(deployment.host, deployment.port)
        self.operator_key = deployment.operator_key
        self.apps = {}
        """What each running service's `app.run` yielded."""
        self._running = {}
        self._buses = {}
        self._exits = contextlib.AsyncExitStack()

    def bus(self, service="gateway"):
        """A bus on which the test speaks as this service."""
        return self._buses[service] if self.nats else LocalBus(self.hub, service)

    async def start(self, name, **changes):
        """Start a service, with any `changes` to its Deployment."""
        self._running[name] = running = contextlib.AsyncExitStack()
        bus = await running.enter_async_context(self._connected(name))
        runtime = Runtime(name, self.config, dataclasses.replace(self.deployment, **changes), bus)
        self.apps[name] = await running.enter_async_context(find_service(name)(runtime))

    async def stop(self, name):
        self.apps.pop(name, None)
        await self._running.pop(name).aclose()

    async def restart(self, name, **changes):
        await self.stop(name)
        await self.start(name, **changes)

    async def replica(self, name, **changes):
        """Start a second replica, with any `changes` to its Deployment, and return the stack as seen through it.

        In-process, the `bus()` of the returned stack reaches the new replica, and this one's the first.
        On NATS either may answer.
        """
        hub = dataclasses.replace(self.hub, answers=ChainMap({}, self.hub.answers))
        other = Stack(self.config, dataclasses.replace(self.deployment, port=free_port()), hub, self.nats)
        other._buses = self._buses
        self._running[name].push_async_callback(other._close)
        await other.start(name, **changes)
        return other

    def _connected(self, service):
        if not self.nats:
            return contextlib.nullcontext(LocalBus(self.hub, service))
        from carnet.runtime.bus.nats import connect

        return connect(service, self.nats.url(service))

    async def _close(self):
        for running in self._running.values():
            self._exits.push_async_exit(running)
        await self._exits.aclose()


@contextlib.asynccontextmanager
async def stack(names, *, database_url, config=None, nats=None, **deployment):
    """Run the named services, lowest first.

    `config` is a Config or a dict. `nats` is a running NatsServer. Other keywords are fields of Deployment: give
    two stacks the same `data` and `database_url` to start again on the same state.
    """
    with tempfile.TemporaryDirectory(prefix="carnet-") as scratch:
        defaults = {"data": Path(scratch), "port": free_port(), "master_key": MASTER_KEY, "operator_key": OPERATOR_KEY}
        deployed = Deployment(database_url=database_url, **defaults | deployment)
        services = Stack(Config.model_validate(hashing(config)), deployed, Hub(deployed.data / "buckets"), nats)
        try:
            for name in START_ORDER if nats else ():
                services._buses[name] = await services._exits.enter_async_context(services._connected(name))
            for name in sorted(names, key=START_ORDER.index):
                await services.start(name)
            yield services
        finally:
            await services._close()
