"""A tenant's agents. All tenants use the same project, sessions and end users, so that a leak would show."""

import asyncio
import contextlib
import itertools
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from chaos.check.history import TEAM, TenantHistory
from chaos.faults import SKEWS
from chaos.load import erasures, proxied
from chaos.load.balancer import WORKER, Caller, P, Unexpected, said

SESSIONS = ("first", "second")
RESIDENTS = ("ann", "bob")
EFFECT = {"action": "web.search", "resource": "web", "arguments": {"query": "parcels"}}
REFUSALS = (403, 404, 409)
TURNS = 6


@dataclass
class Tenant:
    caller: Caller
    permits: dict[str, dict[str, Any]]
    """Shared by all tenants: the newest of each, for the others to try."""
    chats: dict[str, proxied.Messages] = field(default_factory=dict)

    @property
    def history(self) -> TenantHistory:
        return self.caller.history.tenants[self.caller.owner.tenant]

    def workers(self) -> dict[str, tuple[Callable[[int], Awaitable[None]], float]]:
        """Each with its longest rest between rounds. The two writers race for the same sessions."""
        return {
            "writer 1": (self._append, 2),
            "writer 2": (self._append, 2),
            "reader": (self._read, 3),
            "chat": (self._chat, 2),
            "eraser": (self._erase, 1),
            "racers": (self._race, 3),
        }

    async def work(self, name: str, stop: asyncio.Event) -> None:
        step, rest = self.workers()[name]
        WORKER.set(worker := f"{self.history.name}'s {name}")
        self.caller.history.served[worker] = 0
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            with contextlib.suppress(Unexpected):
                await step(turn)
            await asyncio.sleep(random.uniform(0, rest))

    async def _append(self, turn: int) -> None:
        session, word = SESSIONS[turn % 2], self.caller.new_word()
        path, body = f"{P}/sessions/{session}", {"messages": [said(word)]}
        if turn % 5 == 4 and (known := [i for s, i in self.history.acknowledged.values() if s == session]):
            fork = random.choice(known) + 1
            reply = (await self.caller.insist("POST", f"{path}/branches", body | {"fork": fork}, once=word)).json
            self.history.forks[reply["session"]] = session, fork
        else:
            reply = (await self.caller.insist("POST", f"{path}/messages", body, once=word)).json
        self.history.acknowledged[word] = reply.get("session", session), reply["count"] - 1
        self.history.done["Branches" if "session" in reply else "Appends"] += 1

    async def _read(self, turn: int) -> None:
        await self.read_as((TEAM, *RESIDENTS)[turn % 3], turn)

    async def read_as(self, user: str, turn: int) -> None:
        """An end user's `prepare` is of a short session, and so is given excerpts of their other conversations."""
        caller, session = self.caller.for_user(user), SESSIONS[0] if user == TEAM else f"{user}-reads-{turn // 12}"
        await caller.insist("POST", f"{P}/search", {"query": "shipped parcel"})
        self.history.done["Searches"] += 1
        if user != TEAM:
            word = caller.new_word()
            await caller.insist("POST", f"{P}/sessions/{session}/messages", {"messages": [said(word)]}, once=word)
        body = {"model": {"context_window": 8000}}
        reply = await caller.insist("POST", f"{P}/sessions/{session}/prepare", body, refusals=[404])
        self.history.done["Prepares"] += reply.status == 200

    async def _chat(self, turn: int) -> None:
        """No header names the conversation. Now and then the user edits their last question, which branches it."""
        user = RESIDENTS[turn % 2]
        before = self.chats.get(user, []) if turn // 2 % TURNS else []
        before = before[:-2] if turn % 7 == 6 else before
        word = (await proxied.ask(self.caller.for_user(user), before, stream=turn % 4 > 1)).word
        self.chats[user] = before + proxied.exchange(word)
        self.history.kept.update([word, f"{word}a"])

    async def _erase(self, turn: int) -> None:
        await erasures.ROUNDS[turn % len(erasures.ROUNDS)](self.caller.for_user(f"visitor{turn}"))

    async def _race(self, turn: int) -> None:
        await (self.race_for_a_budget if turn % 2 else self._redeem)(turn)

    async def race_for_a_budget(self, turn: int, tokens: int = 1) -> None:
        """Three calls at once and one late, at both gateways."""
        caller, began = self.caller.for_user(user := f"capped{turn}"), datetime.now(UTC)
        await caller.insist("PUT", f"{P}/users/{user}/budget", {"budget": {"tokens": tokens, "period": "month"}})
        await asyncio.gather(*(proxied.attempt(caller, [], stream=n == 0) for n in range(3)))
        await proxied.ask(caller, [])
        skew = timedelta(seconds=max(SKEWS))
        self.history.budgeted[user] = len({(began - skew).month, (datetime.now(UTC) + skew).month})

    async def _redeem(self, turn: int) -> None:
        """Three race for the permit, through whatever fails, and one comes late."""
        insist = self.caller.insist
        effect = (await insist("POST", f"{P}/effects", EFFECT)).json
        if not (permit := effect["permit"]):
            await insist("POST", f"/v1/approvals/{effect['id']}", {"verdict": "approve"}, refusals=[409])
            permit = (await insist("POST", f"{P}/effects/{effect['id']}/permit", refusals=[409])).json.get("permit")
        if not permit:  # its one showing was lost
            return
        self.permits[self.history.name] = {"id": effect["id"], "permit": permit}
        for other in [each for name, each in self.permits.items() if name != self.history.name]:
            shown = await self.caller.send("GET", f"{P}/effects/{other['id']}")
            self.history.trespasses += (shown.status == 200) + await self._use(other["permit"])
        won = sum([*await asyncio.gather(*(self._use(permit) for _ in range(3))), await self._use(permit)])
        self.history.redemptions[effect["id"]] += won
        self.history.done["Permits redeemed"] += won

    async def _use(self, permit: str) -> bool:
        body = EFFECT | {"permit": permit}
        return (await self.caller.insist("POST", f"{P}/permits/redeem", body, refusals=REFUSALS)).status == 200
