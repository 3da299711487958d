import asyncio
from functools import partial
from urllib.parse import urlsplit

import psutil
import pytest

from carnet.cli.servers.postgres import SOCKET
from carnet.contracts.errors import Unavailable
from carnet.journal.storage import database
from carnet.runtime.service.service_runtime import in_background
from chaos.system.links import Link
from tests.support.bus import once_available
from tests.support.journal import Tenant
from tests.support.waiting import eventually


async def test_a_full_disk_is_named_and_nothing_is_acknowledged(tenant, superuser, monkeypatch):
    monkeypatch.setattr(database, "DISK_FULL_SECONDS", 3600)
    await tenant.say("before")
    await superuser.execute("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON journal.events FOR EACH ROW EXECUTE FUNCTION no_room()""")
    with pytest.raises(Unavailable, match="disk is full"):
        await tenant.say("refused")
    readiness = await tenant.bus.ping("journal")
    assert (readiness.full_disks, readiness.reason) == (["PostgreSQL"], None)
    assert await tenant.texts() == ["before"]
    await superuser.execute("DROP TRIGGER no_room ON journal.events")
    await tenant.say("after")
    assert await tenant.texts() == ["before", "after"]
    monkeypatch.setattr(database, "DISK_FULL_SECONDS", 0)
    assert (await tenant.bus.ping("journal")).full_disks == []


async def test_a_server_that_falls_silent_fails_requests_until_it_answers(tenant, superuser, monkeypatch):
    monkeypatch.setattr(database, "SILENT_TICKS", 6)
    await tenant.say("before")
    backends = await superuser.fetch("SELECT pid FROM pg_stat_activity WHERE datname = current_database()")
    paused = [psutil.Process(each["pid"]) for each in backends]
    paused.append(paused[0].parent())
    try:
        for process in paused:
            process.suspend()
        for _ in range(2):
            with pytest.raises(Unavailable, match="database is not answering"):
                await tenant.texts()
    finally:
        for process in paused:
            process.resume()
    await once_available(tenant.say, "after")
    assert await tenant.texts() == ["before", "after"]


async def test_a_tenant_cannot_hold_every_connection(services, tenant, superuser):
    await tenant.say("before")
    other = Tenant(services)
    async with superuser.transaction():
        await superuser.execute("LOCK TABLE journal.idempotency")
        stuck = [asyncio.create_task(tenant.journal.find_earlier_append(tenant.keyed(str(n)))) for n in range(40)]
        await asyncio.sleep(0.2)
        assert await other.texts() == []
        assert not any(each.done() for each in stuck)
    assert await asyncio.gather(*stuck) == [None] * 40


async def test_one_silent_connection_is_given_up_with_its_locks_and_a_slow_one_is_not(
    postgres, database_url, superuser, monkeypatch, caplog
):
    monkeypatch.setattr(database, "BEAT_SECONDS", 0.03)
    link = Link("journal", partial(asyncio.open_unix_connection, f"{postgres.socket_folder}/{SOCKET}"))
    url = f"postgresql://carnet@127.0.0.1:{link.port}{urlsplit(database_url).path}?sslmode=disable"
    async with link.running(), database.open_database(url) as opened:
        (pooled,) = link.open
        async with in_background(opened.watch()):
            with pytest.raises(Unavailable):
                async with opened.untraced("acme") as connection, connection.transaction():
                    await connection.execute("SELECT pg_advisory_xact_lock(1), pg_sleep(0.5)")
                    link.silence([pooled])
                    await connection.execute("SELECT")
            assert (
                "is silent" in caplog.text
                and pooled.silent_since
                and await eventually(lambda: "client" in pooled.closed)
            )
            await superuser.execute("SELECT pg_advisory_lock(1)", timeout=10)
