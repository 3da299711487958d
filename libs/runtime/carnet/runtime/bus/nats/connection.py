"""A connection that waits for its server and outlives it."""

import contextlib
import logging
import ssl
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import unquote, urlsplit

from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.protocol.parser import PERMISSIONS_ERR

from carnet.contracts.errors import CannotStart
from carnet.runtime.bus import subjects

log = logging.getLogger(__name__)

PING_SECONDS, UNANSWERED_PINGS, FLUSH_SECONDS = 2, 4, 10


class ReconnectingClient(Client):
    """nats-py's client, which here is closed only by its owner."""

    async def _process_err(self, err_msg: str) -> None:
        """The client would close for good after an error that passes, such as a login that took too long."""
        if PERMISSIONS_ERR in err_msg:
            await super()._process_err(err_msg)
        else:
            await self._error_cb(error := NatsError(err_msg))
            await self._process_op_err(error)

    async def _process_connect_init(self) -> None:
        """The client would go on after a handshake that the server has not completed."""
        self._cancel_tasks()
        await super()._process_connect_init()
        if not self.is_connected:
            self._cancel_tasks()
            raise NatsError("nats: the server did not complete the handshake")

    def _cancel_tasks(self) -> None:
        for task in filter(None, (self._reading_task, self._ping_interval_task, self._flusher_task)):
            task.cancel()

    async def _attempt_reconnect(self) -> None:
        """The client would first wait for the old socket to send what it holds, which a silent one never does."""
        if writer := getattr(self._transport, "_io_writer", None):
            writer.transport.abort()
        await super()._attempt_reconnect()

    async def flush(self, timeout: int = 10) -> None:
        """The first ping overtakes commands that are still buffered; only a second shows that the server has them."""
        await super().flush(timeout)
        await super().flush(timeout)


def options_for(service: str, url: str, ca_bundle: str | None = None) -> dict[str, Any]:
    """What nats-py and FastStream both take."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise CannotStart("CARNET_NATS_URL must look like nats://user:password@host:4222.")
    try:
        tls = ssl.create_default_context(cafile=ca_bundle) if parts.scheme == "tls" else None
    except OSError as error:
        raise CannotStart(f"CARNET_NATS_CA_BUNDLE cannot be used: {error.strerror}.") from None
    return {
        "tls": tls,
        "servers": [f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"],
        "user": parts.username and unquote(parts.username),
        "password": parts.password and unquote(parts.password),
        "name": f"carnet-{service}",
        "inbox_prefix": subjects.inbox(service),
        "max_reconnect_attempts": -1,
        "reconnect_time_wait": 0.25,
        "ping_interval": PING_SECONDS,
        "max_outstanding_pings": UNANSWERED_PINGS,
        # While a silent server takes nothing, a full queue would hold up the pings too, and a flush would never end.
        "flusher_queue_size": 0,
        "flush_timeout": FLUSH_SECONDS,
    }


@contextlib.asynccontextmanager
async def connected(options: dict[str, Any]) -> AsyncIterator[Client]:
    client, started = ReconnectingClient(), False
    last_fault: type[Exception] | None = None

    async def on_error(error: Exception) -> None:
        nonlocal last_fault
        if not started and "authorization violation" in str(error).lower():
            raise CannotStart("NATS refused the user or the password in CARNET_NATS_URL.")
        if not started and isinstance(error, ssl.SSLCertVerificationError):
            raise CannotStart(f"NATS's certificate is refused: {error.verify_message}. See CARNET_NATS_CA_BUNDLE.")
        if client.is_connected or type(error) is not last_fault:  # an outage is reported once, not at each attempt
            message = "NATS reported a fault" if client.is_connected else "waiting for NATS"
            log.warning(message, extra={"error": type(error).__name__})
        last_fault = type(error)

    async def on_return() -> None:
        nonlocal last_fault
        last_fault = None
        log.info("connected to NATS again")

    try:
        await client.connect(**options, error_cb=on_error, reconnected_cb=on_return)
        started = True
        yield client
    finally:
        await close_connection(client)


async def close_connection(client: Client) -> None:
    with contextlib.suppress(OSError, RuntimeError):  # closing writes what is pending, to a socket that may be dead
        await client.close()
