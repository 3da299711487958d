"""What both adapters do alike: their refusals, their spans, and how they treat a listener or a worker that fails."""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from carnet.contracts.errors import Unavailable
from carnet.contracts.journal.internal.event_store import EventNotification
from carnet.contracts.requests import Request
from carnet.runtime.bus import Listener, Worker
from carnet.runtime.telemetry.spans import NO_SPAN, Kind, is_recording, span

log = logging.getLogger(__name__)


def no_responder(service: str) -> Unavailable:
    return Unavailable(f"The {service} service is not answering. Try again shortly.")


def timed_out(service: str) -> Unavailable:
    return Unavailable(f"The {service} service did not answer in time. Try again shortly.")


def traced(
    kind: Kind, sender: str, request: type[Request[Any]], parent: Mapping[str, str] | None = None
) -> AbstractContextManager[object]:
    if not is_recording():
        return NO_SPAN
    attributes = {"rpc.system": "carnet", "rpc.method": request.operation, "carnet.sender": sender}
    return span(request.operation, kind=kind, attributes=attributes, parent=parent, timed=True)


async def notify_listener(listener: Listener, notification: EventNotification) -> None:
    """A notification is not sent again: a subscription finds what it missed in the journal."""
    try:
        await listener(notification)
    except Exception:
        log.exception("listener failed", extra={"tenant": notification.tenant})


async def run_worker(worker: Worker, queue: str, tenant: str, job: str, parent: Mapping[str, str]) -> bool:
    """Whether the job is done with. If not, it must be delivered again."""
    try:
        with span(f"work {queue}", kind="consumer", attributes={"carnet.queue": queue}, parent=parent, timed=True):
            await worker(tenant, job)
    except Exception:
        log.exception("worker failed", extra={"queue": queue, "tenant": tenant})
        return False
    return True
