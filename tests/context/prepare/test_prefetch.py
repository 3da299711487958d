import asyncio

import pytest

from carnet.context.proxy.session_prefetch import SessionPrefetch
from carnet.contracts.context.api.sessions import EraseMessage
from carnet.contracts.journal.internal.event_store import ReadStreams
from tests.support.proxied import ERASED, words


@pytest.fixture
def prefetched(monkeypatch):
    """Set each time that a replica has read what a call stored."""
    done, read = asyncio.Event(), SessionPrefetch._read

    async def announced(self, call, session):
        await read(self, call, session)
        done.set()

    monkeypatch.setattr(SessionPrefetch, "_read", announced)
    return done


async def warmed(client, prefetched):
    history = []
    for text in ("one", "two", "three"):
        prefetched.clear()
        history = await client.go_on(history, text)
        await asyncio.wait_for(prefetched.wait(), 30)
    return history


async def test_a_call_reads_no_message_that_the_last_one_stored(replicas, client, prefetched, monkeypatch):
    client = client.having(buses=client.buses[:1])
    history, answers, read = await warmed(client, prefetched), replicas[0].hub.answers, []
    answer = answers["journal"]

    async def noted(call, request):
        reply = await answer(call, request)
        if isinstance(request, ReadStreams) and call.tenant == client.call.tenant:
            read.extend(event.type for part in reply.slices for event in part.events)
        return reply

    monkeypatch.setitem(answers, "journal", noted)
    await client.begin([*history, {"role": "user", "content": "four"}])
    assert read and not [kind for kind in read if kind.startswith("message.")]


async def test_what_was_prefetched_and_then_erased_elsewhere_is_not_sent(client, prefetched):
    here, elsewhere = (client.having(buses=(bus,)) for bus in client.buses)
    history = await warmed(here, prefetched)
    await elsewhere.ask(EraseMessage(session=here.session, index=4))
    await here.go_on(history, "four")
    assert words(here.sent) == f"one a1 two a2 {ERASED} a3 four"
