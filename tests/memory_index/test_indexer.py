import asyncio
import json
import shutil
from dataclasses import replace
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest

from carnet.cli.servers.ports import free_port
from carnet.contracts.config.memory import ProjectMemorySettings
from carnet.contracts.errors import Forbidden
from carnet.contracts.journal.internal.projections import Checkpoint
from carnet.contracts.memory.api.memories import EraseMemory
from carnet.contracts.memory.api.search import Search
from carnet.contracts.memory_index.api import GetIndexes, RebuildIndexes, SyncIndexes
from carnet.contracts.memory_index.internal import Filters, FindCandidates
from carnet.contracts.policy.api.settings import ChangeSettings
from carnet.memory.search import candidates, finder
from carnet.memory_index.embedding import model_files
from carnet.memory_index.embedding.feature_hash import FeatureHashEmbedder
from carnet.memory_index.embedding.former_default import FormerDefault
from carnet.memory_index.embedding.remote import RemoteEmbedder
from carnet.memory_index.embedding.static import StaticEmbedder, load_static
from carnet.memory_index.indexer import change_feed, index_runner, tenant_indexer
from carnet.memory_index.indexer.domain import generations
from carnet.memory_index.ports import IndexFault
from carnet.memory_index.symbols.table import SymbolTable
from carnet.memory_index.vectors.index import VectorIndex
from carnet.memory_index.words import tantivy_index
from carnet.runtime.eventstore.client import Journal
from tests.support.callers import new_owner
from tests.support.round_trips import round_trips
from tests.support.scripted import Errs, Raw, ScriptedProvider
from tests.support.searching import SEARCHING, found, hold_indexing, note, say, settle
from tests.support.stack import stack
from tests.support.waiting import eventually

DEFAULTS = {"memory": {"semantic": {}}}


def embedding(**settings):
    return {"memory": {"semantic": {"embedding": settings}}}


@pytest.fixture
async def owner(database_url):
    async with stack(SEARCHING, database_url=database_url) as services:
        yield await new_owner(services)


async def indexes(owner):
    return {each.name: each for each in (await owner.ask(GetIndexes())).items}


async def held(owner, word, person=None):
    """How many documents each index proposes by itself."""
    filters = Filters(projects=["demo"], kinds=["note", "message"], scope={"person": person, "sessions": ()})
    answer = await owner.ask(FindCandidates(query=word, terms=[word], filters=filters, limit=50))
    return [sum(score > 0 for _, score in each.hits) for each in (answer.words, answer.vectors)]


async def degraded(owner, query):
    return [each.code for each in (await owner.ask(Search(query=query))).degraded]


async def test_a_new_tenant_is_not_told_of_missing_indexes(owner):
    assert await degraded(owner, "anything") == []


async def test_deleting_every_index_loses_nothing(owner):
    await note(owner, "marzipan")
    await say(owner, "s", "marzipan")
    await settle(owner)
    shutil.rmtree(owner.services.deployment.data / "index")
    await owner.ask(SyncIndexes())
    assert await held(owner, "marzipan") == [2, 2]


async def test_a_start_learns_what_is_indexed_without_looking_through_the_journal(owner, monkeypatch):
    journal, tenant = Journal(owner.services.bus("memory-index")), (await owner.call()).tenant
    running = change_feed.ChangeFeed(journal, "memory-index", ProjectMemorySettings())
    await running.now(tenant)
    for enabled in (False, True):
        await owner.ask(ChangeSettings(memory={"transcriptIndexing": enabled}))
    await owner.ask(RebuildIndexes())
    followed = await running.now(tenant)
    started = change_feed.ChangeFeed(journal, "memory-index", ProjectMemorySettings())
    monkeypatch.setattr(started, "_read", read := AsyncMock(wraps=started._read))
    assert (await started.now(tenant)).coverage == followed.coverage
    earliest = min(after for _, after, types in (each.args for each in read.call_args_list) if types)
    assert 0 < followed.coverage.widened_at < followed.coverage.rebuild_at <= earliest


def test_symbols_keep_the_position_of_a_long_journal_that_has_no_code(tmp_path):
    table = SymbolTable(tmp_path, "tenant")
    table.reach(Checkpoint(1, 10))
    assert not list(tmp_path.iterdir())
    table.reach(Checkpoint(1, 5000))
    assert table.position() == (1, 5000)


