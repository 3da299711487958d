"""Calls through the proxy, as an agent makes them."""

import asyncio
import random
import time
from typing import NamedTuple

from chaos.check.history import ProxiedCall
from chaos.load.balancer import PAUSE, Caller, P, said
from chaos.load.provider import CALL_FIELD, MODEL, answer_to

Messages = list[dict[str, str]]


class Attempt(NamedTuple):
    word: str
    answered: bool
    over_budget: bool


async def attempt(caller: Caller, before: Messages, session: str = "", *, stream: bool = False) -> Attempt:
    """Each attempt asks a new question. So a retry is an edit, and starts a branch if the first was stored."""
    tenant, word = caller.history.tenants[caller.owner.tenant], caller.new_word()
    tenant.calls[word] = call = ProxiedCall(random.choice([*caller.gateways]), time.monotonic())
    body = {"model": MODEL, "messages": [*before, said(word)], "max_tokens": 100, "stream": stream, CALL_FIELD: word}
    headers = {"X-Carnet-Session": session} if session else {}
    reply = await caller.send("POST", f"{P}/openai/v1/chat/completions", body, headers, call.gateway)
    call.status = reply.status
    answered = reply.status == 200 and f"{word}a" in reply.text and (not stream or "[DONE]" in reply.text)
    over_budget = reply.status == 429 and "budget_" in reply.text
    # A pause or a cut of the gateway itself can break its call to the provider, which a stream says under 200.
    if not answered and reply.status not in (0, 429, 502, 503, 504) and not (stream and reply.status == 200):
        raise caller.unexpected("a proxied call", reply)
    tenant.done["Streamed calls" if stream else "Proxied calls"] += answered
    tenant.done["Calls refused by a budget"] += over_budget
    return Attempt(word, answered, over_budget)


async def ask(caller: Caller, before: Messages, session: str = "", *, stream: bool = False) -> Attempt:
    """Until it is answered, or refused by a budget."""
    while not ((last := await attempt(caller, before, session, stream=stream)).answered or last.over_budget):  # noqa: ASYNC110
        await asyncio.sleep(PAUSE)
    return last


def exchange(word: str) -> Messages:
    return [said(word), answer_to(word)]
