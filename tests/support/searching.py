"""Writing what can be found, and finding it."""

import contextlib

from carnet.contracts.context.api.sessions import AppendMessages
from carnet.contracts.errors import Unavailable
from carnet.contracts.memory.api.memories import CreateNote
from carnet.contracts.memory.api.search import Search
from carnet.contracts.memory_index.api import GetIndexes
from carnet.memory_index.indexer import index_runner
from carnet.runtime.projections import tenant_tasks
from tests.support.waiting import eventually

SEARCHING = ["journal", "policy", "memory-index", "memory", "context"]


async def note(caller, text, **fields):
    return (await caller.ask(CreateNote(text=text, **fields))).id


async def say(caller, session, *texts, names=None, at=None):
    """A user and the assistant take turns."""
    messages = [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]
    for turn, message in enumerate(messages if names else ()):
        message["name"] = names[turn % 2]
    await caller.ask(AppendMessages(session=session, messages=messages, at=at))


async def found(caller, query, **fields):
    return [hit.id for hit in (await caller.ask(Search(query=query, **fields))).items]


async def settle(caller, seconds=20):
    async def caught_up():
        return all(index.ready and not index.lag for index in (await caller.ask(GetIndexes())).items)

    await eventually(caught_up, seconds)


def hold_indexing(monkeypatch):
    """New writes stay out of the indexes until `settle`. The sweep is held too, since it may come at any moment."""

    async def no_heads(*_):
        for head in ():
            yield head

    monkeypatch.setattr(index_runner, "GATHER_SECONDS", 60)
    monkeypatch.setattr(tenant_tasks, "list_heads", no_heads)


@contextlib.contextmanager
def indexes_answering(services, change):
    """Each reply of the in-process memory-index service passes through `change`."""
    real = services.hub.answers["memory-index"]

    async def answer(call, request):
        return change(await real(call, request))

    services.hub.answers["memory-index"] = answer
    try:
        yield
    finally:
        services.hub.answers["memory-index"] = real


def down(_):
    raise Unavailable("The memory-index service is down.")
