"""Vectors on a Qdrant server. Tenants share one collection for each size of vector, as Qdrant advises.

A generation's record is a point without a vector, in the same collection as its documents.
"""

import contextlib
import re
import ssl
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, cast

from qdrant_client import AsyncQdrantClient, models
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from carnet.contracts.config.semantic import Semantic
from carnet.effects.credentials import resolve
from carnet.effects.failures import EffectFailure
from carnet.memory_index.embedding.embedder import dimensions_in
from carnet.memory_index.ports import Generation, IndexFault
from carnet.memory_index.vectors.payloads import point_id
from carnet.memory_index.vectors.points import KEYWORDS, NUMBERS, VECTOR, Payload, PayloadFilter, Point
from carnet.memory_index.vectors.qdrant_log import WAL, WriteAheadLog
from carnet.memory_index.vectors.store import Partition

TIMEOUT_SECONDS = 30
_PAGE = 256
_INDEXES: dict[str, Any] = {
    "place": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
    **dict.fromkeys((*KEYWORDS, "generation_of"), models.PayloadSchemaType.KEYWORD),
    **dict.fromkeys((*NUMBERS, "version", "position"), models.PayloadSchemaType.INTEGER),
}
# By default a segment keeps deleted points until they are a fifth of it. Here one has it rebuilt, so it is kept to
# 100 MB. The server takes no minimum below 100 points.
VACUUM = models.OptimizersConfigDiff(deleted_threshold=0, vacuum_min_vector_number=100, max_segment_size=100_000)


class QdrantStore:
    def __init__(self, client: AsyncQdrantClient, prefix: str) -> None:
        self._client, self._prefix = client, prefix
        self._logs: dict[str, WriteAheadLog] = {}

    async def generations(self, tenant: str) -> list[Generation]:
        return [_generation(record) for record in await self._records(tenant) if not record["removed"]]

    async def create(self, partition: Partition) -> None:
        if partition.generation.number in {record["number"] for record in await self._records(partition.tenant)}:
            return
        generation = partition.generation
        payload = {"generation_of": partition.tenant, "json": generation.model_dump_json(), "removed": False}
        payload |= {"number": generation.number, "position": generation.position}
        record = models.PointStruct(id=_record_id(partition), vector={}, payload=payload)
        with _translated():
            await self._prepare(partition)
            await self._client.upsert(self._name(partition), [record], update_mode=models.UpdateMode.INSERT_ONLY)

    async def remove(self, partition: Partition) -> None:
        """The record is marked first and deleted last, so that `purge` can finish what a crash has cut short."""
        name, record = self._name(partition), models.Filter(must=[_is(_record_id(partition))])
        with _translated():
            if await self._client.collection_exists(name):
                await self._client.set_payload(name, {"removed": True}, record)
                await self.delete(partition, PayloadFilter([]))
                await self._log(partition).rotate()
                await self._client.delete(name, record)

    async def exists(self, partition: Partition) -> bool:
        with _translated():
            there = await self._client.collection_exists(self._name(partition))
        return there and any(
            not point.payload["removed"] for point in await self.get(partition, [_record_id(partition)])
        )

    async def advance(self, partition: Partition, position: int) -> None:
        with _translated():
            await self._client.set_payload(
                self._name(partition), {"position": position}, _upto(_record_id(partition), position)
            )

    async def get(self, partition: Partition, ids: Sequence[str]) -> list[Point]:
        with _translated():
            records = await self._client.retrieve(self._name(partition), ids, with_vectors=True)
        return [Point(str(r.id), cast("dict[str, Any]", r.vector or {}).get(VECTOR), r.payload or {}) for r in records]

    async def put(self, partition: Partition, points: Sequence[Point]) -> None:
        written = [
            models.PointStruct(id=id, vector={VECTOR: vector} if vector else {}, payload=payload | _placed(partition))
            for id, vector, payload in points
        ]
        not_newer = models.Filter(should=[_upto(point.id, point.payload["position"]) for point in points])
        with _translated():
            await self._client.upsert(self._name(partition), written, update_filter=not_newer)

    async def payloads(self, partition: Partition, where: PayloadFilter) -> list[Payload]:
        return await self._scroll(self._name(partition), _filter(partition, where))

    async def delete(self, partition: Partition, where: PayloadFilter) -> None:
        """Vectors are overwritten first: a segment of under 100 points is never vacuumed, but is written in place."""
        name, chosen = self._name(partition), _filter(partition, where)
        zeros = {VECTOR: [0.0] * dimensions_in(partition.generation.signature)}
        missed = None
        with _translated():
            while found := (await self._client.scroll(name, chosen, limit=_PAGE, with_payload=False))[0]:
                page = models.Filter(must=[chosen, models.HasIdCondition(has_id=[point.id for point in found])])
                blanks = [models.PointVectors(id=point.id, vector=dict(zeros)) for point in found]
                try:
                    await self._client.update_vectors(name, blanks, update_filter=page)
                except UnexpectedResponse as error:
                    if error.status_code != 404 or found == missed:
                        raise
                    missed = found  # another replica has deleted some of them
                    continue
                await self._client.delete(name, page)
        self._log(partition).deleted_by.add(partition.tenant)

    async def purge(self, partition: Partition) -> None:
        """The server takes deleted points out of its segments by itself, once the collection has these thresholds."""
        for record in await self._records(partition.tenant):
            if record["removed"]:
                await self.remove(Partition(partition.tenant, _generation(record)))
        with _translated():
            if await self._client.collection_exists(name := self._name(partition)):
                current = (await self._client.get_collection(name)).config.optimizer_config
                if current.deleted_threshold != VACUUM.deleted_threshold:
                    await self._client.update_collection(name, optimizers_config=VACUUM)
                await self._log(partition).purge(partition.tenant)

    async def nearest(
        self, partition: Partition, vector: list[float], where: PayloadFilter, limit: int
    ) -> list[tuple[Payload, float]]:
        with _translated():
            found = await self._client.query_points(
                self._name(partition), vector, using=VECTOR, query_filter=_filter(partition, where), limit=limit
            )
        return [(hit.payload or {}, hit.score) for hit in found.points]

    async def _prepare(self, partition: Partition) -> None:
        if not await self._client.collection_exists(name := self._name(partition)):
            vectors = models.VectorParams(
                size=dimensions_in(partition.generation.signature), distance=models.Distance.DOT
            )
            # A graph for each value of an indexed field, and none across tenants.
            graphs = models.HnswConfigDiff(m=0, payload_m=16)
            await self._client.create_collection(
                name, {VECTOR: vectors}, hnsw_config=graphs, optimizers_config=VACUUM, wal_config=WAL
            )
        indexed = (await self._client.get_collection(name)).payload_schema
        for field in _INDEXES.keys() - indexed.keys():
            await self._client.create_payload_index(name, field, _INDEXES[field])

    async def _records(self, tenant: str) -> list[Payload]:
        with _translated():
            every = (await self._client.get_collections()).collections
        ours = [each.name for each in every if re.fullmatch(rf"{re.escape(self._prefix)}-\d+d", each.name)]
        of_tenant = models.Filter(must=[_has("generation_of", [tenant])])
        return [record for name in ours for record in await self._scroll(name, of_tenant)]

    async def _scroll(self, name: str, among: models.Filter) -> list[Payload]:
        found: list[Payload] = []
        offset = None
        while True:
            with _translated():
                records, offset = await self._client.scroll(name, among, limit=_PAGE, offset=offset)
            found += (record.payload or {} for record in records)
            if offset is None:
                return found

    def _log(self, partition: Partition) -> WriteAheadLog:
        return self._logs.setdefault(name := self._name(partition), WriteAheadLog(self._client, name))

    def _name(self, partition: Partition) -> str:
        return f"{self._prefix}-{dimensions_in(partition.generation.signature)}d"


