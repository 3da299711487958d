"""What only the NATS adapter meets: permissions, replicas, and a server that goes away."""

import asyncio
import contextlib
from urllib.parse import quote

import pytest

from carnet.contracts.errors import CannotStart, Invalid, Unavailable
from carnet.runtime.bus import accounts, subjects
from carnet.runtime.bus.nats import chunked_transfer as exchange
from carnet.runtime.bus.nats import connect, connection
from carnet.runtime.bus.nats.connection import ReconnectingClient
from carnet.runtime.service.dispatch import Dispatcher
from chaos.system.links import Link
from tests.support.bus import CALL, Collected, Echo, Echoed, echo, news, once_available
from tests.support.servers import NatsServer
from tests.support.waiting import eventually


@pytest.fixture
async def journal(nats):
    async with connect("journal", nats.url("journal")) as bus:
        yield bus


@pytest.fixture
async def context(nats):
    async with connect("context", nats.url("context")) as bus:
        yield bus


@contextlib.asynccontextmanager
async def plain_client(nats, service):
    client, refusals = ReconnectingClient(), Collected()
    await client.connect(nats.url(service), error_cb=refusals.__call__, inbox_prefix=subjects.inbox(service))
    try:
        yield client, refusals
    finally:
        await client.close()


async def test_the_server_refuses_what_is_not_a_services_own(nats):
    publishing = [
        subjects.ask("policy", "journal", "journal.append"),
        subjects.ask("memory", "context", "context.prepare"),
        subjects.replica("policy", "journal", "a.1"),
        subjects.reply("gateway", "policy", "a.1"),
        subjects.work("context", "runs"),
        subjects.EVENTS,
        "$KV.checkpoints.acme",
        "$JS.API.STREAM.DELETE.KV_checkpoints",
        f"$JS.API.STREAM.PURGE.{subjects.EVENTS_STREAM}",
    ]
    hearing = [subjects.ask("*", "journal", ">"), subjects.reply("gateway", "*", ">"), "carnet.inbox.journal.>", ">"]
    async with plain_client(nats, "memory") as (client, refusals):
        await client.publish(subjects.ask("memory", "journal", "journal.read"))
        for subject in publishing:
            await client.publish(subject)
        for subject in hearing:
            await client.subscribe(subject)
        await eventually(lambda: len(refusals) >= len(publishing + hearing))
    assert [str(error).split('"')[1].lower() for error in refusals] == [each.lower() for each in publishing + hearing]


async def test_a_request_whose_reply_would_go_elsewhere_is_ignored(nats, journal, context):
    senders = []

    async def note(call, request):
        senders.append(call.sender)
        return Echoed()

    async with journal.serve(note), plain_client(nats, "memory") as (client, _):
        body = CALL.model_dump_json().encode() + b"\n{}"
        for reply in (subjects.EVENTS, subjects.reply("policy", "journal", "a.1")):
            await client.publish(subjects.ask("memory", "journal", Echo.operation), body, reply)
        await client.flush()
        await context.ask(CALL, Echo())
    assert senders == ["context"]


async def test_large_bodies_stay_whole_across_replicas(nats, journal, context):
    texts = [str(number) * 2_000_000 for number in range(10)]
    async with connect("journal", nats.url("journal")) as other, journal.serve(echo), other.serve(echo):
        replies = await asyncio.gather(*(context.ask(CALL, Echo(value=text)) for text in texts))
    assert all(reply.value == text for reply, text in zip(replies, texts, strict=True))


async def test_bodies_around_the_size_of_a_part_and_of_the_servers_limit(journal, context):
    around = len(CALL.model_dump_json()) + len('\n{"value":""}')
    async with journal.serve(echo):
        for limit in (3 << 18, 1 << 20, 3 << 19):
            for size in range(limit - around - 1, limit - around + 2):
                assert len((await context.ask(CALL, Echo(value="x" * size))).value) == size


