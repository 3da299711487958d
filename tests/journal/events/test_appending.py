import asyncio

import pytest

from carnet.contracts.errors import Forbidden, IdempotencyConflict, Invalid, Unavailable, VersionConflict
from carnet.contracts.event_records import Write
from carnet.contracts.journal.api.audit import ListEvents
from carnet.contracts.journal.internal.event_store import (
    Append,
    ListHeads,
    ListStreams,
    ReadEventsByType,
    ReadStreams,
    StreamRange,
    StreamWrite,
)
from tests.support.journal import Counted, CountedAsText, Said, Tenant
from tests.support.waiting import eventually


async def test_text_comes_back_exactly(tenant):
    texts = ["a\x00b", "杭 🦩", "x" * 3_000_000, ""]
    await tenant.say(*texts)
    assert await tenant.texts() == texts


async def test_positions_are_gapless_for_each_tenant_across_replicas(services):
    replica = await services.replica("journal")
    tenants = [Tenant(services), Tenant(services)]
    writers = [*tenants, *(Tenant(replica, each.id) for each in tenants)]
    await asyncio.gather(*(w.say(w.id, w.id, stream=f"s{n % 3}") for n in range(50) for w in writers))
    for each in tenants:
        events = [recorded for n in range(3) for recorded in await each.events(f"s{n}")]
        assert sorted(recorded.position for recorded in events) == list(range(1, 201))
        assert {recorded.event.text for recorded in events} == {each.id}
        assert (await each.verify()).ok


async def test_concurrent_appends_share_a_transaction_and_one_conflict_fails_alone(tenant, superuser):
    rivals = [tenant.say(f"rival {n}", stream="contested", expected=0) for n in range(2)]
    results = await asyncio.gather(*rivals, *(tenant.say(str(n)) for n in range(30)), return_exceptions=True)
    assert [type(result) for result in results if isinstance(result, Exception)] == [VersionConflict]
    assert len(await tenant.texts()) == 30
    assert await superuser.fetchval("SELECT count(DISTINCT xmin::text) FROM journal.events") == 1


async def test_an_append_over_several_streams_is_all_or_nothing(tenant):
    with pytest.raises(VersionConflict):
        await tenant.journal.append(tenant.call, Write("a", 0, [Said(text="a")]), Write("b", 7, [Said(text="b")]))
    assert await tenant.texts("a") == []


async def test_a_key_writes_once_even_when_its_retries_race(services, tenant):
    other = Tenant(await services.replica("journal"), tenant.id)
    results = await asyncio.gather(*(w.say("once", call=w.keyed("k")) for w in (tenant, other) for _ in range(5)))
    assert await tenant.texts() == ["once"]
    assert [result.replayed for result in results].count(False) == 1
    assert all(result.events == results[0].events for result in results)
    with pytest.raises(IdempotencyConflict):
        await tenant.say("other", call=tenant.keyed("k", body="other"))


async def test_a_key_that_wrote_nothing_is_still_used(tenant):
    assert await tenant.journal.find_earlier_append(tenant.keyed("k")) is None
    await tenant.say(call=tenant.keyed("k"))
    assert (await tenant.journal.find_earlier_append(tenant.keyed("k"))).events == []


async def test_a_service_writes_only_its_own_types(services, tenant):
    with pytest.raises(Forbidden, match="does not own"):
        await Tenant(services, tenant.id, service="context").say("not mine")
    with pytest.raises(Forbidden):
        unknown = StreamWrite(stream="s", expected=None, events=[("made.up.v1", b"{}")])
        await tenant.bus.ask(tenant.call, Append(writes=[unknown]))


async def test_a_name_that_postgresql_cannot_hold_is_refused_and_fails_no_neighbour(tenant):
    bad, good = await asyncio.gather(tenant.say("x", stream="a\x00"), tenant.say("y"), return_exceptions=True)
    assert isinstance(bad, Invalid) and good.events[0].position == 1
    with pytest.raises(Invalid):
        await tenant.events("a\x00")


async def test_an_old_event_version_is_upcast(tenant):
    await tenant.journal.append(tenant.call, Write("count", 0, [CountedAsText(total="7")]))
    assert [recorded.event for recorded in await tenant.events("count")] == [Counted(total=7)]


