"""What every index does alike. Set QDRANT_URL to run the server adapter against a real Qdrant."""

import asyncio
import contextlib
import os
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from qdrant_client import AsyncQdrantClient

from carnet.contracts.calls import new_id
from carnet.contracts.config.memory import Lexical
from carnet.contracts.memory_index.internal import Filters, FindCandidates, PassageKey
from carnet.contracts.scope import NO_PERSON, Scope, ScopeFilter
from carnet.contracts.stream_id import StreamId
from carnet.memory_index.embedding.feature_hash import FeatureHashEmbedder
from carnet.memory_index.ports import Generation, GenerationGone, NotReady
from carnet.memory_index.vectors.embedded_store import open_embedded
from carnet.memory_index.vectors.index import VectorIndex
from carnet.memory_index.vectors.qdrant_store import QdrantStore
from carnet.memory_index.words import opensearch_index
from carnet.memory_index.words.opensearch_index import open_opensearch
from carnet.memory_index.words.tantivy_index import open_tantivy
from carnet.retrieval.analyzer import query_terms
from carnet.retrieval.documents import Document, Dropped, matches_filters
from carnet.retrieval.passages import Passage

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")

OPENSEARCH = pytest.param("opensearch", marks=pytest.mark.xdist_group("opensearch"))
EVERY = pytest.mark.parametrize("kind", ["tantivy", OPENSEARCH, "embedded", "qdrant"])
WORDS = pytest.mark.parametrize("kind", ["tantivy", OPENSEARCH])
SHARED = pytest.mark.parametrize("kind", [OPENSEARCH, "qdrant"])
NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)
ALL = Filters(projects=("demo",), kinds=("fact", "note", "message", "file"))


@pytest.fixture
def url(request, kind):
    return request.getfixturevalue("opensearch").url if kind == "opensearch" else None


@contextlib.asynccontextmanager
async def opened(kind, url, folder):
    if kind in ("tantivy", "opensearch"):
        async with open_opensearch(Lexical(kind=kind, base_url=url)) if url else open_tantivy(folder) as index:
            yield index
    elif kind == "embedded":
        async with open_embedded(folder) as store:
            yield VectorIndex(kind, False, FeatureHashEmbedder(), store)
    else:
        server = os.environ.get("QDRANT_URL")
        client = AsyncQdrantClient(url=server) if server else AsyncQdrantClient(path=str(folder))
        yield VectorIndex(kind, True, FeatureHashEmbedder(), QdrantStore(client, "carnet-test"))
        await client.close()


class Shelf:
    """One generation of a new tenant."""

    def __init__(self, index, tenant=None):
        self.index, self.tenant = index, tenant or new_id()

    async def create(self, number=1):
        signature = await self.index.signature(self.tenant)
        self.generation = Generation(number=number, signature=signature, epoch=1, goal=5, basis="11")
        await self.index.create(self.tenant, self.generation)
        return self

    async def apply(self, *changes, position=1):
        await self.index.apply(self.tenant, self.generation, changes, position)

    async def find(self, query, filters=ALL, limit=50):
        request = FindCandidates(query=query, terms=query_terms(query), filters=filters, limit=limit)
        return await self.index.find(self.tenant, self.generation, request)

    async def versions(self, query, filters=ALL, limit=50):
        return [
            key.version for key, score in (await self.find(query, filters, limit)).hits if score > 0.2 or self.exact
        ]

    @property
    def exact(self):
        return not isinstance(self.index, VectorIndex)


@pytest.fixture
async def shelf(kind, url, tmp_path):
    async with opened(kind, url, tmp_path) as index:
        yield await Shelf(index).create()


def document(version, text, stream="memories/demo", session=None, person=None, user=None, **fields):
    scope = Scope("tenant", person=person, end_user=user, session=session)
    return replace(
        Document(PassageKey(StreamId(stream), version, 0), version, "note", NOON, scope, Passage(text, 1, 1)), **fields
    )


@EVERY
async def test_the_best_comes_first_and_applying_twice_changes_nothing(shelf):
    texts = ["The oak service listens on port 80.", "The elm service is retired.", "Lunch is at noon."]
    for _ in range(2):
        await shelf.apply(*(document(version, text) for version, text in enumerate(texts, 1)))
    assert await shelf.versions("oak service port") == [1, 2]
    assert await shelf.versions("oak service port", limit=1) == [1]