async def test_text_that_json_cannot_carry_is_invalid(context):
    with pytest.raises(Invalid, match="surrogate"):
        await context.ask(CALL, Echo(value="\ud800"))


@pytest.mark.parametrize("dies", ["at once", "after taking it"])
async def test_a_caller_learns_that_its_replica_died(nats, journal, context, dies, monkeypatch):
    monkeypatch.setattr(exchange, "PROBE_SECONDS", 0.05)
    async with plain_client(nats, "journal") as (dying, _):
        requests = await dying.subscribe(subjects.ask("*", "journal", ">"), "journal")
        await dying.flush()
        asking = asyncio.create_task(context.ask(CALL, Echo()))
        request = await requests.next_msg()
        if dies == "after taking it":
            own = subjects.replica("context", "journal", "dying.1")
            await dying.publish(request.reply, reply=own, headers={exchange.SIGNAL: exchange.TAKEN})
    async with journal.serve(echo):
        with pytest.raises(Unavailable, match="not answering"):
            await asking


async def test_a_replica_that_is_only_slow_is_waited_for(nats, journal, context, monkeypatch):
    monkeypatch.setattr(exchange, "PROBE_SECONDS", 0.06)
    async with plain_client(nats, "journal") as (watcher, _):
        probes = await watcher.subscribe(subjects.replica("*", "journal", ">"))

        async def slow(call, request):
            await eventually(lambda: probes.pending_msgs > exchange.UNTAKEN_PROBES)
            return Echoed(value="at last")

        async with journal.serve(slow):
            assert (await context.ask(CALL, Echo())).value == "at last"


async def test_senders_that_die_midway_do_not_keep_others_out(nats, journal, context):
    async with journal.serve(echo):
        async with plain_client(nats, "context") as (dying, _):
            for number in range(4):
                subject = subjects.ask("context", "journal", Echo.operation)
                reply = subjects.reply("context", "journal", f"dying.{number}")
                await dying.publish(subject, b"{", reply, {exchange.SIZE: "9000000"})
            await dying.flush()
        assert len((await context.ask(CALL, Echo(value="x" * 2**21))).value) == 2**21


async def test_the_same_news_is_stored_once_and_long_news_is_split(journal, context):
    heard, long = Collected(), news(2, 501, stream="s" * 3000)
    async with context.subscribe(heard):
        for item in (news(1), news(1), long):
            await journal.publish(item)
        await eventually(lambda: heard and heard[-1].id == long.id)
    assert [each.position for item in heard for each in item.envelopes] == list(range(1, 502))


async def test_everything_comes_back_after_the_disk_is_wiped(nats, journal, context):
    heard, done, bucket = Collected(), Collected(), journal.bucket("checkpoints")
    async with journal.serve(Dispatcher()), context.subscribe(heard), context.consume("runs", done):
        for round in (1, 2):
            assert await bucket.get("acme") is None
            await bucket.put("acme", b"signed")
            await journal.publish(news(round))
            await context.enqueue("runs", "acme", str(round))
            await eventually(lambda count=round: len(heard) == len(done) == count)
            await context.ping("journal")
            assert await bucket.keys() == ["acme"]
            if round == 1:
                await nats.wipe()
                await once_available(context.ping, "journal")


async def test_an_outage_is_unavailable_and_loses_nothing_stored(nats, journal, context):
    bucket, done = journal.bucket("checkpoints"), Collected()
    await bucket.put("acme", b"signed")
    await context.enqueue("runs", "acme", "1")
    await journal.publish(news(1))
    async with journal.serve(echo), context.subscribe(Collected()), context.consume("other", done):
        await nats.stop()
        for attempt in (context.ask(CALL, Echo()), bucket.get("acme"), bucket.keys(), journal.publish(news(2))):
            with pytest.raises(Unavailable):
                await attempt
    async with context.consume("runs", done):
        await nats.start()
        assert await once_available(bucket.get, "acme") == b"signed"
        assert await eventually(lambda: done) == [("acme", "1")]


