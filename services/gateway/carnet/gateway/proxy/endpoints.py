"""The proxy's routes. Whatever goes wrong on them is said in the provider's own form, for its SDK to raise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from carnet.contracts.base import JsonObject
from carnet.contracts.calls import EVERYONE
from carnet.contracts.config import Config
from carnet.contracts.config.limits import Limits
from carnet.contracts.errors import BudgetSpent, CarnetError, NotFound
from carnet.contracts.requests import PROJECT
from carnet.contracts.requests import Route as Offered
from carnet.effects.failures import EffectFailure
from carnet.effects.models import Models
from carnet.gateway.auth.authentication import Authenticator
from carnet.gateway.auth.end_users import InvalidUser, checked_user, user_in
from carnet.gateway.http.disconnect import cancel_on_disconnect
from carnet.gateway.http.json_body import is_large_body, parse_object
from carnet.gateway.http.problems import ProblemMiddleware
from carnet.gateway.http.replies import PRIVATE_HEADERS
from carnet.gateway.http.request_body import read_body
from carnet.gateway.proxy.client_credentials import carnet_key, client_request
from carnet.gateway.proxy.client_reply import ClientReply
from carnet.gateway.proxy.open_calls import OpenCalls
from carnet.gateway.proxy.operations import Operations, ProxyRequest
from carnet.gateway.proxy.session_headers import is_coding_agent
from carnet.messages import CODECS, Codec
from carnet.messages.codec import Operation
from carnet.runtime.bus import Bus
from carnet.runtime.processes.large_input import in_thread_if

_OFFERED = Offered("POST", PROJECT, EVERYONE)
_STATUSES = {
    "budget_spent": 429,
    "rate_limited": 429,
    "denied": 403,
    "approval_required": 403,
    "release_denied": 403,
    "invalid_request": 400,
    "timeout": 504,
}
_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]


class Proxy:
    def __init__(self, bus: Bus, authenticator: Authenticator, config: Config, models: Models) -> None:
        self.calls = OpenCalls()
        operations = Operations(bus, config, models, self.calls)
        by_path = {base: [each for each in CODECS.values() if each.base_path == base] for base in _base_paths()}
        self._endpoints = {
            base: _Endpoint(codecs, authenticator, config.limits, operations, self.calls)
            for base, codecs in by_path.items()
        }

    def routes(self) -> list[Route]:
        endpoints = self._endpoints.items()
        return [Route(f"{PROJECT}/{base}/{{rest:path}}", each, methods=_METHODS) for base, each in endpoints]


def _base_paths() -> list[str]:
    return [*dict.fromkeys(codec.base_path for codec in CODECS.values())]


@dataclass(frozen=True, eq=False)
class _Endpoint:
    codecs: Sequence[Codec]
    """They share a base URL, and so the form of errors."""
    authenticator: Authenticator
    limits: Limits
    operations: Operations
    calls: OpenCalls

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await ProblemMiddleware(self._serve, self._error_reply)(scope, receive, send)

    def _error_reply(self, error: CarnetError) -> JSONResponse:
        reply = JSONResponse(self.codecs[0].write_error(_status(error), error.code, error.detail), _status(error))
        reply.raw_headers += PRIVATE_HEADERS
        if error.status == 409 or error.code in ("not_configured", BudgetSpent.code):  # SDKs would retry these, in vain
            reply.headers["x-should-retry"] = "false"
        return reply

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope, receive)
        call = await self.authenticator.call_for(carnet_key(http.headers), _OFFERED, http)
        codec, operation, name = self._route(http.method, http.path_params["rest"])
        sent = await read_body(http, self.limits.request_bytes, "(limits.requestBytes).")
        large = is_large_body(sent)
        body = await in_thread_if(large, parse_object, sent, self.limits, large=large)
        del sent
        call = await self.authenticator.users.named(call, _user_of(http.headers, codec, body), writes=bool(body))
        reply = ClientReply(codec, send)
        asked = ProxyRequest(http, call, client_request(http, codec, operation), reply, body, name, large)
        with self.calls.counted():
            try:
                await cancel_on_disconnect(http, self.operations.run(asked), self.calls.raise_at_shutdown())
            except (CarnetError, EffectFailure) as failure:
                error = _as_error(failure) if isinstance(failure, EffectFailure) else failure
                if not reply.streaming:
                    raise error from None
                await reply.fail(_status(error), error.code, error.detail)

    def _route(self, method: str, path: str) -> tuple[Codec, Operation, str]:
        for served, pattern, codec, operation in self._routes:
            if served == method and (found := pattern.fullmatch(path)):
                return codec, operation, "".join(found.groups())
        listed = (f"{verb} {route}" for codec in self.codecs for verb, route in codec.routes)
        raise NotFound(f"Under {self.codecs[0].base_path}/v1, Carnet serves only {', '.join(listed)}.")

    @cached_property
    def _routes(self) -> list[tuple[str, re.Pattern[str], Codec, Operation]]:
        """Some clients put `v1` into the base URL, some into the path, and a user may give them either base URL."""

        def pattern(path: str) -> re.Pattern[str]:
            return re.compile("/?(?:v1/){0,2}" + path.replace("{id}", "([^/]+)").replace("{model}", "(.+)"))

        routes = ((codec, *each) for codec in self.codecs for each in codec.routes.items())
        return [(method, pattern(path), codec, operation) for codec, (method, path), operation in routes]


def _user_of(headers: Headers, codec: Codec, body: JsonObject) -> str | None:
    """In the provider's own field, a coding agent names its session or its account."""
    if (user := user_in(headers)) or is_coding_agent(headers) or not (named := codec.named_user(body)):
        return user
    field, value = named
    return checked_user(value, field)


def _status(error: CarnetError) -> int:
    return 400 if error.status == 422 and not isinstance(error, InvalidUser) else error.status


def _as_error(failure: EffectFailure) -> CarnetError:
    advice = f" Send it again once a person has approved {failure.approval_id}." if failure.approval_id else ""
    wait = {"retry_after": failure.retry_after} if failure.retry_after else {}
    error = CarnetError(failure.reason + advice, code=failure.category, **wait)
    error.status = _STATUSES.get(failure.category, 502)
    return error
