"""The vector index: an embedder and a store behind the service's port."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from carnet.contracts.memory_index.internal import FindCandidates
from carnet.memory_index.embedding.embedder import Embedder, PassageVectors
from carnet.memory_index.embedding.former_default import FormerDefault
from carnet.memory_index.ports import Change, Generation, GenerationGone, IndexFault, IndexHits
from carnet.memory_index.vectors import payloads
from carnet.memory_index.vectors.points import Point
from carnet.memory_index.vectors.store import Partition, VectorStore
from carnet.retrieval.documents import Document, Dropped
from carnet.retrieval.passages import PASSAGE_CHARACTERS
from carnet.runtime.processes.large_input import in_slices

# Passages that are embedded and stored together: one request to a provider, and a few milliseconds of the store.
BATCH = 64


@dataclass(frozen=True)
class VectorIndex:
    kind: str
    shared: bool
    embedder: Embedder
    store: VectorStore
    former: FormerDefault | None = None
    """Set when the embedder is `static`."""
    known: PassageVectors | None = None
    """Asked in the embedder's place, since a search or another replica may have embedded a passage already."""
    batch: int = 4 * BATCH
    takes_tool_output: bool = False

    async def signature(self, tenant: str) -> str:
        return (await self.embedder.space(tenant)).signature

    def replaces(self, signature: str) -> bool:
        """Other embedders cost hours or money, and a provider's vectors were paid for."""
        return self.former is not None and not signature.startswith("open_ai_compatible:")

    async def still_reads(self, signature: str) -> bool:
        return self.former is not None and await self.former.made(signature)

    async def generations(self, tenant: str) -> list[Generation]:
        return await self.store.generations(tenant)

    async def create(self, tenant: str, generation: Generation) -> None:
        await self.store.create(Partition(tenant, generation))

    async def apply(self, tenant: str, generation: Generation, changes: Sequence[Change], position: int) -> None:
        partition = await self._existing(tenant, generation)
        # A drop is for good, so it may go first, and then it waits for no embedder.
        drops = [change for change in changes if isinstance(change, Dropped)]
        for start in range(0, len(drops), BATCH):
            await self._drop(partition, drops[start : start + BATCH])
        documents = [*{each.key: each async for each in in_slices(changes) if isinstance(each, Document)}.values()]
        for start in range(0, len(documents), BATCH):
            await self._write(partition, documents[start : start + BATCH])
        if self.shared and not await self.store.exists(partition):
            await self.store.remove(partition)  # another replica removed it meanwhile, and would never see these writes
            raise GenerationGone("The vector index was removed.")
        await self.store.advance(partition, position)

    async def purge(self, tenant: str, generation: Generation) -> None:
        await self.store.purge(Partition(tenant, generation))

    async def remove(self, tenant: str, generation: Generation) -> None:
        await self.store.remove(Partition(tenant, generation))

    async def find(self, tenant: str, generation: Generation, request: FindCandidates) -> IndexHits:
        # A server answers for a missing generation with no hits, where the embedded store raises by itself.
        partition = await self._existing(tenant, generation) if self.shared else Partition(tenant, generation)
        filters = request.filters
        former = self.former if await self.still_reads(generation.signature) else None
        if not former:
            await self._require_comparable(partition)
        query = request.query.strip()[:PASSAGE_CHARACTERS]
        if not (query and filters.projects and filters.kinds and request.limit > 0):
            return IndexHits([])
        (vector,) = await (former.query(query) if former else self.embedder.query(tenant, query))
        if not vector.any():
            return IndexHits([])
        hits = await self.store.nearest(
            partition, vector.tolist(), payloads.payload_filter(tenant, filters), request.limit
        )
        return IndexHits([(payloads.key_of(payload), score) for payload, score in hits])

    async def _drop(self, partition: Partition, drops: list[Dropped]) -> None:
        """An end user's erasure is a drop for each conversation and note, and each `put` waits for the disk."""
        tombstones = (payloads.tombstone(partition, dropped) for dropped in drops)
        await self.store.put(partition, [*{each.id: each for each in tombstones}.values()])
        for dropped in drops:
            await self.store.delete(partition, payloads.covered_by(dropped))

    async def _write(self, partition: Partition, documents: list[Document]) -> None:
        await self._require_comparable(partition)
        gone = await self._dropped_among(partition, documents)
        wanted = {payloads.point_id(partition, *each.key): each for each in documents if each not in gone}
        # A key names one text for ever, so a vector that is there holds whatever else has changed.
        vectors = {}
        for point in await self.store.get(partition, list(wanted)):
            if point.payload["position"] > wanted[point.id].position:
                del wanted[point.id]
            else:
                vectors[point.id] = point.vector
        vectors |= await self._inherited(partition, {id: each for id, each in wanted.items() if id not in vectors})
        if new := [id for id in wanted if id not in vectors]:
            tenant, texts = partition.tenant, {wanted[id].key: wanted[id].text for id in new}
            rows = await (
                self.known.of(tenant, texts) if self.known else self.embedder.passages(tenant, [*texts.values()])
            )
            vectors.update(zip(new, rows.tolist(), strict=True))
        if wanted:
            points = [
                Point(id, vectors[id], payloads.payload_of(partition.tenant, each)) for id, each in wanted.items()
            ]
            await self.store.put(partition, points)
        if self.shared:
            # Another replica may have dropped some of them since the first look, or since an attempt that failed.
            for dropped in set((await self._dropped_among(partition, documents)).values()):
                await self.store.delete(partition, payloads.covered_by(dropped))

    async def _inherited(self, partition: Partition, documents: dict[str, Document]) -> dict[str, list[float] | None]:
        """An upgrade starts unasked, so it must not cost what an embedder charges."""
        # Layout 4 split documents anew, so in an older index such a key may name another passage.
        documents = {id: each for id, each in documents.items() if not each.has_sections}
        if not (documents and (number := partition.generation.upgrades)):
            return {}
        older = Partition(partition.tenant, partition.generation.model_copy(update={"number": number}))
        if not await self.store.exists(older):
            return {}
        ids = {payloads.point_id(older, *each.key): id for id, each in documents.items()}
        return {ids[point.id]: point.vector for point in await self.store.get(older, list(ids))}

    async def _dropped_among(self, partition: Partition, documents: list[Document]) -> dict[Document, Dropped]:
        by_stream = defaultdict(list)
        for payload in await self.store.payloads(partition, payloads.tombstones_after(documents)):
            dropped = payloads.dropped_of(payload)
            by_stream[dropped.stream].append(dropped)
        return {
            document: dropped
            for document in documents
            for dropped in by_stream[document.key.stream]
            if dropped.first <= document.key.version <= dropped.last
        }

    async def _existing(self, tenant: str, generation: Generation) -> Partition:
        if not await self.store.exists(partition := Partition(tenant, generation)):
            raise GenerationGone("The vector index is not there.")
        return partition

    async def _require_comparable(self, partition: Partition) -> None:
        if partition.generation.signature != await self.signature(partition.tenant):
            raise IndexFault("The vectors were made by another embedding model. Rebuild the index.")
