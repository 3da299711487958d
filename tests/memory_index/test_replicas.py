"""Replicas of the index service embed each text once between them."""

import asyncio
import contextlib
import json
import time
from collections import Counter
from unittest.mock import AsyncMock

import pytest
from qdrant_client import AsyncQdrantClient

from carnet.contracts.calls import Call
from carnet.contracts.errors import Forbidden
from carnet.contracts.journal.internal.claims import HoldClaims
from carnet.contracts.journal.internal.vectors import ReadVectors, StoreVectors, VectorKey
from carnet.contracts.memory.api.memories import EraseMemory
from carnet.contracts.memory_index.api import RebuildIndexes
from carnet.contracts.memory_index.internal import FindCandidates
from carnet.memory_index.embedding.feature_hash import FeatureHashEmbedder
from carnet.memory_index.embedding.remote import RemoteEmbedder
from carnet.memory_index.indexer import index_runner, tenant_indexer
from carnet.memory_index.vectors import qdrant_log, qdrant_store
from tests.support.callers import new_owner
from tests.support.scripted import Raw, ScriptedProvider
from tests.support.searching import SEARCHING, found, hold_indexing, note, say, settle
from tests.support.stack import stack
from tests.support.waiting import eventually

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

QDRANT = {"kind": "qdrant", "baseUrl": "http://127.0.0.1"}
TEXTS = [f"Cat number {number} sleeps." for number in range(70)]


def vectors(request):
    data = [{"embedding": [1.0, len(text) / 100]} for text in request.body["input"]]
    return Raw(json.dumps({"data": data}).encode())


@pytest.fixture(autouse=True)
def one_qdrant(monkeypatch):
    client = AsyncQdrantClient(":memory:")
    client.close = AsyncMock()
    monkeypatch.setattr(qdrant_store, "AsyncQdrantClient", lambda **_: client)
    monkeypatch.setattr(index_runner, "GATHER_SECONDS", 0.02)


@contextlib.asynccontextmanager
async def with_provider(database_url, store=None, nats=None):
    """An owner, and a count of the passages that the provider has been sent."""
    with ScriptedProvider(default=vectors) as provider:
        remote = {"kind": "open_ai_compatible", "baseUrl": f"{provider.origin}/v1", "model": "e-1", "dimensions": 2}
        config = provider.config() | {"memory": {"semantic": {"embedding": remote} | (store or {})}}
        async with stack(SEARCHING, database_url=database_url, config=config, nats=nats) as services:
            yield (
                await new_owner(services),
                lambda: Counter(text for each in provider.requests for text in each.body["input"] if text != "feline"),
            )


async def another(owner, folder):
    return owner.through(await owner.services.replica("memory-index", data=folder))


async def indexed(caller):
    await settle(caller)
    filters = {"projects": ["demo"], "kinds": ["note", "message"]}
    return len((await caller.ask(FindCandidates(query="feline", terms=[], filters=filters, limit=99))).vectors.hits)


@pytest.mark.parametrize("store", [None, QDRANT], ids=["embedded", "qdrant"])
async def test_a_provider_gets_each_text_once_from_two_replicas_their_searches_and_a_later_one(
    database_url, tmp_path, store
):
    async with with_provider(database_url, store) as (owner, sent):
        both = [owner, await another(owner, tmp_path / "second")]
        await say(owner, "s", *TEXTS)
        assert all(await asyncio.gather(*(found(each, "feline") for each in both)))
        assert [await indexed(each) for each in both] == [70, 70]
        assert await indexed(await another(owner, tmp_path / "later")) == 70
        assert sent() == Counter(TEXTS)


async def test_replicas_share_vectors_over_nats_and_a_rebuild_makes_them_anew_once(database_url, nats, tmp_path):
    def files_hold_it():
        folders = (owner.services.deployment.data, tmp_path / "second")
        sizes = [[file.stat().st_size for file in each.glob("index/vectors/*/*/vectors.bin")] for each in folders]
        return all(len(each) == 1 and each[0] for each in sizes)

    async with with_provider(database_url, nats=nats) as (owner, sent):
        await another(owner, tmp_path / "second")
        await note(owner, TEXTS[0])
        await eventually(files_hold_it)
        assert sent() == {TEXTS[0]: 1}
        old = [*tmp_path.glob("second/index/vectors/*/*"), *owner.services.deployment.data.glob("index/vectors/*/*")]
        await owner.ask(RebuildIndexes())
        await eventually(lambda: not any(each.exists() for each in old))
        assert sent() == {TEXTS[0]: 2}