@EVERY
async def test_filters_mean_what_admits_says_and_apply_before_the_limit(shelf):
    chance, day = random.Random(4), timedelta(days=1)
    documents = [
        document(
            version,
            "marzipan cluster",
            f"memories/{chance.choice(['demo', 'other', '*'])}",
            kind=chance.choice(["fact", "note"]),
            at=NOON + chance.randint(-1, 1) * day,
            tags=tuple(chance.sample(["a", 'b "c" OR *', "成都"], chance.randint(0, 2))),
            session=chance.choice([None, None, "s1", "s2"]),
            live=chance.random() < 0.8,
            expires_at=chance.choice([None, NOON, NOON + day]),
            person=chance.choice([None, "ann", "bo"]),
            user=chance.choice([None, None, "ann", "u2"]),
        )
        for version in range(1, 121)
    ]
    await shelf.apply(*documents)
    for _ in range(25):
        filters = Filters(
            projects=chance.sample(["demo", "other", "*"], chance.randint(1, 2)),
            kinds=chance.sample(["fact", "note"], chance.randint(1, 2)),
            tags=chance.sample(["a", 'b "c" OR *', "成都"], chance.randint(0, 1)),
            scope=ScopeFilter(
                sessions=chance.sample(["s1", "s2"], chance.randint(0, 2)),
                person=chance.choice([None, "ann"]),
                end_user=chance.choice([None, "ann", "u2"]),
            ),
            since=chance.choice([None, NOON]),
            until=chance.choice([None, NOON]),
            live_at=chance.choice([None, NOON]),
        )
        wanted = [each.key.version for each in documents if matches_filters(filters, each)]
        assert sorted(await shelf.versions("marzipan", filters, limit=len(wanted) or 1)) == wanted


def for_user(user):
    return ALL.model_copy(update={"scope": ScopeFilter(person=NO_PERSON, end_user=user, sessions=())})


@EVERY
async def test_an_end_user_gets_their_own_best_behind_many_better_of_others(shelf):
    others = [document(version, "oak", user=f"u{version}") for version in range(10, 300)]
    own = [document(1, "oak elm fir", user="me"), document(2, "oak elm", user="me")]
    await shelf.apply(*others, *own, document(3, "oak elm fir ash"), document(4, "oak", person="ann"))
    assert await shelf.versions("oak", for_user("me")) == [2, 1, 3]
    assert await shelf.versions("oak", for_user("me"), limit=1) == [2]
    assert await shelf.versions("oak", for_user("new")) == [3]
    assert await shelf.versions("oak") == [4, 3]


@WORDS
async def test_other_end_users_words_are_not_counted(shelf):
    await shelf.apply(document(1, "oak"), document(2, "oak elm", user="me"), document(3, "elm fir", user="you"))
    counted = [(await shelf.find("oak elm fir", each))[1:3] for each in (for_user("me"), for_user(None))]
    assert counted == [(2, (2, 1, 0)), (1, (1, 0, 0))]


@WORDS
async def test_an_end_users_standing_statements_come_whatever_the_terms_the_newest_first(shelf):
    def said(version, text, user="me", role="user"):
        return document(version, text, user=user, role=role, kind="message", at=NOON - timedelta(days=version))

    order, liking = "Always give me metric units.", "I prefer short answers."
    await shelf.apply(said(1, order, user="you"), said(2, order, role="assistant"), said(3, "It rains today."))
    await shelf.apply(said(7, order), said(4, liking), said(6, order), said(5, order))
    asked = FindCandidates(query="", terms=(), filters=for_user("me"), limit=0, standing=2)
    found = await shelf.index.find(shelf.tenant, shelf.generation, asked)
    assert [key.version for key in found.standing] == [5, 6, 4]


@EVERY
async def test_withheld_files_are_left_out_before_the_limit(shelf):
    files = [document(version, "marzipan", "contents/demo", kind="file") for version in range(1, 40)]
    await shelf.apply(
        *files, document(40, "marzipan and nougat", "contents/demo", kind="file"), document(7, "marzipan")
    )
    filters = ALL.model_copy(update={"withheld": frozenset(each.key[:2] for each in files)})
    assert sorted(await shelf.versions("marzipan", filters, limit=2)) == [7, 40]


@EVERY
async def test_a_document_replaces_the_one_with_its_key(shelf):
    await shelf.apply(document(1, "marzipan"))
    await shelf.apply(document(1, "marzipan", position=2, live=False), position=2)
    assert await shelf.versions("marzipan") == [1]
    assert await shelf.versions("marzipan", ALL.model_copy(update={"live_at": NOON})) == []


@EVERY
async def test_a_drop_takes_every_passage_of_its_versions_and_no_others(shelf):
    second = replace(document(2, "marzipan"), key=PassageKey(StreamId("memories/demo"), 2, 1))
    await shelf.apply(*(document(n, "marzipan") for n in range(1, 5)), second, document(2, "marzipan", "contents/demo"))
    await shelf.apply(Dropped("memories/demo", 2, 3, 9), position=9)
    with contextlib.suppress(NotReady):
        await shelf.index.purge(shelf.tenant, shelf.generation)
    found = sorted(key[:2] for key, _ in (await shelf.find("marzipan")).hits)
    assert found == [("contents/demo", 2), ("memories/demo", 1), ("memories/demo", 4)]


