"""What the proxy adds to a model call, beside what LiteLLM's adds. They take turns, so that noise falls on both."""

import asyncio
import contextlib
import statistics
import time
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

from benchmarks.gateways.conversations import PATHS, RESULT_TOKENS, Conversation
from benchmarks.gateways.provider import SLOW, SLOW_SECONDS, provider
from benchmarks.gateways.servers import Gateway, carnet, litellm
from benchmarks.harness import Connection, Row

CONVERSATIONS, WARM_UP, CALLS = 3, 3, 10
PAUSE_SECONDS, SETTLE_SECONDS = 0.01, 0.5
LOAD_SECONDS, LOAD_ROUNDS = 8, 2
HISTORIES = {
    "100 messages": (100, False, 0.5),
    "80,000 tokens of tool results": (2 * 80_000 // RESULT_TOKENS, True, 0.5),
    "1,000 messages": (1000, False, 1.0),
}
"""How many messages, whether they are a tool loop, and the share of LiteLLM's added time that Carnet may add."""


async def call(http: Connection, gateway: Gateway, conversation: Conversation) -> float:
    """Milliseconds to the whole reply, or to a stream's first byte."""
    path, body = gateway.path(conversation.form), conversation.next_body()
    start = time.perf_counter()
    if conversation.streams:
        arrivals = [(time.perf_counter(), chunk) async for chunk in http.stream(path, body)]
        end, reply = arrivals[0][0], b"".join(chunk for _, chunk in arrivals)
    else:
        reply, end = await http.send("POST", path, body), time.perf_counter()
    assert b'"error": {' not in reply and b'"error":{' not in reply, reply
    assert http.reply_headers.get("x-carnet-tokens-saved", "0") == "0", "both gateways are to send the whole history"
    return (end - start) * 1000


async def added_times(gateways: Sequence[Gateway], conversation: Callable[[], Conversation]) -> dict[str, float]:
    """The median milliseconds that each adds to the first's, which is the provider itself."""
    times = {gateway: list[float]() for gateway in gateways}
    for _ in range(CONVERSATIONS):
        async with contextlib.AsyncExitStack() as stack:
            clients = [(await stack.enter_async_context(each.connection()), each, conversation()) for each in gateways]
            for turn in range(WARM_UP + CALLS):
                await asyncio.sleep(SETTLE_SECONDS if turn == 1 else 0)  # the first call brought a whole history
                for client in clients:
                    await asyncio.sleep(PAUSE_SECONDS)
                    taken = await call(*client)
                    times[client[1]] += [taken] * (turn >= WARM_UP)
    direct, *others = map(statistics.median, times.values())
    return {gateway.name: taken - direct for gateway, taken in zip(gateways[1:], others, strict=True)}


async def latency(gateways: Sequence[Gateway]) -> AsyncIterator[Row]:
    for history, (messages, tools, share) in HISTORIES.items():
        for form in PATHS:
            for stream in (False, True):
                start = partial(Conversation, form, messages - 2 * WARM_UP - CALLS, tools=tools, stream=stream)
                added = await added_times(gateways, start)
                name = f"Added to {'the first byte' if stream else 'a call'}, {history}, {form}"
                for ours, theirs, most in (("serve", "LiteLLM", share), ("cluster", "serve", 2)):
                    figures = {f"{each}, ms": added[each] for each in (theirs, ours)}
                    yield Row(name, figures, added[ours] / added[theirs], at_most=most)


async def calls_a_second(gateway: Gateway, clients: int, *, slow: bool) -> float:
    """Each client goes on with a conversation of its own, from 100 messages."""
    conversations = [Conversation("openai", 100, stream=slow, opening=SLOW * slow) for _ in range(clients)]
    begun = asyncio.Barrier(clients)

    async def client(number: int) -> float:
        async with gateway.connection() as http:
            await call(http, gateway, conversations[number])
        await begun.wait()
        await asyncio.sleep(SETTLE_SECONDS + slow * SLOW_SECONDS * number / clients)
        start = time.perf_counter()
        async with gateway.connection() as http:
            calls = 0
            while time.perf_counter() < start + LOAD_SECONDS:
                await call(http, gateway, conversations[number])
                calls += 1
        return calls / (time.perf_counter() - start)

    return sum(await asyncio.gather(*map(client, range(clients))))


async def throughput(theirs: Gateway, ours: Gateway) -> AsyncIterator[Row]:
    for name, clients, slow in (("32 clients", 32, False), ("200 open streams", 200, True)):
        rates = {theirs: list[float](), ours: list[float]()}
        for _ in range(LOAD_ROUNDS):
            for gateway, measured in rates.items():
                measured.append(await calls_a_second(gateway, clients, slow=slow))
        peer, own = map(statistics.mean, rates.values())
        yield Row(f"Calls a second with {name}", {theirs.name: peer, ours.name: own}, own / peer, at_least=1)
        peer, own = theirs.resident(), ours.resident()
        yield Row(
            f"Memory after {name}", {f"{theirs.name}, MiB": peer, f"{ours.name}, MiB": own}, own / peer, at_most=1
        )


async def rows() -> AsyncIterator[Row]:
    with provider() as origin, litellm(origin) as peer:
        with carnet(origin, "serve") as serve, carnet(origin, "cluster") as cluster:
            async for row in latency([Gateway("direct", origin), peer, serve, cluster]):
                yield row
        with carnet(origin, "serve") as serve:
            async for row in throughput(peer, serve):
                yield row
