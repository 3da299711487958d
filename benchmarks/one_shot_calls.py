"""Memory does not follow the number of calls that each start a conversation, as a batch job's do."""

import asyncio

from benchmarks.gateways import call
from benchmarks.gateways.conversations import Conversation
from benchmarks.gateways.provider import provider
from benchmarks.gateways.servers import Gateway, carnet
from benchmarks.harness import Row

CLIENTS, MESSAGES, CALLS = 8, 20, 600
"""Each call brings about 18,000 tokens of tool results."""


async def client(gateway: Gateway, calls: int) -> None:
    async with gateway.connection() as http:
        for _ in range(calls):
            await call(http, gateway, Conversation("openai", MESSAGES - 2, tools=True))


async def rows() -> list[Row]:
    sizes = {}
    with provider() as origin, carnet(origin, "serve") as gateway:
        for before, after in ((0, CALLS), (CALLS, 4 * CALLS)):
            await asyncio.gather(*(client(gateway, (after - before) // CLIENTS) for _ in range(CLIENTS)))
            sizes[f"MiB after {after:,} calls"] = gateway.resident()
    few, many = sizes.values()
    return [Row("Memory by number of one-shot calls", sizes, many / few, at_most=1.25)]
