import asyncio

from carnet.journal.events import relay
from tests.support.journal import Tenant
from tests.support.stack import stack
from tests.support.waiting import eventually


class Heard(list):
    async def __call__(self, news):
        self.append(news)

    def positions(self, tenant):
        return [envelope.position for news in self if news.tenant == tenant.id for envelope in news.envelopes]


async def test_two_replicas_announce_each_envelope_once_in_order_without_its_text(database_url, nats):
    heard = Heard()
    async with stack(["journal"], database_url=database_url, nats=nats) as services:
        await services.replica("journal")
        tenant = Tenant(services)

        async def listener_is_live():
            await Tenant(services).say("anyone there?")
            return heard

        async with tenant.bus.subscribe(heard):
            await eventually(listener_is_live)
            await asyncio.gather(*(tenant.say(*["marzipan"] * 30) for _ in range(40)))
            await eventually(lambda: len(heard.positions(tenant)) >= 1200)
    assert heard.positions(tenant) == list(range(1, 1201))
    assert not any("marzipan" in news.model_dump_json() for news in heard)


async def test_another_replica_takes_over_the_relay(database_url):
    heard = Heard()
    async with stack(["journal"], database_url=database_url) as first:
        tenant = Tenant(first)
        async with tenant.bus.subscribe(heard):
            await tenant.say("a")
            await eventually(lambda: heard)
        async with stack(["journal"], database_url=database_url) as second, second.bus("memory").subscribe(heard):
            await first.stop("journal")
            await Tenant(second, tenant.id).say("b")
            await eventually(lambda: 2 in heard.positions(tenant))
    assert set(heard.positions(tenant)) == {1, 2}


async def test_past_a_burst_envelopes_share_notifications_and_all_arrive(database_url, monkeypatch):
    monkeypatch.setattr(relay, "BURST", 0)
    monkeypatch.setattr(relay, "GATHER_SECONDS", 0)
    heard = Heard()
    async with stack(["journal"], database_url=database_url) as services:
        tenant = Tenant(services)
        async with tenant.bus.subscribe(heard):
            for _ in range(100):
                await tenant.say("a")
            await eventually(lambda: len(heard.positions(tenant)) >= 100)
    assert heard.positions(tenant) == list(range(1, 101)) and len(heard) < 50