async def test_search_goes_on_from_the_old_generation_during_a_rebuild(owner, monkeypatch):
    kept = await note(owner, "marzipan")
    await settle(owner)
    gate, passages = asyncio.Event(), FeatureHashEmbedder.passages

    async def slow(self, tenant, texts):
        await gate.wait()
        return await passages(self, tenant, texts)

    monkeypatch.setattr(FeatureHashEmbedder, "query", lambda self, tenant, text: passages(self, tenant, [text]))
    monkeypatch.setattr(FeatureHashEmbedder, "passages", slow)
    with pytest.raises(Forbidden):
        await (await owner.make("member")).ask(RebuildIndexes())
    assert not (await owner.ask(RebuildIndexes())).items[1].ready
    assert await held(owner, "marzipan") == [1, 1]
    assert await found(owner, "marzipan") == [kept] and await degraded(owner, "marzipan") == []
    gate.set()
    await owner.ask(SyncIndexes())
    assert await held(owner, "marzipan") == [1, 1]
    folder = owner.services.deployment.data / "index"
    await eventually(lambda: len(list(folder.glob("*/*/*"))) == 2, what="the old generations to be removed")


async def test_a_failing_embedder_backs_off_without_holding_up_words_or_an_erasure(owner, monkeypatch):
    doomed = await note(owner, "marzipan")
    await settle(owner)

    async def fail(*_):
        raise IndexFault("The embedder is down.")

    with monkeypatch.context() as broken:
        broken.setattr(FeatureHashEmbedder, "passages", fail)
        later = await note(owner, "nougat")
        await owner.ask(EraseMemory(id=doomed))
        words, vectors = (await owner.ask(SyncIndexes())).items
        assert (words.lag, words.error) == (0, None)
        assert vectors.lag and vectors.retry_at and vectors.error == "The embedder is down."
        assert await found(owner, "nougat") == [later] and await degraded(owner, "nougat") == ["vectors_unavailable"]
    assert (await held(owner, "marzipan"))[1] == 0
    assert not any(each.lag or each.error for each in (await owner.ask(SyncIndexes())).items)


async def test_what_settings_kept_out_is_indexed_once_they_let_it_in(owner):
    await owner.ask(ChangeSettings(memory={"transcriptIndexing": False}))
    await say(owner, "s", "marzipan")
    await settle(owner)
    assert await held(owner, "marzipan") == [0, 0]
    await owner.ask(ChangeSettings(memory={"transcriptIndexing": None}))
    await settle(owner)
    assert await held(owner, "marzipan") == [1, 1]


@pytest.mark.parametrize(
    "other", [{"kind": "local", "dimensions": 128}, {"kind": "onnx"}], ids=["smaller", "same size"]
)
async def test_another_embedding_model_asks_for_a_rebuild(database_url, tmp_path, other):
    async with stack(SEARCHING, database_url=database_url, data=tmp_path) as services:
        owner = await new_owner(services)
        first = await note(owner, "marzipan")
        await settle(owner)
    async with stack(SEARCHING, database_url=database_url, data=tmp_path, config=embedding(**other)) as services:
        owner = owner.through(services)
        second = await note(owner, "marzipan cake")

        async def error():
            return (await indexes(owner))["vectors"].error

        assert "index rebuild" in await eventually(error, 200)
        assert set(await found(owner, "marzipan")) == {first, second}
        await owner.ask(RebuildIndexes())
        await settle(owner)
        assert await held(owner, "marzipan") == [2, 2]


@pytest.mark.parametrize("config", [DEFAULTS, embedding(kind="onnx")], ids=["default", "onnx"])
async def test_a_model_finds_a_paraphrase(database_url, monkeypatch, config):
    async with stack(SEARCHING, database_url=database_url, config=config) as services:
        owner = await new_owner(services)
        wanted = await note(owner, "The physician prescribed antibiotics.")
        await note(owner, "The build breaks on Tuesdays.")
        await settle(owner, 200)
        [hit] = (await owner.ask(Search(query="doctor gave medicine"))).items
        assert (hit.id, hit.matched) == (wanted, ("meaning",))
        monkeypatch.setattr(index_runner.TenantIndexer, "step", AsyncMock(return_value=False))  # so a search embeds
        await say(owner, "s", "My automobile will not start.")
        shared = [] if config is DEFAULTS else ["HoldClaims", "ReadVectors", "StoreVectors", "HoldClaims"]
        with round_trips(owner.services) as trips:
            reply = await owner.ask(Search(query="car engine trouble"))
        assert (reply.items[0].id, reply.degraded) == ("s/0", ())
        assert trips.names == ["Search", "FindCandidates", "BatchedRead", "ScorePassages", *shared]
        await say(owner, "s", "The bicycle has a puncture.")
        with round_trips(owner.services) as trips:
            await owner.ask(Search(query="flat tyre", session="s"))
        assert trips.names == ["Search", "FindCandidates", "BatchedRead", "ScorePassages", *shared, "Append"]


