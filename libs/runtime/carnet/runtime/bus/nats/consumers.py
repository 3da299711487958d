"""JetStream consumers on FastStream, watched and made again when the server has lost them."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from faststream import AckPolicy
from faststream.nats import JStream, NatsBroker, NatsUserPassword, PullSub
from faststream.nats.message import NatsMessage
from faststream.security import BaseSecurity
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError
from nats.js.api import ConsumerConfig, DeliverPolicy, StreamConfig
from nats.js.errors import APIError

from carnet.contracts.errors import Unavailable
from carnet.runtime.bus.nats.cancellation import cancellable
from carnet.runtime.bus.nats.connection import ReconnectingClient, close_connection
from carnet.runtime.bus.nats.jetstream import JetStream
from carnet.runtime.service.service_runtime import in_background

log = logging.getLogger(__name__)

# On import, FastStream gives its logger a handler that prints the messages of exceptions.
logging.getLogger("faststream").handlers.clear()
logging.getLogger("faststream").propagate = True

WATCH_SECONDS = 1.0
STRANDED_CHECKS = 3


async def _undecoded(message: NatsMessage) -> Any:
    return message


class _Broker(NatsBroker):
    async def _connect(self) -> Client:
        """On a client that has closed itself, FastStream would pull in a loop that never yields."""
        await (client := ReconnectingClient()).connect(**self._connection_kwargs)
        self.config.connect(client)
        return client


@dataclass
class Consumer:
    """It has a connection of its own, so that a backlog of notifications never delays a request."""

    store: JetStream
    options: dict[str, Any]
    stream: StreamConfig
    config: ConsumerConfig
    handle: Callable[[Msg], Awaitable[None]]
    owns_stream: bool

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Entering does not wait for a stream that is not there yet."""
        with contextlib.suppress(Unavailable):
            await self._declare()
        # A consumer that is made later starts with whatever its stream still holds, so as to miss nothing.
        self.config = self.config.evolve(deliver_policy=DeliverPolicy.ALL)
        async with in_background(self._persist()):
            yield

    async def _declare(self) -> None:
        if self.owns_stream:
            await self.store.declare(self.stream)
        with self.store.context() as jetstream:
            if await self._missing():
                await jetstream.add_consumer(str(self.stream.name), self.config)

    async def _missing(self) -> bool:
        with self.store.context() as jetstream:
            try:
                await jetstream.consumer_info(str(self.stream.name), str(self.config.name))
            except APIError:
                return True
        return False

    async def _persist(self) -> None:
        while True:
            try:
                await self._declare()
                async with self._pulling() as client:
                    await self._until_lost(client)
            except (Unavailable, NatsError, OSError):
                log.debug("waiting for a stream", extra={"stream": self.stream.name})
                await asyncio.sleep(WATCH_SECONDS)

    async def _until_lost(self, client: Client) -> None:
        stranded = 0
        while stranded < STRANDED_CHECKS:  # FastStream stops reconnecting once a server has refused its password
            await asyncio.sleep(WATCH_SECONDS)
            stranded = stranded + 1 if self.store.client.is_connected and not client.is_connected else 0
            with contextlib.suppress(Unavailable):  # a server that is away may come back with its disk
                if await self._missing():
                    log.warning("JetStream lost a consumer; making it again", extra={"stream": self.stream.name})
                    return

    @contextlib.asynccontextmanager
    async def _pulling(self) -> AsyncIterator[Client]:
        options = dict(self.options)
        user, password, tls = options.pop("user"), options.pop("password"), options.pop("tls")
        security = NatsUserPassword(user, password, ssl_context=tls) if password else BaseSecurity(tls)
        broker = _Broker(**options, security=security, logger=None, apply_types=False, graceful_timeout=None)
        subscriber = broker.subscriber(
            str(self.config.filter_subject),
            stream=JStream(str(self.stream.name), declare=False),
            durable=self.config.name,
            config=self.config.evolve(),
            pull_sub=PullSub(batch_size=1, timeout=WATCH_SECONDS * 2),
            ack_policy=AckPolicy.MANUAL,
            decoder=_undecoded,
            no_reply=True,
            inbox_prefix=f"{options['inbox_prefix']}.".encode(),
        )

        @subscriber
        async def handle(message: NatsMessage) -> None:
            await self.handle(message.raw_message)

        async def stop() -> None:
            pulls = list(subscriber.tasks)
            await subscriber.stop()
            await asyncio.gather(*pulls, return_exceptions=True)  # a cancelled worker hands its job back

        # Not `broker.stop`: it drains the connection, which fails or waits while the server is away.
        async with contextlib.AsyncExitStack() as undo:
            with cancellable():
                client = await broker.connect()
                undo.push_async_callback(close_connection, client)
                undo.push_async_callback(stop)
                await broker.start()
            yield client
