"""Neither a `prepare`, nor a start, nor memory follows the length or the number of sessions."""

import json
import statistics

from benchmarks.harness import Connection, Row, resident, timed
from benchmarks.starting import restart
from tests.support.chats import exchanges, window
from tests.support.servers import Server

SESSIONS = "/v1/projects/bench/sessions"
WINDOW = 32_000
PREPARE = {"model": window(WINDOW, 2_000)}
# The indexes grow with what is stored, and `search` measures that.
CONFIG = {"memory": {"transcriptIndexing": False}}
BATCH, CALLS = 2_000, 200
CACHE_FILLERS = 100
"""Enough sessions of 300 messages to fill the service's cache, after which memory must stop growing."""


async def fill(http: Connection, session: str, messages: int) -> None:
    for first in range(0, messages, BATCH):
        batch = exchanges(first // 2, min(first + BATCH, messages) // 2)
        await http.send("POST", f"{SESSIONS}/{session}/messages", {"messages": batch})
    await prepare(http, session)


async def prepare(http: Connection, session: str) -> float:
    """Milliseconds."""
    return await timed(http.send("POST", f"{SESSIONS}/{session}/prepare", PREPARE))


async def warm(http: Connection, server: Server) -> list[Row]:
    """Both sessions end with a snapshot and the same 100 messages. Calls alternate, so that noise falls on both."""
    times, sizes = {10_000: list[float](), 100_000: list[float]()}, {}
    for length in times:
        await fill(http, f"warm-{length}", length - 100)
        await fill(http, f"warm-{length}", 100)
        assert json.loads(await http.send("GET", f"{SESSIONS}/warm-{length}/context"))["snapshot"]
        sizes[f"MiB after {length:,} messages"] = resident(server)
    for _ in range(CALLS):
        for length, taken in times.items():
            taken.append(await prepare(http, f"warm-{length}"))
    (short, long), (small, large) = map(statistics.median, times.values()), sizes.values()
    return [
        Row("Warm prepare", {"ms at 10,000 messages": short, "ms at 100,000": long}, long / short, at_most=1.5),
        Row("Memory by length of session", sizes, large / small, at_most=1.25),
    ]


async def cold(http: Connection) -> Row:
    first, long = await prepare(http, "warm-10000"), await prepare(http, "warm-100000")
    again = statistics.median([await prepare(http, "warm-100000") for _ in range(20)])
    figures = {"ms, the first request": first, "ms, cold at 100,000 messages": long, "ms, warm": again}
    return Row("Prepare after a restart", figures, long / again)


async def many_sessions(http: Connection, server: Server) -> Row:
    sizes = {}
    for number in range(1, 3 * CACHE_FILLERS + 1):
        await fill(http, f"many-{number}", 300)
        if number in (CACHE_FILLERS, 3 * CACHE_FILLERS):
            sizes[f"MiB at {number} sessions"] = resident(server)
    few, many = sizes.values()
    return Row("Memory by number of sessions", sizes, many / few, at_most=1.25)


async def rows() -> list[Row]:
    with Server(config=CONFIG) as server:
        carnet, empty = Connection(server.url, server.tenant().key), restart(server)
        async with carnet as http:
            measured = await warm(http, server)
        figures = {"s when empty": empty, "s with 110,000 messages": (large := restart(server))}
        measured.append(Row("Start to ready", figures, large / empty, at_most=1.3))
        async with carnet as http:
            return [*measured, await cold(http), await many_sessions(http, server)]
