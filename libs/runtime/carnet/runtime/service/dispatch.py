"""Hands each request to its handler, once the caller is known to be allowed."""

import inspect
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, get_type_hints

from carnet.contracts.base import Model
from carnet.contracts.calls import Call, Role
from carnet.contracts.degraded import Degraded
from carnet.contracts.errors import CarnetError, Forbidden, Unavailable
from carnet.contracts.health import Ping, Readiness
from carnet.contracts.requests import Request, Route
from carnet.contracts.users import ForUser
from carnet.runtime.telemetry.metrics import DEGRADED

log = logging.getLogger(__name__)

H = TypeVar("H", bound=Callable[[Any, Call, Any], Awaitable[Model]])


def handler(method: H) -> H:
    """Mark `async def name(self, call: Call, request: SomeRequest)` as the answer to that request."""
    method.is_handler = True  # type: ignore[attr-defined]
    return method


def check_role(call: Call, route: Route) -> None:
    """Refuse an actor whom the route is not for. A service acting by itself is always admitted."""
    actor = call.actor
    if actor.role is Role.SYSTEM:
        return
    if actor.role not in route.roles:
        raise Forbidden(f"This needs a key with the role {' or '.join(sorted(route.roles))}, not {actor.role}.")
    if call.project is not None and not actor.reaches(call.project):
        raise Forbidden(f"This key is limited to other projects than {call.project}.")
    if route.whole_tenant and actor.projects is not None:
        raise Forbidden("This concerns the whole tenant, and the key is limited to some projects.")


class Dispatcher:
    def __init__(self, *owners: object) -> None:
        self._handlers: dict[str, Callable[[Call, Any], Awaitable[Model]]] = {Ping.operation: self._ready}
        for owner in owners:
            for name, method in inspect.getmembers(type(owner), lambda member: hasattr(member, "is_handler")):
                self._handlers[get_type_hints(method)["request"].operation] = getattr(owner, name)

    async def _ready(self, call: Call, request: Ping) -> Readiness:
        return Readiness()

    async def __call__(self, call: Call, request: Request[Any]) -> Model:
        if request.operation not in self._handlers:
            raise Unavailable(f"This version of the service does not know {request.operation}.")
        if request.route:
            check_role(call, request.route)
        if isinstance(request, ForUser) and request.user and not call.end_user:
            raise Unavailable("The gateway did not pass the user on, so the call would not be kept to their words.")
        try:
            reply = await self._handlers[request.operation](call, request)
        except CarnetError:
            raise
        except Exception:
            log.exception("handler failed", extra={"operation": request.operation, "correlation": call.correlation})
            raise CarnetError(f"Carnet failed. Its log has the cause under {call.correlation}.") from None
        if call.sender == "gateway":  # lower services' fallbacks are repeated in the reply of the one above
            for fallback in vars(reply).get("degraded", ()):
                if isinstance(fallback, Degraded):  # a past request has only codes, which were counted then
                    DEGRADED.add(code=fallback.code)
        return reply
