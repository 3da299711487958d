"""Puts the gateway together."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import replace

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Route

from carnet.contracts import registry
from carnet.effects.models import Models
from carnet.gateway import console, health
from carnet.gateway.api import openapi
from carnet.gateway.api.routes import api_routes
from carnet.gateway.auth.authentication import Authenticator
from carnet.gateway.auth.rate_limit import SignInLimiter
from carnet.gateway.auth.tenant_queue import limit_concurrency
from carnet.gateway.console.error_pages import ErrorPageMiddleware, no_page_or_route
from carnet.gateway.console.single_sign_on import SingleSignOn
from carnet.gateway.erasure_replay import ErasureReplays
from carnet.gateway.http.problems import ProblemMiddleware
from carnet.gateway.http.server import serving
from carnet.gateway.http.tracing import TracingMiddleware
from carnet.gateway.mcp.route import McpRoute
from carnet.gateway.proxy import Proxy
from carnet.runtime.service.service_runtime import Runtime, in_background

ON_EVERY_TURN = ("/{rest:path}", "/prepare", "/{session}/messages")
"""Routes are tried in order, and there are over 150. Those that end so go first."""


def create_app(
    runtime: Runtime, authenticator: Authenticator, others: list[Route], draining: asyncio.Event
) -> Starlette:
    public = [kind for kind in registry.requests().values() if kind.route]
    routes = [
        *api_routes(public, authenticator, runtime.bus, runtime.config.limits, draining),
        *others,
        *health.routes(runtime.bus),
        *openapi.routes(public),
    ]
    routes.sort(key=lambda route: not route.path.endswith(ON_EVERY_TURN))
    middleware = [Middleware(TracingMiddleware, routes), Middleware(ProblemMiddleware), Middleware(ErrorPageMiddleware)]
    app = Starlette(routes=routes, middleware=middleware, exception_handlers={HTTPException: no_page_or_route})
    app.router.redirect_slashes = False
    app.state.sso = runtime.config.sso  # any page of the console may have to show the ways to sign in
    return app


@contextlib.asynccontextmanager
async def run(runtime: Runtime) -> AsyncIterator[None]:
    replays = ErasureReplays(runtime.bus, runtime.config.limits)
    runtime = replace(runtime, bus=limit_concurrency(runtime.bus, runtime.config.limits.concurrent_requests))
    bus, draining = runtime.bus, asyncio.Event()
    config, authenticator = (
        runtime.config,
        Authenticator(bus, replays.wait, replicated=bool(runtime.deployment.nats_url)),
    )
    models, mcp = Models(bus, config), McpRoute(bus, authenticator, config.mcp.allowed_origins, config.limits)
    proxy = Proxy(bus, authenticator, config, models)
    others = [*proxy.routes(), *mcp.routes(), *console.routes(bus, authenticator, runtime.config.limits)]
    others += SingleSignOn(bus, config.sso, SignInLimiter(config.limits.sign_ins_per_second)).routes()
    app = create_app(runtime, authenticator, others, draining)

    async def drain() -> None:
        deadline = time.monotonic() + config.limits.shutdown_seconds
        await proxy.calls.drain(config.limits.shutdown_seconds)
        await models.drain(deadline - time.monotonic())

    server = serving(app, runtime.deployment.host, runtime.deployment.port, drain)
    async with models, replays.running(), in_background(mcp.serve()), server:
        try:
            yield
        finally:
            draining.set()