async def test_one_replica_writes_each_batch_of_a_shared_index(database_url, tmp_path, monkeypatch):
    embedded, passages = Counter(), FeatureHashEmbedder.passages

    async def counted(self, tenant, texts):
        embedded.update(text for text in texts if text != "feline")
        await asyncio.sleep(0.05)
        return await passages(self, tenant, texts)

    monkeypatch.setattr(FeatureHashEmbedder, "passages", counted)
    config = {"memory": {"semantic": QDRANT | {"embedding": {"kind": "local"}}}}
    async with stack(SEARCHING, database_url=database_url, config=config) as services:
        both = [owner := await new_owner(services), await another(owner, tmp_path)]
        await say(owner, "s", *TEXTS)
        assert [await indexed(each) for each in both] == [70, 70]
        assert embedded == Counter(TEXTS)


@pytest.mark.parametrize("name", ["index qdrant", "embed messages/demo/s {} 0"], ids=["a batch", "a passage"])
async def test_what_a_dead_replica_had_claimed_is_taken_over(database_url, name):
    async def claimed():
        return (await owner.services.bus("memory-index").ask(call, dead)).names

    async with with_provider(database_url, QDRANT) as (owner, sent):
        await settle(owner)
        call = Call.by_service("memory-index", (await owner.call()).tenant)
        dead = HoldClaims(names=[*{name.format(version) for version in range(9)}], holder="dead", seconds=0.7)
        began = time.monotonic()
        await eventually(claimed)
        await say(owner, "s", TEXTS[0])
        await eventually(sent)
        assert time.monotonic() - began >= dead.seconds
        assert await indexed(owner) == 1 and sent() == {TEXTS[0]: 1}


async def test_an_erasure_takes_the_shared_vector_even_if_it_is_still_being_made(database_url, superuser, monkeypatch):
    async def rows():
        return await superuser.fetch("SELECT stream, version, part FROM journal.vectors")

    async with with_provider(database_url) as (owner, sent):
        doomed, _ = await note(owner, TEXTS[0]), await note(owner, TEXTS[1])
        await settle(owner)
        kept = max(map(tuple, await rows()))
        assert len(await rows()) == 2
        await owner.ask(EraseMemory(id=doomed))
        assert [*map(tuple, await rows())] == [kept]

        begun, erased, passages = asyncio.Event(), asyncio.Event(), RemoteEmbedder.passages

        async def slow(*given):
            begun.set()
            await erased.wait()
            return await passages(*given)

        monkeypatch.setattr(RemoteEmbedder, "passages", slow)
        doomed = await note(owner, TEXTS[2])
        await begun.wait()
        await owner.ask(EraseMemory(id=doomed))
        erased.set()
        assert await indexed(owner) == 1 and TEXTS[2] in sent()
        assert [*map(tuple, await rows())] == [kept]

        call, key = Call.by_service("memory-index", (await owner.call()).tenant), VectorKey(*kept, "this model")
        bus = owner.services.bus("memory-index")
        await bus.ask(call, StoreVectors(vectors=[(key, "dmVjdG9y")]))
        assert b"vector" not in await superuser.fetchval("SELECT vector FROM journal.vectors")
        asked = ReadVectors(keys=[key._replace(fingerprint="another model"), key])
        assert (await bus.ask(call, asked)).vectors == [None, "dmVjdG9y"]
        with pytest.raises(Forbidden):
            await owner.services.bus("memory").ask(call, asked)


async def test_a_replica_purges_after_an_erasure_that_another_has_applied(database_url, tmp_path, monkeypatch):
    rotated = []

    async def rotate(self):
        rotated.append(id(self))

    monkeypatch.setattr(qdrant_log.WriteAheadLog, "rotate", rotate)
    monkeypatch.setattr(qdrant_log, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(tenant_indexer, "PURGE_PAUSE", 0)
    config = {"memory": {"semantic": QDRANT | {"embedding": {"kind": "local"}}}}
    async with stack(SEARCHING, database_url=database_url, config=config) as services:
        first = await new_owner(services)
        second, doomed = await another(first, tmp_path), await note(first, TEXTS[0])
        assert [await indexed(each) for each in (first, second)] == [1, 1]
        hold_indexing(monkeypatch)
        await first.ask(EraseMemory(id=doomed))
        rotated.clear()
        for each in (first, second):
            assert await indexed(each) == 0
        await eventually(lambda: len(set(rotated)) == 2)