async def test_the_former_default_models_vectors_answer_until_static_ones_replace_them(
    database_url, tmp_path, monkeypatch
):
    async with stack(SEARCHING, database_url=database_url, data=tmp_path, config=embedding(kind="onnx")) as services:
        owner = await new_owner(services)
        wanted = await note(owner, "The physician prescribed antibiotics.")
        doomed = await note(owner, "A nurse handed out pills.")
        await settle(owner, 200)
    filling, passages = asyncio.Event(), StaticEmbedder.passages

    async def gated(*given):
        await filling.wait()
        return await passages(*given)

    async def reply():
        answer = await owner.ask(Search(query="doctor gave medicine"))
        return {hit.id for hit in answer.items}, [each.code for each in answer.degraded]

    async def old_vectors_answer():
        return await reply() == ({wanted, doomed}, ["vectors_incomplete"])

    monkeypatch.setattr(StaticEmbedder, "passages", gated)
    monkeypatch.setattr(index_runner, "FIRST_STEP_SECONDS", 0.2)
    async with stack(SEARCHING, database_url=database_url, data=tmp_path, config=DEFAULTS) as services:
        owner = owner.through(services)
        await eventually(old_vectors_answer, 60)
        status = (await indexes(owner))["vectors"]
        assert (status.ready, status.error) == (False, None)
        await owner.ask(EraseMemory(id=doomed))
        filling.set()
        await settle(owner)
        assert await reply() == ({wanted}, [])
        await eventually(lambda: len([*tmp_path.glob("index/vectors/*/*")]) == 1, what="the old vectors to be removed")


async def test_the_former_default_model_is_never_downloaded_and_a_providers_vectors_are_not_replaced(monkeypatch):
    asked = []
    monkeypatch.setattr(model_files, "_from_hub", lambda model, name, cached=False: asked.append(cached))
    index = VectorIndex("embedded", False, await load_static(), None, FormerDefault())
    assert not await index.still_reads("onnx:0123:384") and asked == [True]
    assert index.replaces("onnx:0123:384") and not index.replaces("open_ai_compatible:e-1:2")


def cats(request):
    data = [{"embedding": [float("cat" in text or "feline" in text), 0.1]} for text in request.body["input"]]
    return Raw(json.dumps({"data": data}).encode())


async def test_a_provider_embeds_under_permits_and_a_failure_is_shown(database_url):
    with ScriptedProvider(Errs(500), default=cats) as provider:
        config = embedding(kind="open_ai_compatible", baseUrl=f"{provider.origin}/v1", model="e-1")
        async with stack(SEARCHING, database_url=database_url, config=provider.config() | config) as services:
            owner = await new_owner(services)
            assert "gave no vectors" in (await indexes(owner))["vectors"].error
            wanted = await note(owner, "The cat sleeps.")
            await note(owner, "The build breaks.")
            await owner.ask(SyncIndexes())
            assert await found(owner, "feline") == [wanted]
            assert {request.path for request in provider.requests} == {"/v1/embeddings"}