@contextlib.asynccontextmanager
async def open_qdrant(semantic: Semantic) -> AsyncIterator[QdrantStore]:
    reference = semantic.credential_reference
    client = AsyncQdrantClient(
        url=semantic.base_url,
        port=None,  # the URL's own, even when that is its scheme's
        auth_token_provider=(lambda: resolve(reference)) if reference else None,
        timeout=TIMEOUT_SECONDS,
        check_compatibility=False,
        cloud_inference=True,  # otherwise the client searches every point for texts that it should embed
        trust_env=False,
        verify=ssl.create_default_context(cafile=semantic.ca_bundle) if semantic.ca_bundle else True,
    )
    try:
        yield QdrantStore(client, semantic.collection)
    finally:
        await client.close()


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    """The client's errors quote addresses and answers."""
    try:
        yield
    except UnexpectedResponse as error:
        advice = " Check its credentialReference." if error.status_code in (401, 403) else ""
        raise IndexFault(f"The Qdrant server answered HTTP {error.status_code}.{advice}") from None
    except ResponseHandlingException as error:
        cause = error.source.reason if isinstance(error.source, EffectFailure) else "It gave no valid answer."
        raise IndexFault(f"The Qdrant server cannot be used. {cause}") from None


def _record_id(partition: Partition) -> str:
    return point_id(partition, "generation")


def _generation(record: Payload) -> Generation:
    return Generation.model_validate_json(record["json"]).model_copy(update={"position": record["position"]})


def _placed(partition: Partition) -> dict[str, str]:
    return {"place": f"{partition.tenant}/{partition.generation.number}"}


def _filter(partition: Partition, where: PayloadFilter) -> models.Filter:
    own = models.FieldCondition(key="place", match=models.MatchValue(value=_placed(partition)["place"]))
    matches = (_has(name, values) for name, values in where.any_of)
    ranges = (_between(name, *ends) for name, ends in where.between.items())
    return models.Filter(must=[own, *matches, *ranges], must_not=[_has(*each) for each in where.none_of] or None)


def _upto(id: str, position: int) -> models.Filter:
    return models.Filter(must=[_is(id), _between("position", None, position)])


def _is(id: str) -> models.HasIdCondition:
    return models.HasIdCondition(has_id=[id])


def _has(name: str, values: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key=name, match=models.MatchAny(any=list(values)))


def _between(name: str, low: int | None, high: int | None) -> models.FieldCondition:
    return models.FieldCondition(key=name, range=models.Range(gte=low, lte=high))
