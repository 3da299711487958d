"""A TCP proxy on loopback between one replica and one store, which can be slow, cut or silent."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from carnet.cli.servers.ports import LOOPBACK, free_port

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
End = Literal["client", "server"]
ENDS: tuple[End, End] = ("client", "server")
# What one end may send that is not delivered yet. Past it, its writes block, as they would on a real network.
WINDOW_CHUNKS, CHUNK_BYTES = 256, 16_384


@dataclass(eq=False)
class Connection:
    writers: list[asyncio.StreamWriter]
    silent_since: float | None = None
    closed: dict[End, float] = field(default_factory=dict)
    """When each end gave it up."""


@dataclass(eq=False)
class Link:
    name: str
    connect: Callable[[], Awaitable[Streams]]
    port: int = field(default_factory=free_port)
    open: list[Connection] = field(default_factory=list)
    silenced: list[Connection] = field(default_factory=list)
    _delays: list[float] = field(default_factory=list)
    _blocked: Counter[str] = field(default_factory=Counter)

    @classmethod
    def to_port(cls, name: str, port: int) -> "Link":
        return cls(name, partial(asyncio.open_connection, LOOPBACK, port))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Link"]:
        tasks: set[asyncio.Task[None]] = set()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            tasks.add(task := asyncio.create_task(self._carry((reader, writer))))
            task.add_done_callback(tasks.discard)

        with contextlib.closing(await asyncio.start_server(accept, LOOPBACK, self.port)):
            try:
                yield self
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    @contextlib.contextmanager
    def slow(self, seconds: float) -> Iterator[None]:
        """Everything takes this much longer, each way."""
        self._delays.append(seconds)
        try:
            yield
        finally:
            self._delays.remove(seconds)

    def black_hole(self, *senders: End) -> contextlib.AbstractContextManager[None]:
        """Nothing that these ends send arrives, not even a close, until it is over. Then all of it does, late."""
        return self._blocking(*senders)

    def reset(self) -> contextlib.AbstractContextManager[None]:
        """Connections are cut, and so is each new one."""
        for connection in self.open:
            if connection.silent_since is None:
                for writer in connection.writers:
                    writer.transport.abort()
        return self._blocking("new")

    def silence(self, connections: list[Connection]) -> None:
        """These never carry anything again, and neither end is told, as when a firewall forgets them."""
        for connection in connections:
            if connection.silent_since is None:
                connection.silent_since = time.monotonic()
                self.silenced.append(connection)

    @contextlib.contextmanager
    def _blocking(self, *what: str) -> Iterator[None]:
        self._blocked.update(what)
        try:
            yield
        finally:
            self._blocked.subtract(what)

    async def _carry(self, client: Streams) -> None:
        connection = Connection([client[1]])
        try:
            if not self._blocked["new"]:
                server = await self.connect()
                connection.writers.append(server[1])
                self.open.append(connection)
                async with asyncio.TaskGroup() as both:
                    for end, reader, writer in (("client", client[0], server[1]), ("server", server[0], client[1])):
                        queue: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(WINDOW_CHUNKS)
                        both.create_task(self._take(connection, end, reader, queue))
                        both.create_task(self._deliver(connection, end, queue, writer))
        except OSError:
            pass  # the store is down
        finally:
            if connection in self.open:
                self.open.remove(connection)
            for writer in connection.writers:
                writer.close()

    async def _take(
        self, connection: Connection, end: End, reader: asyncio.StreamReader, queue: asyncio.Queue[tuple[float, bytes]]
    ) -> None:
        with contextlib.suppress(OSError):
            while chunk := await reader.read(CHUNK_BYTES):
                await queue.put((time.monotonic() + sum(self._delays), chunk))
        connection.closed[end] = time.monotonic()
        await queue.put((0, b""))

    async def _deliver(
        self, connection: Connection, end: End, queue: asyncio.Queue[tuple[float, bytes]], writer: asyncio.StreamWriter
    ) -> None:
        chunk = b"start"
        while chunk:
            due, chunk = await queue.get()
            while (wait := 0.05 if self._blocked[end] else due - time.monotonic()) > 0:  # noqa: ASYNC110
                await asyncio.sleep(wait)
            if connection.silent_since is not None or writer.is_closing():
                continue
            if not chunk:
                writer.close()
                continue
            with contextlib.suppress(OSError):
                writer.write(chunk)
                await writer.drain()
