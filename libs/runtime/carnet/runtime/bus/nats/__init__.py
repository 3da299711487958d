"""The bus between processes: requests on core NATS; notifications, work queues and buckets on JetStream."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

from nats.aio.msg import Msg
from nats.js.api import ConsumerConfig, DeliverPolicy, StreamConfig

from carnet.contracts.calls import Call, new_id
from carnet.contracts.health import Ping, Readiness
from carnet.contracts.journal.internal.event_store import EventNotification
from carnet.contracts.requests import Request
from carnet.runtime.bus import Bucket, Bus, Listener, R, RequestHandler, Worker, subjects
from carnet.runtime.bus.backoff import Backoff
from carnet.runtime.bus.delivery import notify_listener, run_worker, traced
from carnet.runtime.bus.nats.chunked_transfer import Exchanges, part_bytes
from carnet.runtime.bus.nats.connection import connected, options_for
from carnet.runtime.bus.nats.jetstream import EVENTS, JetStream, KeyValueBucket, work_stream
from carnet.runtime.bus.nats.requests import Responder, ask
from carnet.runtime.service.service_runtime import in_background
from carnet.runtime.telemetry.spans import trace_headers

ACK_SECONDS = 15.0
ABANDONED_SECONDS = 60.0


@contextlib.asynccontextmanager
async def connect(
    service: str, url: str, backoff: Backoff | None = None, ca_bundle: str | None = None
) -> AsyncIterator[Bus]:
    """Wait for the server, and reconnect for ever. The URL holds the service's user and password."""
    options = options_for(service, url, ca_bundle)
    # A JetStream that is stuck, as after a full disk, holds up all that follows on the same connection.
    async with connected(options) as client, connected(options) as jetstream_client:
        exchanges = Exchanges(client)
        await exchanges.subscribe(service)
        yield NatsBus(service, options, exchanges, JetStream(jetstream_client), backoff or Backoff())


@dataclass(repr=False)
class NatsBus:
    service: str
    options: dict[str, Any]
    exchanges: Exchanges
    store: JetStream
    backoff: Backoff

    async def ask(self, call: Call, request: Request[R]) -> R:
        with traced("client", self.service, type(request)):
            return await ask(self.exchanges, self.service, request.service(), call, request)

    async def ping(self, service: str) -> Readiness:
        return await ask(self.exchanges, self.service, service, Call.by_service(self.service, ""), Ping())

    def serve(self, handler: RequestHandler) -> AbstractAsyncContextManager[None]:
        return Responder(self.exchanges.client, self.exchanges, self.service, handler).running()

    async def publish(self, notification: EventNotification) -> None:
        body = notification.model_dump_json().encode()
        if len(body) > part_bytes(self.store.client) and (half := len(notification.envelopes) // 2):
            for envelopes in (notification.envelopes[:half], notification.envelopes[half:]):
                await self.publish(notification.model_copy(update={"envelopes": envelopes}))
        else:
            declare = partial(self.store.declare, EVENTS)
            await self.store.publish(subjects.EVENTS, body, {"Nats-Msg-Id": notification.id}, declare)

    def subscribe(self, listener: Listener) -> AbstractAsyncContextManager[None]:
        async def handle(message: Msg) -> None:
            await message.ack()
            await notify_listener(listener, EventNotification.model_validate_json(message.data))

        name = f"{self.service}-{new_id()}"
        config = ConsumerConfig(deliver_policy=DeliverPolicy.NEW, inactive_threshold=ABANDONED_SECONDS)
        return self._consuming(EVENTS, subjects.EVENTS, name, config, handle)

    async def enqueue(self, queue: str, tenant: str, job: str) -> None:
        body, declare = json.dumps([tenant, job]).encode(), partial(self.store.declare, work_stream(self.service))
        await self.store.publish(subjects.work(self.service, queue), body, trace_headers(), declare)

    def consume(self, queue: str, worker: Worker) -> AbstractAsyncContextManager[None]:
        async def handle(message: Msg) -> None:
            tenant, job = json.loads(message.data)
            done = False
            try:
                async with in_background(_keep_claim(message)):
                    done = await run_worker(worker, queue, tenant, job, message.headers or {})
            finally:
                await (message.ack() if done else message.nak(self.backoff.after(message.metadata.num_delivered)))

        # A job that waits for its retry counts as unacknowledged, and must not keep the others out.
        config = ConsumerConfig(ack_wait=ACK_SECONDS, max_ack_pending=-1)
        return self._consuming(work_stream(self.service), subjects.work(self.service, queue), queue, config, handle)

    def bucket(self, name: str) -> Bucket:
        return KeyValueBucket(self.store, name)

    def _consuming(
        self,
        stream: StreamConfig,
        subject: str,
        name: str,
        config: ConsumerConfig,
        handle: Callable[[Msg], Awaitable[None]],
    ) -> AbstractAsyncContextManager[None]:
        from carnet.runtime.bus.nats.consumers import Consumer  # a service that only asks is spared FastStream

        config = config.evolve(name=name, durable_name=name, filter_subject=subject)
        owns_stream = stream is not EVENTS or self.service == subjects.EVENT_PUBLISHER
        return Consumer(self.store, self.options, stream, config, handle, owns_stream).running()


async def _keep_claim(message: Msg) -> None:
    while True:
        await asyncio.sleep(ACK_SECONDS / 3)
        await message.in_progress()
