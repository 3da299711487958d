"""One request and its reply between two processes, whatever their size.

A small body is one message. A large one goes a part at a time, each pulled by the receiver, so the server never holds
more than one part of it. Each end has a subject of its own, and names it as the reply subject of all that it sends.

An end that hears nothing probes the other. The server bounces a probe when the process is gone, and a process that is
merely busy is waited for.
"""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from carnet.contracts.calls import new_id
from carnet.contracts.errors import TooLarge
from carnet.runtime.bus import subjects
from carnet.runtime.bus.delivery import no_responder, timed_out
from carnet.runtime.bus.nats.cancellation import cancellable

SIZE, SIGNAL = "Carnet-Size", "Carnet-Signal"
MORE, TAKEN, PROBE, GONE = "more", "taken", "probe", "gone"

LARGEST_BODY = 1 << 30  # the largest request that can be configured, after escaping
PROBE_SECONDS = 1.0
UNTAKEN_PROBES = 10


def part_bytes(client: Client) -> int:
    """The client's own size check forgets headers, and a message that is too large ends the connection."""
    return min(client.max_payload, 1 << 20) * 3 // 4


def signal_of(message: Msg) -> str | None:
    headers = message.headers or {}
    return GONE if headers.get("Status") == "503" else headers.get(SIGNAL)


def has_own_reply_subject(message: Msg) -> bool:
    """Whether the reply subject is the sender's own, so that nobody can make a service publish in its name."""
    _, kind, asker, service, _ = message.subject.split(".", 4)
    return message.reply.startswith((subjects.replica if kind == "reply" else subjects.reply)(asker, service, ""))


@dataclass
class Exchange:
    client: Client
    service: str
    here: str
    there: str
    deadline: float
    taken: bool
    """Whether `there` is one process yet, rather than any replica of the service."""
    inbox: asyncio.Queue[Msg] = field(default_factory=asyncio.Queue)

    async def send(self, body: bytes, headers: dict[str, str] | None = None) -> Msg | None:
        """Return the other end's reply if it came in place of a call for more."""
        step = part_bytes(self.client)
        if len(body) > LARGEST_BODY:
            raise TooLarge(f"A request or a reply can have at most {LARGEST_BODY} bytes.")
        await self._publish(body[:step], headers if len(body) <= step else {**(headers or {}), SIZE: str(len(body))})
        for start in range(step, len(body), step):
            if signal_of(message := await self.next()) != MORE:
                return message
            await self._publish(body[start : start + step], None)
        return None

    async def receive(self, first: Msg) -> bytes:
        if not first.headers or SIZE not in first.headers:
            return first.data
        parts, missing = [first.data], min(int(first.headers[SIZE]), LARGEST_BODY) - len(first.data)
        while missing > 0:
            await self.signal(MORE)
            parts.append((await self.next()).data)
            missing -= len(parts[-1])
        return b"".join(parts)

    async def signal(self, signal: str) -> None:
        await self._publish(b"", {SIGNAL: signal})

    async def next(self) -> Msg:
        probes = 0
        while (left := self.deadline - time.monotonic()) > 0:
            try:
                async with asyncio.timeout(min(left, PROBE_SECONDS)):
                    message = await self.inbox.get()
            except TimeoutError:
                if not self.taken and (probes := probes + 1) > UNTAKEN_PROBES:
                    raise no_responder(self.service) from None
                await self.signal(PROBE)
                continue
            if (signal := signal_of(message)) == GONE:
                raise no_responder(self.service)
            if has_own_reply_subject(message):
                self.there, self.taken = message.reply, True
            if signal != TAKEN:
                return message
        raise timed_out(self.service)

    async def _publish(self, data: bytes, headers: dict[str, str] | None) -> None:
        # The client would keep the message until it reconnects, and deliver it after the caller has given up.
        if not self.client.is_connected:
            raise no_responder(self.service)
        try:
            with cancellable():
                await self.client.publish(self.there, data, self.here, headers or None)
        except NatsError as error:
            raise no_responder(self.service) from error


class Exchanges:
    """The open exchanges of one connection, by subject."""

    def __init__(self, client: Client) -> None:
        self.client, self._id, self._numbers = client, new_id(), itertools.count()
        self._open: dict[str, Exchange] = {}

    async def subscribe(self, service: str) -> None:
        await self.client.subscribe(subjects.reply(service, "*", f"{self._id}.*"), cb=self._deliver)
        await self.client.subscribe(subjects.replica("*", service, f"{self._id}.*"), cb=self._deliver)

    @contextlib.contextmanager
    def open(self, asker: str, service: str, there: str, patience: float, *, is_requester: bool) -> Iterator[Exchange]:
        here = (subjects.reply if is_requester else subjects.replica)(
            asker, service, f"{self._id}.{next(self._numbers)}"
        )
        self._open[here] = Exchange(
            self.client, service, here, there, time.monotonic() + patience, taken=not is_requester
        )
        try:
            yield self._open[here]
        finally:
            del self._open[here]

    async def _deliver(self, message: Msg) -> None:
        exchange, signal = self._open.get(message.subject), signal_of(message)
        if exchange and signal != PROBE:
            exchange.inbox.put_nowait(message)
        elif not exchange and signal == PROBE and has_own_reply_subject(message):
            await self.client.publish(message.reply, headers={SIGNAL: GONE})