async def test_connecting_waits_for_the_server_and_takes_any_password(tmp_path, caplog):
    server = NatsServer(tmp_path)
    server.passwords["journal"] = password = 'p@ss:/"$wörd'

    async def use():
        async with connect("journal", f"nats://journal:{quote(password, safe='')}@127.0.0.1:{server.port}") as bus:
            return await bus.bucket("checkpoints").keys()

    using = asyncio.create_task(use())
    await eventually(lambda: "waiting for NATS" in caplog.text)
    async with server:
        assert await using == []


async def test_a_wrong_url_or_password_stops_the_start_without_showing_it(nats):
    for url in (f"nats://journal:hunter2@127.0.0.1:{nats.port}", "nats://journal:hunter2@127.0.0.1:x", "hunter2"):
        with pytest.raises(CannotStart, match="CARNET_NATS_URL") as raised:
            async with connect("journal", url):
                pass
        assert "hunter2" not in str(raised.value)


async def test_a_worker_outlives_a_server_that_refused_its_password_for_a_while(nats, context, tmp_path):
    done, password = Collected(), nats.passwords["context"]
    async with context.consume("runs", done):
        await context.enqueue("runs", "acme", "1")
        await eventually(lambda: done)
        await nats.stop()
        nats.passwords["context"] = "mistyped"
        await nats.start()
        await eventually(lambda: (tmp_path / "nats" / "nats.log").read_text().count("authentication error") >= 4)
        await nats.stop()
        nats.passwords["context"] = password
        await nats.start()
        await once_available(context.enqueue, "runs", "acme", "2")
        await eventually(lambda: ("acme", "2") in done)


async def test_both_ends_give_up_a_silent_connection_though_its_buffers_are_full(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "PING_SECONDS", 0.1)
    monkeypatch.setattr(accounts, "PINGS", accounts.PINGS.replace('"2s"', '"200ms"'))
    async with NatsServer(tmp_path) as server, Link.to_port("journal", server.port).running() as link:
        url = server.url("journal").replace(f":{server.port}", f":{link.port}")
        async with connect("journal", url) as journal:
            link.silence([silent := link.open[0]])
            client = journal.exchanges.client
            with link.black_hole("client"):
                while client.is_connected:
                    if client.pending_data_size < 1 << 20:
                        await client.publish(subjects.EVENTS, b"x" * 100_000)
                    await asyncio.sleep(0)
                await eventually(lambda: len(link.open) > 2 and "server" in silent.closed)
            assert await once_available(journal.bucket("checkpoints").keys) == []


async def test_a_worker_reconnects_after_the_server_ends_its_connections_with_an_error(nats):
    done = Collected()
    async with Link.to_port("context", nats.port).running() as link:
        url = nats.url("context").replace(f":{nats.port}", f":{link.port}")
        async with connect("context", url) as context, context.consume("runs", done):
            await context.enqueue("runs", "acme", "1")
            await eventually(lambda: done)
            for each in (ended := [*link.open]):
                each.writers[0].write(b"-ERR 'Authentication Timeout'\r\n")
            await eventually(lambda: all("client" in each.closed for each in ended))
            await once_available(context.enqueue, "runs", "acme", "2")
            await eventually(lambda: ("acme", "2") in done)


async def test_requests_are_answered_while_jetstream_is_stuck(nats, context):
    async with Link.to_port("journal", nats.port).running() as link:
        url = nats.url("journal").replace(f":{nats.port}", f":{link.port}")
        async with connect("journal", url) as journal, journal.serve(Dispatcher()):
            link.silence(link.open[-1:])
            writing = asyncio.create_task(journal.bucket("checkpoints").put("acme", b"signed"))
            assert await context.ping("journal") and not writing.done()
            writing.cancel()