async def test_a_read_is_bounded_from_either_end(tenant):
    await tenant.say(*(f"{n}" * 1000 for n in range(10)))

    async def versions(**bounds):
        reply = await tenant.bus.ask(
            tenant.call, ReadStreams(spans=[StreamRange(stream="talk", after=1, through=9)], **bounds)
        )
        assert reply.slices[0].version == 10
        return [stored.version for stored in reply.slices[0].events]

    assert await versions(limit=2) == [2, 3]
    assert await versions(limit=2, from_end=True) == [8, 9]
    assert await versions(max_bytes=2500) == [2, 3, 4]
    assert await versions(max_bytes=1, from_end=True) == [9]


async def test_a_follower_reads_its_types_in_order(tenant):
    await tenant.journal.append(tenant.call, Write("s", 0, [Said(text="a"), Counted(total=1)] * 3))
    first = await tenant.bus.ask(tenant.call, ReadEventsByType(after=0, types=[Said.type], limit=2))
    rest = await tenant.bus.ask(tenant.call, ReadEventsByType(after=first.through, types=[Said.type], limit=2))
    assert [stored.position for stored in first.events + rest.events] == [1, 3, 5]
    assert (rest.through, rest.head) == (6, 6)


async def test_streams_heads_and_the_log_are_paged(services, tenant):
    for name in ("p/b", "p/a", "p/c", "q/a", "p/a"):
        await tenant.say("x", stream=name)
    await Tenant(services).say("x", stream="p/other")
    first = await tenant.bus.ask(tenant.call, ListStreams(prefix="p/", limit=2))
    rest = await tenant.bus.ask(tenant.call, ListStreams(prefix="p/", after=first.next))
    assert [(s.stream, s.version) for s in first.items + rest.items] == [("p/a", 2), ("p/b", 1), ("p/c", 1)]
    assert rest.next is None
    heads = await tenant.bus.ask(tenant.call, ListHeads(limit=1))
    assert len((await tenant.bus.ask(tenant.call, ListHeads(after=heads.next))).items) == 1
    log = await tenant.bus.ask(tenant.call, ListEvents(stream="p/", newest_first=True, limit=2))
    assert ([envelope.position for envelope in log.items], log.next) == ([5, 3], "3")
    with pytest.raises(Invalid, match="after"):
        await tenant.bus.ask(tenant.call, ListEvents(after="9" * 30))


async def test_appends_go_on_after_the_connections_are_cut(tenant, superuser):
    await tenant.say("before")
    await superuser.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND application_name = 'carnet'"
    )

    async def stored():
        try:
            return await tenant.say("after", call=tenant.keyed("k"))
        except Unavailable:
            return None

    await eventually(stored)
    assert await tenant.texts() == ["before", "after"]


async def test_a_replica_does_not_decide_on_what_another_has_written_past(services, tenant):
    other = Tenant(await services.replica("journal"), tenant.id)
    await tenant.say("one")
    await tenant.say("two")
    await other.say("three")
    await tenant.say("four", expected=3)
    await tenant.say("five")
    await tenant.say("six")
    await other.say("seven")
    with pytest.raises(VersionConflict):
        await tenant.say("stale", expected=6)
    assert len(await tenant.texts()) == 7 and (await tenant.verify()).ok


async def test_a_replica_checks_what_it_assumes_of_a_stream_that_it_has_not_written(services, tenant):
    for stream in "abcd":
        await tenant.say("one", "two", stream=stream)
    await services.stop("journal")
    await services.start("journal")
    await tenant.say("The head is known from here on.")
    await tenant.say("three", stream="a")
    for stream, wrong in (("b", 0), ("c", 5), ("new", 2)):
        with pytest.raises(VersionConflict):
            await tenant.say("stale", stream=stream, expected=wrong)
    await tenant.say("three", stream="d", expected=2)
    assert [[each.version for each in await tenant.events(name)] for name in "abcd"] == [
        [1, 2, 3],
        [1, 2],
        [1, 2],
        [1, 2, 3],
    ]
    assert (await tenant.verify()).ok