@EVERY
async def test_tenants_and_generations_share_nothing(shelf):
    stranger, later = await Shelf(shelf.index).create(), await Shelf(shelf.index, shelf.tenant).create(2)
    for version, each in enumerate((shelf, stranger, later), 1):
        await each.apply(document(version, "marzipan"))
    assert [await each.versions("marzipan") for each in (shelf, stranger, later)] == [[1], [2], [3]]
    assert sorted(each.number for each in await shelf.index.generations(shelf.tenant)) == [1, 2]


@EVERY
async def test_a_removed_generation_is_gone_and_no_late_write_brings_it_back(shelf):
    await shelf.apply(document(1, "marzipan"))
    for _ in range(2):
        await shelf.index.remove(shelf.tenant, shelf.generation)
    for late in (shelf.apply(document(2, "marzipan")), shelf.apply(), shelf.find("marzipan")):
        with pytest.raises(GenerationGone):
            await late
    assert await shelf.index.generations(shelf.tenant) == []


@EVERY
async def test_documents_and_the_position_outlive_the_process_and_the_position_never_falls(kind, url, tmp_path):
    async with opened(kind, url, tmp_path) as index:
        shelf = await Shelf(index).create()
        await shelf.apply(document(1, "marzipan"), position=7)
        await shelf.apply(position=3)
    async with opened(kind, url, tmp_path) as shelf.index:
        await shelf.create()
        assert await shelf.index.generations(shelf.tenant) == [shelf.generation.model_copy(update={"position": 7})]
        assert await shelf.versions("marzipan") == [1]


@SHARED
async def test_a_slower_replica_neither_revives_nor_reverts(shelf):
    await shelf.apply(document(1, "marzipan", position=8, live=False), Dropped("memories/demo", 2, 2, 9), position=9)
    await shelf.apply(document(1, "marzipan"), document(2, "marzipan"), position=2)
    assert await shelf.versions("marzipan") == [1]
    assert await shelf.versions("marzipan", ALL.model_copy(update={"live_at": NOON})) == []


@WORDS
async def test_words_are_counted_within_the_projects_asked_for(shelf):
    await shelf.apply(document(1, "oak elm"), document(2, "oak"), document(3, "oak elm fir", "memories/other"))
    found = await shelf.find("oak elm fir")
    assert (found.documents, found.frequencies) == (2, (2, 1, 0))


@WORDS
async def test_words_that_the_caller_may_not_read_are_not_counted(shelf):
    file = document(4, "fir", "contents/demo", kind="file")
    await shelf.apply(document(1, "oak"), document(2, "oak", person="ann"), document(3, "elm", person="bo"), file)
    found = await shelf.find(
        "oak elm fir",
        ALL.model_copy(update={"scope": ScopeFilter(person="ann", sessions=()), "withheld": {file.key[:2]}}),
    )
    assert (found.documents, found.frequencies) == (2, (2, 0, 0))


@WORDS
async def test_any_script_matches_and_nothing_is_syntax(shelf):
    await shelf.apply(
        document(1, "下个月在成都举行发布会"), document(2, "Café getUserName"), document(3, "กรุงเทพมหานคร")
    )
    for query, wanted in {
        "成都": [1],
        "CAFE": [2],
        "user_name": [2],
        "กรุงเทพ": [3],
        '* terms:* "(': [],
        "": [],
    }.items():
        assert await shelf.versions(query) == wanted


@pytest.mark.xdist_group("opensearch")
async def test_a_deletion_whose_reply_never_comes_is_given_up_and_can_be_repeated(opensearch, tmp_path, monkeypatch):
    lost = []

    async def relay(request):
        sent = {"data": await request.read(), "headers": {"Content-Type": request.content_type}}
        async with aiohttp.request(request.method, opensearch.url + request.path_qs, **sent) as reply:
            if request.path.endswith("_delete_by_query") and not lost:
                lost.append(reply.status)
                await asyncio.Event().wait()
            return web.Response(status=reply.status, body=await reply.read(), content_type="application/json")

    async with opened("opensearch", opensearch.url, tmp_path) as direct, RawTestServer(relay) as proxy:
        shelf = await Shelf(direct).create()
        await shelf.apply(document(1, "The oak is old."), document(2, "The oak is tall."))
        drop = [Dropped(StreamId("memories/demo"), 1, 1, 3)]
        monkeypatch.setattr(opensearch_index, "TIMEOUT_SECONDS", 4)
        async with opened("opensearch", str(proxy.make_url("")), tmp_path) as relayed:
            with pytest.raises(NotReady):
                await relayed.apply(shelf.tenant, shelf.generation, drop, 3)
        await shelf.apply(*drop, position=3)
        assert lost == [200] and await shelf.versions("oak") == [2]
