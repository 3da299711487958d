"""Sends each request to either gateway, and notes every word in every reply."""

import asyncio
import json
import random
import time
from collections.abc import AsyncIterator, Collection
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import aiohttp

from chaos.check.history import TEAM, History, Owner

P = "/v1/projects/shop"
PAUSE = 0.5
RETRIED = (0, 429, 503)
WORKER = ContextVar("WORKER", default="")


class Reply(NamedTuple):
    status: int
    """0 if there was none, or only a part."""
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Unexpected(Exception):
    """A reply that no fault excuses. It is in the history, and the round is given up."""


@dataclass(frozen=True)
class Caller:
    http: aiohttp.ClientSession
    gateways: dict[str, str]
    history: History
    key: str
    owner: Owner

    def for_user(self, user: str) -> "Caller":
        return replace(self, owner=self.owner._replace(user=user))

    def new_word(self) -> str:
        self.history.sent.add(word := self.owner.word(len(self.history.sent)))
        return word

    async def send(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None, gateway: str = ""
    ) -> Reply:
        headers = {"Authorization": f"Bearer {self.key}"} | (headers or {})
        if self.owner.user not in (TEAM, "*"):
            headers["X-Carnet-User"] = self.owner.user
        url, began = self.gateways[gateway or random.choice([*self.gateways])] + path, time.monotonic()
        try:
            async with self.http.request(method, url, json=body, headers=headers) as response:
                reply = Reply(response.status, await response.text())
        except (aiohttp.ClientError, TimeoutError):
            reply = Reply(0, "")
        self.history.statuses[reply.status] += 1
        if reply.status not in RETRIED:
            self.history.served[WORKER.get()] = began
        self.history.saw(self.owner, path.partition("?")[0].rpartition("/")[2], began, reply.text)
        return reply

    async def insist(
        self, method: str, path: str, body: object = None, once: str = "", refusals: Collection[int] = ()
    ) -> Reply:
        headers = {"Idempotency-Key": once} if once else {}
        while (reply := await self.send(method, path, body, headers)).status in RETRIED:  # noqa: ASYNC110
            await asyncio.sleep(PAUSE)
        if reply.status >= 300 and reply.status not in refusals:
            raise self.unexpected(f"{method} {path}", reply)
        return reply

    def unexpected(self, request: str, reply: Reply) -> Unexpected:
        self.history.unexpected.append(detail := f"{self.owner.tenant}: {request} got {reply.status} {reply.text:.300}")
        return Unexpected(detail)

    async def every(self, path: str) -> AsyncIterator[Any]:
        after: str | None = ""
        while after is not None:
            page = (await self.insist("GET", f"{path}?limit=1000" + (f"&after={after}" if after else ""))).json
            for item in page["items"]:
                yield item
            after = page["next"]


def said(word: str) -> dict[str, str]:
    """Everyone says the same but for one word, so that a search would find anyone's."""
    return {"role": "user", "content": f"We shipped the parcel {word}"}
