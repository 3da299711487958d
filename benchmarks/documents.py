"""From uploading a PDF to finding its last page, beside PDFium reading the same text in this process."""

import asyncio
import contextlib
import json
import random
import statistics
import time
from collections.abc import AsyncIterator
from pathlib import Path

import psutil
import pypdfium2

from benchmarks.harness import Connection, Row, timed
from tests.support.pdfs import pdf
from tests.support.servers import Server

PAGES, LINES, WORDS, ROUNDS = 500, 45, 13, 3
PROJECT = "/v1/projects/default"
ANSWER, QUESTION = "The ferret deposit is returned within eleven days.", "When is the ferret deposit returned?"


def sample(pages: int) -> bytes:
    """Pages as full as a book's, of the manual's words."""
    docs = sorted((Path(__file__).parents[1] / "docs").rglob("*.md"))
    words = [word for each in docs for word in each.read_text().split() if word.isascii() and word.isalpha()]
    dice = random.Random(pages)
    text = [[" ".join(dice.choices(words, k=WORDS)) + "." for _ in range(LINES)] for _ in range(pages)]
    text[-1][-1] = ANSWER
    return pdf(text)


def bare_ms(content: bytes) -> tuple[float, float]:
    """By the clock, and in processor time."""
    start, used = time.perf_counter(), time.process_time()
    for page in pypdfium2.PdfDocument(content):
        page.get_textpage().get_text_range()
    return (time.perf_counter() - start) * 1000, (time.process_time() - used) * 1000


async def until_found(http: Connection, content: bytes) -> None:
    await http.send("PUT", f"{PROJECT}/documents/book.pdf", content)
    search = {"query": QUESTION, "kinds": ["file"]}
    while ANSWER.encode() not in await http.send("POST", f"{PROJECT}/search", search):  # noqa: ASYNC110
        await asyncio.sleep(0.05)


async def until_indexed(http: Connection) -> None:
    while any(each["lag"] for each in json.loads(await http.send("GET", "/v1/index"))["items"]):  # noqa: ASYNC110
        await asyncio.sleep(0.2)


def processor_ms(server: Server) -> float:
    """Of the server with its children, those that have ended included."""
    parent, seconds = psutil.Process(server.process.pid), 0.0
    for process in (parent, *parent.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds * 1000


async def measured(server: Server, content: bytes, *, settle: bool = True) -> tuple[float, float, float]:
    """In a new tenant each time, since a file that is there already is not read again."""
    async with asyncio.timeout(600), Connection(server.url, server.tenant().key) as http:
        before = processor_ms(server)
        found = await timed(until_found(http, content))
        used = processor_ms(server) - before
        return found, used, found + (await timed(until_indexed(http)) if settle else 0)


async def rows() -> AsyncIterator[Row]:
    with Server(config={"memory": {"semantic": {"embedding": {"kind": "static"}}}}) as server:
        await measured(server, sample(20))
        content = sample(PAGES)
        rounds = [(*bare_ms(content), *await measured(server, content)) for _ in range(ROUNDS)]
        bare, bare_used, found, used, indexed = map(statistics.median, zip(*rounds, strict=True))
        name = f"A PDF of {PAGES} pages is searchable"
        figures = {"ms for PDFium to read it": bare, "ms until found": found, "ms until in both indexes": indexed}
        yield Row(name, figures, found / bare, at_most=3)
        yield Row(f"{name}, in processor time", {"ms of PDFium": bare_used, "ms of the server": used}, used / bare_used)
        longer, longer_used, _ = await measured(server, sample(10 * PAGES), settle=False)
        name = "Ten times the pages"
        yield Row(name, {"ms until found": longer}, longer / found, at_most=11)
        yield Row(f"{name}, in processor time", {"ms of the server": longer_used}, longer_used / used)
