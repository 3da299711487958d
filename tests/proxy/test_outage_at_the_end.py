"""An outage between the provider's answer and its record."""

import httpx
import pytest

from carnet.contracts.context.internal import EndProxyCall
from carnet.contracts.errors import Unavailable
from carnet.contracts.topology import START_ORDER
from carnet.effects import permits
from tests.support.callers import new_owner
from tests.support.chats import user
from tests.support.scripted import Says, ScriptedProvider
from tests.support.stack import WORDS_ONLY, stack
from tests.support.waiting import eventually

P = "/v1/projects/demo"


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
async def test_an_answer_that_the_client_got_is_stored_after_the_outage(database_url, monkeypatch, stream):
    monkeypatch.setattr(permits, "RETRY_SECONDS", 0.01)
    with ScriptedProvider() as provider:
        async with stack(START_ORDER, database_url=database_url, config=provider.config() | WORDS_ONLY) as services:
            kind, outage = type(services.bus()), [True]
            ask = kind.ask

            async def unless_away(bus, call, request):
                if outage and isinstance(request, EndProxyCall):
                    raise Unavailable("Away.")
                return await ask(bus, call, request)

            async def said():
                items = (await http.get(f"{P}/sessions/s/messages")).json()["items"]
                return [each["message"]["content"] for each in items]

            async def stored():
                return await said() == ["How many?", "Nine."]

            monkeypatch.setattr(kind, "ask", unless_away)
            key = (await (await new_owner(services)).make("agent")).key
            headers = {"Authorization": f"Bearer {key}", "X-Carnet-Session": "s"}
            model = next(iter(provider.config()["models"]["profiles"]))
            provider.script(Says("Nine."))
            async with httpx.AsyncClient(base_url=services.url, headers=headers) as http:
                body = {"model": model, "messages": [user("How many?")], "stream": stream}
                assert (await http.post(f"{P}/openai/v1/chat/completions", json=body)).status_code == 200
                assert await said() == ["How many?"]
                outage.clear()
                await eventually(stored)