async def test_vectors_are_waited_for_after_a_write_and_said_to_be_behind_when_they_do_not_come(
    database_url, monkeypatch
):
    flowing, passages = asyncio.Event(), RemoteEmbedder.passages

    async def gated(self, tenant, texts):
        await flowing.wait()
        return await passages(self, tenant, texts)

    monkeypatch.setattr(RemoteEmbedder, "passages", gated)
    hold_indexing(monkeypatch)
    with ScriptedProvider(default=cats) as provider:
        config = embedding(kind="open_ai_compatible", baseUrl=f"{provider.origin}/v1", model="e-1")
        async with stack(SEARCHING, database_url=database_url, config=provider.config() | config) as services:
            owner = await new_owner(services)
            flowing.set()
            await settle(owner)
            with monkeypatch.context() as patient:
                patient.setattr(finder, "SEARCH_SECONDS", 9)
                wanted = await note(owner, "The cat sleeps.")
                reply = await owner.ask(Search(query="feline"))
            assert ([hit.id for hit in reply.items], reply.degraded) == ([wanted], ())
            flowing.clear()
            await say(owner, "s", "The cat wakes.")
            assert await degraded(owner, "feline") == ["vectors_behind"]
            assert await degraded(await owner.make("member"), "feline") == []
            monkeypatch.setattr(candidates, "JUST_WRITTEN", timedelta(0))
            assert await degraded(owner, "feline") == ["vectors_behind"]
            flowing.set()
            await settle(owner)
            assert await degraded(owner, "feline") == []


async def test_indexes_that_know_no_persons_leak_nothing_and_upgrade_without_embedding_again(owner, monkeypatch):
    services, bo = owner.services, await owner.make("member")
    with monkeypatch.context() as older:
        real = change_feed.text_of

        def ownerless(*given):
            document, text = real(*given)
            return replace(document, scope=replace(document.scope, person=None)), text

        older.setattr(change_feed, "text_of", ownerless)
        for module in (tenant_indexer, generations):
            older.setattr(module, "LAYOUT", 1)
        older.setattr(tantivy_index, "SIGNATURE", "terms:1")
        await say(owner, "s", "marzipan")
        await settle(owner)
        assert await held(bo, "marzipan", person="bo") == [1, 1]
        await services.stop("memory-index")
    filled, apply = asyncio.Event(), VectorIndex.apply

    async def gated(*given):
        await filled.wait()
        await apply(*given)

    async def refuse(*_):
        raise IndexFault("Nothing should be embedded again.")

    embed = FeatureHashEmbedder.passages
    monkeypatch.setattr(FeatureHashEmbedder, "query", lambda self, tenant, text: embed(self, tenant, [text]))
    monkeypatch.setattr(FeatureHashEmbedder, "passages", refuse)
    monkeypatch.setattr(VectorIndex, "apply", gated)
    monkeypatch.setattr(index_runner, "FIRST_STEP_SECONDS", 0.2)
    await services.start("memory-index")

    async def answering():
        return "vectors_incomplete" in await degraded(bo, "marzipan")

    await eventually(answering)
    assert (await found(bo, "marzipan"), await found(owner, "marzipan")) == ([], ["s/0"])
    filled.set()
    await settle(owner)
    assert (await held(bo, "marzipan", person="bo"), await held(owner, "marzipan")) == ([0, 0], [1, 1])


@pytest.mark.parametrize("name", ["words", "vectors"])
async def test_with_a_server_down_writes_are_stored_and_search_says_so(database_url, name):
    nobody = f"http://127.0.0.1:{free_port()}"
    down = {
        "words": {"lexical": {"kind": "opensearch", "baseUrl": nobody}},
        "vectors": {"semantic": {"kind": "qdrant", "baseUrl": nobody, "embedding": {"kind": "local"}}},
    }
    async with stack(SEARCHING, database_url=database_url, config={"memory": down[name]}) as services:
        owner = await new_owner(services)
        wanted = await note(owner, "marzipan")
        assert await found(owner, "marzipan") == [wanted]
        assert await degraded(owner, "marzipan") == [f"{name}_unavailable"]
        status = (await indexes(owner))[name]
        assert not status.ready and status.error and "127.0.0.1" not in status.error


@pytest.mark.xdist_group("opensearch")
async def test_two_replicas_share_opensearch_through_a_rebuild(database_url, opensearch):
    memory = {"lexical": {"kind": "opensearch", "baseUrl": opensearch.url}, "semantic": {"kind": "disabled"}}
    async with stack(SEARCHING, database_url=database_url, config={"memory": memory}) as services:
        owner = await new_owner(services)
        both = [owner, owner.through(await services.replica("memory-index"))]
        notes = {await note(owner, f"marzipan {number}") for number in range(5)}
        await owner.ask(RebuildIndexes())
        for each in both:
            await settle(each)
        for each in both:
            asked = FindCandidates(
                query="", terms=["marzipan"], filters={"projects": ["demo"], "kinds": ["note"]}, limit=9
            )
            assert len((await each.ask(asked)).words.hits) == 5
        assert set(await found(owner, "marzipan")) == notes
