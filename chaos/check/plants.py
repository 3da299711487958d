"""Breaks each promise on purpose in the running system, behind the clients' backs. None writes to the history."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import aiohttp

from carnet.cli.servers.ports import LOOPBACK
from carnet.contracts.calls import Call
from carnet.contracts.event_records import Write
from carnet.contracts.policy.events.effects import PermitRedeemed
from carnet.policy.effects.domain.effect_state import effect_stream
from carnet.runtime.bus.nats import connect
from carnet.runtime.eventstore.client import Journal
from chaos.check.checker import Violation
from chaos.load import erasures, proxied
from chaos.load.balancer import P, Unexpected, said
from chaos.load.provider import Provider
from chaos.load.tenant import SESSIONS, Tenant
from chaos.system.fleet import DATABASE, Fleet

# For each plant, the kind of violation that must be reported, and what its reports must name.
EXPECTED = {
    "doubled": ("stored 2 times",),
    "leak": ("in search", "in prepare", "in the provider's request"),
    "usage": ("more often than", "is not counted"),
    "budget": ("on a budget",),
    "unexpected": ("got 401",),
    "unindexed": ("wamber",),
    "projection": ("policy.usage",),
    "silence": ("the client kept",),
    "erased": ("after its erasure",),
    "redeemed-twice": ("",),
    "lost": ("was acknowledged",),
    "chain": ("does not verify",),
}


def missed(planted: list[str], found: list[Violation]) -> list[str]:
    return [
        f"{kind} {words}"
        for kind in planted
        for words in EXPECTED[kind]
        if not any(each.kind == kind and words in each.detail for each in found)
    ]


@dataclass
class Plants:
    chosen: list[str]
    fleet: Fleet
    provider: Provider
    tenants: list[Tenant]

    @contextlib.asynccontextmanager
    async def throughout(self) -> AsyncIterator[None]:
        """A client that never notices that its connection has gone silent."""
        with contextlib.ExitStack() as held:
            if "silence" in self.chosen:
                link = self.fleet.links["NATS"]["gateway-1"]
                reader, writer = await asyncio.open_connection(LOOPBACK, link.port)
                held.callback(writer.close)
                await reader.readline()
                link.silence(link.open[-1:])
            yield

    async def after_the_faults(self) -> None:
        """In order: the last ones damage a tenant's chain, after which it takes no writes."""
        for kind in EXPECTED:
            if kind in self.chosen and (plant := getattr(self, f"_{kind.replace('-', '_')}", None)):
                await plant()

    async def before_the_rebuild(self) -> None:
        if "projection" in self.chosen:
            await self._sql(
                "DELETE FROM journal.projection_lookups WHERE ctid = (SELECT own.ctid FROM journal.projection_lookups"
                " own JOIN journal.projections p ON p.id = projection WHERE p.name = 'policy.usage' LIMIT 1)"
            )

    async def _doubled(self) -> None:
        """A retry that the journal does not know for one."""
        tenant = self.tenants[0]
        body = {"messages": [said(next(iter(tenant.history.acknowledged)))]}
        await tenant.caller.insist("POST", f"{P}/sessions/{SESSIONS[0]}/messages", body)

    async def _leak(self) -> None:
        """One user's words are filed under another, who then goes about their business."""
        tenant = self.tenants[0]
        body = {"messages": [said(tenant.caller.for_user("ann").new_word())]}
        await tenant.caller.for_user("eve").insist("POST", f"{P}/sessions/misfiled/messages", body)
        await tenant.read_as("eve", 0)
        await proxied.ask(tenant.caller.for_user("eve"), [])

    async def _usage(self) -> None:
        self.provider.misreports = 1
        await proxied.ask(self.tenants[0].caller, [])

    async def _budget(self) -> None:
        """The budget that is stored is not the one that the checker was told of."""
        await self.tenants[0].race_for_a_budget(10**6, tokens=10**6)

    async def _unexpected(self) -> None:
        with contextlib.suppress(Unexpected):
            await replace(self.tenants[0].caller, key="lost").insist("GET", f"{P}/sessions")

    async def _unindexed(self) -> None:
        for _ in range(8):
            await self.tenants[0].caller.insist("POST", "/v1/index/sync")
        url = f"{self.fleet.opensearch_url}/carnet-*/_delete_by_query?refresh=true&conflicts=proceed"
        async with aiohttp.ClientSession(raise_for_status=True) as http:
            await http.post(url, json={"query": {"query_string": {"query": "wamberqteam*"}}})

    async def _erased(self) -> None:
        """The ciphertext is put back, as from a copy of the database."""
        caller = self.tenants[1].caller.for_user("returning")
        word, stream = caller.new_word(), "type LIKE 'message.appended%' AND stream LIKE '%returning%'"
        await caller.insist("POST", f"{P}/sessions/returning/messages", {"messages": [said(word)]}, once=word)
        await self._sql(f"CREATE TABLE copied AS SELECT id, payload FROM journal.events WHERE {stream}")
        await erasures.erase(caller, "sessions/returning/messages/0", "Messages erased", word)
        await self._sql("UPDATE journal.events e SET payload = copied.payload FROM copied WHERE copied.id = e.id")

    async def _redeemed_twice(self) -> None:
        """A second redemption of an effect is appended to the journal, in the policy service's name."""
        tenant = self.tenants[0]
        call = Call.by_service("policy", (await tenant.caller.insist("GET", "/v1/me")).json["tenant"])
        effect = next(effect for effect, count in tenant.history.redemptions.items() if count)
        again = Write(effect_stream(effect), None, [PermitRedeemed(report_by=datetime.now(UTC))])
        async with connect("policy", self.fleet.nats.url("policy")) as bus:
            await Journal(bus).append(call, again)

    async def _lost(self) -> None:
        await self._sql(
            f"DELETE FROM journal.events WHERE id = ({await self._newest('message.appended', SESSIONS[0])})"
        )

    async def _chain(self) -> None:
        newest = await self._newest("message.appended", SESSIONS[1])
        await self._sql(f"UPDATE journal.events SET hash = sha256(hash) WHERE id = ({newest})")

    async def _newest(self, kind: str, session: str) -> str:
        tenant = (await self.tenants[1].caller.insist("GET", "/v1/me")).json["tenant"]
        return (
            f"SELECT id FROM journal.events WHERE tenant = '{tenant}' AND type LIKE '{kind}%'"
            f" AND stream LIKE '%/{session}%' AND stream NOT LIKE '%branch%' ORDER BY position DESC LIMIT 1"
        )

    async def _sql(self, statement: str) -> None:
        async with self.fleet.postgres.superuser(DATABASE) as connection:
            await connection.execute(statement)
