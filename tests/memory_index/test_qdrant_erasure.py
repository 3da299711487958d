"""A deleted vector leaves Qdrant's disk. Qdrant Edge has the server's segments and log, and repeats each request."""

import struct
from unittest.mock import AsyncMock

import numpy as np
import pytest
import qdrant_edge as edge
from qdrant_client import AsyncQdrantClient

from carnet.memory_index.embedding.embedder import dimensions_in
from carnet.memory_index.embedding.feature_hash import FeatureHashEmbedder
from carnet.memory_index.ports import Generation, NotReady
from carnet.memory_index.vectors import qdrant_log
from carnet.memory_index.vectors.index import VectorIndex
from carnet.memory_index.vectors.payloads import covered_by, point_id
from carnet.memory_index.vectors.points import VECTOR, Point
from carnet.memory_index.vectors.qdrant_log import WriteAheadLog
from carnet.memory_index.vectors.qdrant_store import VACUUM, QdrantStore
from carnet.memory_index.vectors.store import Partition
from carnet.retrieval.documents import Dropped

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
Update = edge.UpdateOperation


class Mirrored(AsyncQdrantClient):
    async def update_vectors(self, name, points, **options):
        self.shard.update(Update.update_vectors([edge.PointVectors(each.id, each.vector) for each in points]))
        return await super().update_vectors(name, points, **options)

    async def delete(self, name, where):
        self.shard.update(Update.delete_points([each.id for each in (await self.scroll(name, where))[0]]))
        return await super().delete(name, where)

    async def set_payload(self, name, payload, where):
        if "padding" in payload:
            assert not (await self.scroll(name, where))[0]
            nothing = edge.Filter(must=[edge.HasIdCondition(set(where.must[0].has_id))])
            self.shard.update(Update.set_payload_by_filter(nothing, payload))
        else:
            await super().set_payload(name, payload, where)


@pytest.mark.parametrize(
    ("others", "whole_tenant"), [(20, True), (1100, False)], ids=["too small to be vacuumed", "indexed"]
)
async def test_a_deleted_vector_is_in_no_segment_and_then_not_in_the_log(others, whole_tenant, tmp_path):
    store = QdrantStore(client := Mirrored(":memory:"), "carnet")
    signature = await VectorIndex("qdrant", True, FeatureHashEmbedder(), store).signature("acme")
    partition = Partition("acme", Generation(number=1, signature=signature, epoch=1, goal=1, basis="11"))
    erased, *kept = np.random.default_rng(1).random((1 + others, size := dimensions_in(signature)), np.float32)
    point = Point(
        point_id(partition, "erased"), erased.tolist(), {"position": 1, "stream": "memories/demo", "version": 1}
    )
    await store.create(partition)
    await store.put(partition, [point])

    optimizers = edge.EdgeOptimizersConfig(
        indexing_threshold=200, default_segment_number=1, **VACUUM.model_dump(exclude_none=True)
    )
    vectors = {VECTOR: edge.EdgeVectorParams(size=size, distance=edge.Distance.Dot)}
    client.shard = shard = edge.EdgeShard.create(str(tmp_path), edge.EdgeConfig(vectors=vectors, optimizers=optimizers))
    points = [(point.id, erased), *enumerate(kept)]
    shard.update(Update.upsert_points([edge.Point(id, {VECTOR: each.tolist()}, {}) for id, each in points]))

    def on_disk(vector):
        shard.optimize()
        shard.flush()
        return any(vector.tobytes() in file.read_bytes() for file in tmp_path.glob("segments/**/*") if file.is_file())

    def in_log(vector):
        as_cbor = b"".join(b"\xfa" + struct.pack(">f", each) for each in vector[:3])
        return any(as_cbor in file.read_bytes() for file in tmp_path.glob("wal/*"))

    assert on_disk(erased)
    await store.delete(partition, covered_by(Dropped("memories/demo", 1, 1, 2)))
    assert not on_disk(erased) and in_log(erased)
    await (store.remove if whole_tenant else store.purge)(partition)
    assert not on_disk(erased) and on_disk(kept[0]) and not in_log(erased)
    shard.close()


async def test_one_rotation_of_the_log_serves_all_who_erased_before_it_and_a_failed_one_is_repeated(monkeypatch):
    log = WriteAheadLog(None, "carnet")
    log.rotate = rotate = AsyncMock(side_effect=[None, OSError, None])
    await log.purge("at a start")
    log.deleted_by |= {"acme", "globex"}
    with pytest.raises(NotReady):
        await log.purge("acme")
    monkeypatch.setattr(qdrant_log, "PAUSE_SECONDS", 0)
    with pytest.raises(OSError):
        await log.purge("acme")
    for tenant in ("globex", "acme", "initech"):
        await log.purge(tenant)
    assert rotate.await_count == 3
