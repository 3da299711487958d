"""Carnet through its HTTP API, beside mem0 and LangChain as libraries. They take turns, so that noise falls on both."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from benchmarks import prepare
from benchmarks.harness import Connection, Row, resident, timed
from benchmarks.search import PROJECT, settle
from benchmarks.talk import Talk
from carnet.retrieval.analyzer import COMMON
from tests.support.chats import exchanges
from tests.support.encodings import tiktoken_cache
from tests.support.servers import Server

PYTHON = Path(__file__).parents[2] / ".tools/peers/bin/python"
MODEL = {"memory": {"semantic": {}}}  # the default embedder
ROUNDS, SESSIONS, LENGTH, QUERIES = 3, 10, 100, 30
MESSAGES = ROUNDS * SESSIONS * LENGTH

Peer = Callable[..., float]


@contextlib.contextmanager
def peer() -> Iterator[tuple[Peer, str]]:
    """A function that gives a call's milliseconds, and a folder."""
    with tempfile.TemporaryDirectory(prefix="carnet-peers-") as folder:
        quiet = {
            "MEM0_TELEMETRY": "False",
            "ORT_DISABLE_TELEMETRY": "1",
            "LANGSMITH_TRACING": "false",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        }
        places = {"MEM0_DIR": folder, "FASTEMBED_CACHE_PATH": folder, "TIKTOKEN_CACHE_DIR": str(tiktoken_cache())}
        command, pipe = [PYTHON, Path(__file__).with_name("worker.py")], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | quiet | places) as worker:

            def call(*arguments: object) -> float:
                print(json.dumps(arguments), file=worker.stdin, flush=True)
                return float(worker.stdout.readline()) * 1000

            yield call, folder


async def storing(mem0: Peer, carnet: Connection, talk: Talk) -> Row:
    async def store(round_: int, sessions: list[list[dict[str, str]]]) -> None:
        async with carnet as http:  # anew each round, since the peer's turn may outlast an idle connection
            for number, messages in enumerate(sessions):
                await http.send("POST", f"{PROJECT}/sessions/s{round_}-{number}/messages", {"messages": messages})
            await settle(http)

    times = []
    for round_ in range(ROUNDS):
        sessions = [talk.messages(LENGTH) for _ in range(SESSIONS)]
        times.append((sum(mem0("add", each) for each in sessions), await timed(store(round_, sessions))))
    theirs, ours = (MESSAGES * 1000 / sum(each) for each in zip(*times, strict=True))
    return Row("Messages made searchable a second", {"mem0": theirs, "Carnet": ours}, ours / theirs, at_least=10)


async def searching(mem0: Peer, carnet: Connection, talk: Talk) -> list[Row]:
    both, meaning, ours = [], [], []
    for _ in range(ROUNDS):
        questions = [talk.question() for _ in range(QUERIES)]
        both += [mem0("search", each, True) for each in questions]
        meaning += [mem0("search", each, False) for each in questions]
        async with carnet as http:
            ours += [await timed(http.send("POST", f"{PROJECT}/search", {"query": each})) for each in questions]
            found = json.loads(await http.send("POST", f"{PROJECT}/search", {"query": talk.question()}))
        assert not found["degraded"] and any("meaning" in hit["matched"] for hit in found["items"])

    def beside(name: str, theirs: float) -> Row:
        figures = {f"mem0 by {name}, ms": theirs, "Carnet by both, ms": statistics.median(ours)}
        return Row(f"Search p50 on {MESSAGES:,} messages", figures, theirs / statistics.median(ours), at_least=5)

    return [beside("words and meaning", statistics.median(both)), beside("meaning alone", statistics.median(meaning))]


async def remembering(mem0: Peer, folder: str) -> list[Row]:
    mem0("mem0", folder, sorted(COMMON))
    with Server(config=MODEL) as server:
        carnet, talk = Connection(server.url, server.tenant().key), Talk()
        async with carnet as http:
            await settle(http)
        measured = [await storing(mem0, carnet, talk), *await searching(mem0, carnet, talk)]
        size = resident(server)
    return [
        *measured,
        Row("Resident memory with the embedder", {"MiB": size, "MiB allowed": 500}, size / 500, at_most=1),
    ]


async def fitting(langchain: Peer) -> Row:
    langchain("langchain", exchanges(0, 5000))
    with Server(config=prepare.CONFIG) as server:
        async with Connection(server.url, server.tenant().key) as http:
            await prepare.fill(http, "long", 10_000)
            theirs, ours = [], []
            for _ in range(7):
                theirs.append(langchain("trim", prepare.WINDOW))
                ours += [await prepare.prepare(http, "long") for _ in range(20)]
    figures = {"LangChain, ms": statistics.median(theirs), "Carnet, ms": statistics.median(ours)}
    return Row("Fitting 10,000 messages", figures, statistics.median(theirs) / statistics.median(ours), at_least=150)


async def rows() -> AsyncIterator[Row]:
    with peer() as (call, folder):
        for row in await remembering(call, folder):
            yield row
        yield await fitting(call)
