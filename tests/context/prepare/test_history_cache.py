"""The cache is bounded by what its entries say that they hold, so they must hold no more."""

import gc
import types

import pytest

from carnet.context.prepare.history_cache import HistoryCache
from carnet.context.view.domain.cached_message import CachedMessage
from carnet.contracts.context.api.prepare import Prepare
from carnet.contracts.context.api.sessions import AppendMessages
from tests.support.callers import new_owner
from tests.support.chats import answering, calling, exchanges, user, window
from tests.support.stack import WORDS_ONLY, stack

OPEN_LOOP = [*exchanges(0, 5), user("Count."), calling("openai", ["c1"])]


def reachable(root):
    found, coming = {}, [root]
    while coming:
        if id(each := coming.pop()) not in found and not isinstance(each, type | types.FunctionType):
            found[id(each)] = each
            coming += gc.get_referents(each)
    return found.values()


@pytest.mark.parametrize(
    ("stored", "new"),
    [
        ([], [*exchanges(0, 20), user("Unstored.")]),
        (exchanges(0, 5), [user("Unstored.")]),
        (OPEN_LOOP, answering("openai", ["c1"], ["Unstored."])),
    ],
    ids=["a new session", "a new turn", "a result for a stored call"],
)
async def test_an_entry_holds_none_of_the_messages_that_a_call_brought(database_url, monkeypatch, stored, new):
    read, caches = HistoryCache.read, set()
    monkeypatch.setattr(HistoryCache, "read", lambda self, *a, **k: caches.add(self) or read(self, *a, **k))
    async with stack(["journal", "policy", "memory", "context"], database_url=database_url, config=WORDS_ONLY) as up:
        owner = await new_owner(up)
        if stored:
            await owner.ask(AppendMessages(session="s", messages=stored))
        assert "Unstored." in str((await owner.ask(Prepare(session="s", messages=new, model=window(8000)))).request)
    (entry,) = caches.pop()._cache.values()
    held = reachable(entry)
    assert sum(isinstance(each, CachedMessage) for each in held) == len(stored)
    assert not any(isinstance(each, str) and "Unstored." in each for each in held)
