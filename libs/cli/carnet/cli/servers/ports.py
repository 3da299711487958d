"""TCP ports on this machine."""

import asyncio
import contextlib
import random
import socket

from carnet.contracts.errors import CannotStart

LOOPBACK = "127.0.0.1"
# Below the ports of outgoing connections, one of which could take a server's while it restarts. None is given twice.
_CANDIDATES = iter(random.sample(range(12_000, 32_000), 20_000))


def free_port() -> int:
    """A port for a server that is about to start. No other process is given it for a minute."""
    for port in _CANDIDATES:
        with contextlib.suppress(OSError):
            _reserve(port)
            return port
    raise CannotStart("No port is free on loopback.")


def _reserve(port: int) -> None:
    """Leave the port in TIME_WAIT, in which only a socket with SO_REUSEADDR can bind it, as every server's does."""
    with socket.socket() as listener:
        listener.bind((LOOPBACK, port))  # fails if it is reserved, since SO_REUSEADDR is not set yet
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.listen()
        with socket.create_connection((LOOPBACK, port)):
            listener.accept()[0].close()  # the end that closes first waits


async def port_responds(host: str, port: int, question: bytes = b"") -> bool:
    """A port accepts connections before its server is ready, so wait until the server says something."""
    try:
        async with asyncio.timeout(2):
            reader, writer = await asyncio.open_connection(host, port)
            with contextlib.closing(writer):
                writer.write(question)
                return bool(await reader.read(1))
    except OSError:
        return False


def local_host(host: str) -> str:
    """How this machine reaches a server that listens on `host`."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)


def local_url(host: str, port: int) -> str:
    host = local_host(host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
