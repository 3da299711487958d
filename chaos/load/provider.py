"""A scripted Chat Completions server on loopback. It notes every word that reaches it, and each bill."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from carnet.cli.servers.ports import LOOPBACK, free_port
from chaos.check.history import History, Owner, Tokens

MODEL = "scripted"
# The client puts its question's word in a field that Carnet passes through, so a call is known whatever its messages.
CALL_FIELD = "x_call"
# Long enough for faults to strike while a call is at the provider.
THINK_SECONDS = 0.15


@dataclass
class Provider:
    history: History
    port: int = field(default_factory=free_port)
    misreports: int = 0
    """So many of the next answers report a token less than is billed."""
    _serials: itertools.count = field(default_factory=itertools.count)

    def config(self) -> dict[str, Any]:
        origin = f"http://{LOOPBACK}:{self.port}"
        profile = {"kind": "open_ai_compatible", "baseUrl": f"{origin}/v1", "model": MODEL, "contextWindow": 16_000}
        return {"models": {"profiles": {MODEL: profile}}, "sandbox": {"networkDestinations": [origin]}}

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Provider"]:
        (app := web.Application()).router.add_post("/v1/chat/completions", self._answer)
        await (runner := web.AppRunner(app, shutdown_timeout=1)).setup()
        try:
            await web.TCPSite(runner, LOOPBACK, self.port).start()
            yield self
        finally:
            await runner.cleanup()

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        body = json.loads(text := await request.text())
        owner, serial = Owner.of(word := body[CALL_FIELD]), next(self._serials)
        call = self.history.tenants[owner.tenant].calls[word]
        self.history.saw(owner, "the provider's request", call.began, text)
        self.history.sent.add(f"{word}a")
        bill = Tokens(len(text) // 4, 50 + serial // 2500, serial % 50, serial // 50 % 50)
        call.bills.append(bill)
        if self.misreports:
            self.misreports, bill = self.misreports - 1, bill._replace(input=bill.input - 1)
        usage = {
            "prompt_tokens": bill.input,
            "completion_tokens": bill.output,
            "prompt_tokens_details": {"cached_tokens": bill.cached_input},
            "completion_tokens_details": {"reasoning_tokens": bill.reasoning},
        }
        head, message = {"id": f"answer-{serial}", "model": MODEL, "created": 0}, answer_to(word)
        await asyncio.sleep(THINK_SECONDS)
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": "stop"}
            return web.json_response(head | {"object": "chat.completion", "choices": [choice], "usage": usage})
        chunks = [
            {"choices": [{"index": 0, "delta": message}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
            {"choices": [], "usage": usage},
        ]
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with contextlib.suppress(ConnectionError):
            await response.prepare(request)
            for chunk in chunks:
                await response.write(
                    f"data: {json.dumps(head | {'object': 'chat.completion.chunk'} | chunk)}\n\n".encode()
                )
                await asyncio.sleep(THINK_SECONDS)
            await response.write(b"data: [DONE]\n\n")
        return response


def answer_to(word: str) -> dict[str, str]:
    return {"role": "assistant", "content": f"Noted, with the receipt {word}a"}
