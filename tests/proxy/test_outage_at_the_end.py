"""An outage between the provider's answer and its record."""

import asyncio
import contextlib
from dataclasses import dataclass

import httpx
import pytest

from carnet.contracts.context.api.sessions import ListMessages
from carnet.contracts.context.internal import EndProxyCall
from carnet.contracts.errors import Unavailable
from carnet.contracts.topology import START_ORDER
from carnet.effects import permits
from tests.support.callers import new_owner
from tests.support.chats import user
from tests.support.scripted import Says, ScriptedProvider
from tests.support.stack import WORDS_ONLY, stack
from tests.support.waiting import eventually

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@dataclass
class Outage:
    owner: object
    over: bool = False
    refusals: int = 0

    async def said(self):
        return [each.message["content"] for each in (await self.owner.ask(ListMessages(session="s"))).items]

    async def has_the_answer(self):
        return await self.said() == ["How many?", "Nine."]


@pytest.fixture
def answered_in_an_outage(database_url, monkeypatch):
    monkeypatch.setattr(permits, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(permits, "_REPORT_WAIT", 0)
    monkeypatch.setattr(permits, "_NOTICE_SECONDS", 0.01)

    @contextlib.asynccontextmanager
    async def answered(stream, **limits):
        with ScriptedProvider() as provider:
            config = provider.config() | WORDS_ONLY | {"limits": limits}
            async with stack(START_ORDER, database_url=database_url, config=config) as services:
                kind, outage = type(services.bus()), Outage(await new_owner(services))
                ask = kind.ask

                async def unless_away(bus, call, request):
                    if not outage.over and isinstance(request, EndProxyCall):
                        outage.refusals += 1
                        raise Unavailable("Away.")
                    return await ask(bus, call, request)

                monkeypatch.setattr(kind, "ask", unless_away)
                key = (await outage.owner.make("agent")).key
                headers = {"Authorization": f"Bearer {key}", "X-Carnet-Session": "s"}
                model = next(iter(config["models"]["profiles"]))
                provider.script(Says("Nine."))
                async with httpx.AsyncClient(base_url=services.url, headers=headers) as http:
                    body = {"model": model, "messages": [user("How many?")], "stream": stream}
                    reply = await http.post("/v1/projects/demo/openai/v1/chat/completions", json=body)
                try:
                    assert reply.status_code == 200 and await outage.said() == ["How many?"]
                    yield outage
                finally:
                    outage.over = True

    return answered


@both_ways
async def test_an_answer_that_the_client_got_is_stored_after_the_outage(answered_in_an_outage, stream):
    async with answered_in_an_outage(stream) as outage:
        outage.over = True
        await eventually(outage.has_the_answer)


@both_ways
async def test_a_gateway_that_is_told_to_stop_first_stores_it(answered_in_an_outage, caplog, stream):
    async with answered_in_an_outage(stream) as outage:
        stopping = asyncio.create_task(outage.owner.services.stop("gateway"))
        await eventually(lambda: stopping.done() or "waiting for an outage to end" in caplog.text)
        tried = outage.refusals
        await eventually(lambda: stopping.done() or outage.refusals > tried + 2)
        outage.over = True
        await stopping
        assert await outage.has_the_answer()


async def test_it_waits_no_longer_than_its_limit_and_logs_the_loss(answered_in_an_outage, caplog):
    async with answered_in_an_outage(stream=False, shutdownSeconds=0.1) as outage:
        await outage.owner.services.stop("gateway")
        assert "stopped before outcomes were recorded" in caplog.text
