"""Words on an OpenSearch server: an index for each generation of each tenant, so no tenant's words sway another's.

Replicas share it. A document's version is its journal position, and a tombstone outlives what was dropped.
"""

import contextlib
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import cached_property
from typing import Any

from opensearchpy import AsyncOpenSearch
from opensearchpy.exceptions import ConnectionError as Unreachable
from opensearchpy.exceptions import ConnectionTimeout, NotFoundError, TransportError

from carnet.contracts.base import JsonObject
from carnet.contracts.config.memory import Lexical
from carnet.contracts.memory_index.internal import FindCandidates
from carnet.effects.credentials import resolve
from carnet.effects.failures import EffectFailure
from carnet.memory_index.ports import Change, Generation, GenerationGone, IndexFault, IndexHits, NotReady
from carnet.memory_index.words import fields, opensearch_requests
from carnet.retrieval.documents import Document, Dropped
from carnet.runtime.processes.large_input import in_slices

TIMEOUT_SECONDS = 30
BULK_DOCUMENTS, DROPS_AT_ONCE = 2000, 200
_GONE = "The word index is not on the OpenSearch server."


class OpenSearchIndex:
    kind = "opensearch"
    shared = True
    batch = 2000
    takes_tool_output = True

    def __init__(self, settings: Lexical) -> None:
        self._settings = settings
        self._purge_after: dict[str, int] = {}

    @cached_property
    def _client(self) -> AsyncOpenSearch:
        reference = self._settings.credential_reference
        return AsyncOpenSearch(
            self._settings.base_url,
            http_auth=resolve(reference) if reference else None,
            ca_certs=self._settings.ca_bundle,
            timeout=TIMEOUT_SECONDS,
            max_retries=1,
        )

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    async def signature(self, tenant: str) -> str:
        return fields.SIGNATURE

    def replaces(self, signature: str) -> bool:
        return True

    async def still_reads(self, signature: str) -> bool:
        return False

    async def generations(self, tenant: str) -> list[Generation]:
        with _translated():
            mappings = await self._client.indices.get_mapping(index=f"{self._settings.prefix}-{tenant}-*")
            found = [Generation.model_validate(each["mappings"]["_meta"]) for each in mappings.values()]
            for place, generation in enumerate(found):
                with contextlib.suppress(NotFoundError):
                    kept = await self._client.get(
                        index=self._alias(tenant, generation), id=opensearch_requests.POSITION
                    )
                    found[place] = generation.model_copy(update={"position": kept["_version"]})
        return found

    async def create(self, tenant: str, generation: Generation) -> None:
        alias = self._alias(tenant, generation)
        with _translated(unless="resource_already_exists_exception"):
            await self._client.indices.create(
                index=f"{alias}-words", body=opensearch_requests.new_index(alias, generation)
            )

    async def apply(self, tenant: str, generation: Generation, changes: Sequence[Change], position: int) -> None:
        alias = self._alias(tenant, generation)
        documents = [change for change in changes if isinstance(change, Document)]
        drops = [change for change in changes if isinstance(change, Dropped)]
        with _translated():
            for start in range(0, len(changes), BULK_DOCUMENTS):
                some = in_slices(changes[start : start + BULK_DOCUMENTS])
                await self._bulk(alias, [line async for each in some for line in opensearch_requests.write(each)])
            if changes:
                await self._client.indices.refresh(index=alias)
            # Either this finds another replica's tombstone, or that replica's deletion finds these documents.
            drops += await self._dropped_among(alias, documents)
            for start in range(0, len(drops), DROPS_AT_ONCE):
                await self._delete(alias, drops[start:][:DROPS_AT_ONCE])
            await self._bulk(alias, opensearch_requests.position_update(position))

    async def purge(self, tenant: str, generation: Generation) -> None:
        """A deleted document is kept for replicas to catch up on, until the server renews their leases."""
        alias = self._alias(tenant, generation)
        with _translated():
            await self._client.indices.flush(index=alias)
            stats = await self._client.indices.stats(index=alias, metric="docs", params={"level": "shards"})
            copies = [copy for index in stats["indices"].values() for copy in index["shards"]["0"]]
            written = self._purge_after.setdefault(alias, max(copy["seq_no"]["max_seq_no"] for copy in copies))
            leases = (lease for copy in copies for lease in copy["retention_leases"]["leases"])
            if any(lease["retaining_seq_no"] <= written for lease in leases):
                raise NotReady("OpenSearch still retains deleted documents.")
            await self._client.indices.flush(index=alias, params={"force": "true"})
            with _retried_if_slow():
                await self._client.indices.forcemerge(index=alias, params={"only_expunge_deletes": "true"})
            await self._client.indices.refresh(index=alias)
        del self._purge_after[alias]

    async def remove(self, tenant: str, generation: Generation) -> None:
        with contextlib.suppress(GenerationGone), _translated():
            await self._client.indices.delete(index=f"{self._alias(tenant, generation)}-words")

    async def find(self, tenant: str, generation: Generation, request: FindCandidates) -> IndexHits:
        with _translated():
            reply = await self._client.msearch(
                index=self._alias(tenant, generation), body=opensearch_requests.searches(request)
            )
        best, sized, counted, *newest = map(_checked, reply["responses"])
        hits = [(fields.key_named(hit["_id"]), hit["_score"]) for hit in best["hits"]["hits"]]
        frequencies = tuple(each["doc_count"] for each in counted["aggregations"]["terms"]["buckets"])
        standing = tuple(fields.key_named(hit["_id"]) for each in newest for hit in each["hits"]["hits"])
        documents = sized["hits"]["total"]["value"]
        return IndexHits(fields.best_first(hits), documents, frequencies[: len(request.terms)], standing)

    async def _bulk(self, alias: str, lines: list[JsonObject]) -> None:
        """Without `require_alias`, a late write would make a removed index anew."""
        wanted = {"require_alias": "true", "filter_path": "items.*.error.type,items.*.status"}
        for item in (await self._client.bulk(index=alias, body=lines, params=wanted))["items"]:
            if item["index"]["status"] != 409:  # which means that a later version is there
                _checked(item["index"])

    async def _dropped_among(self, alias: str, documents: list[Document]) -> list[Dropped]:
        if not documents:
            return []
        reply = await self._client.search(index=alias, body=opensearch_requests.tombstones_after(documents))
        drops = (opensearch_requests.dropped_named(hit["_id"]) for hit in reply["hits"]["hits"])
        places = {document.key[:2] for document in documents}
        return [d for d in drops if any(name == d.stream and d.first <= at <= d.last for name, at in places)]

    async def _delete(self, alias: str, drops: list[Dropped]) -> None:
        self._purge_after.pop(alias, None)
        query = opensearch_requests.covered_by(drops)
        with _retried_if_slow():
            await self._client.delete_by_query(index=alias, body=query, params={"refresh": "true"})

    def _alias(self, tenant: str, generation: Generation) -> str:
        return f"{self._settings.prefix}-{tenant}-{generation.number}"


@contextlib.asynccontextmanager
async def open_opensearch(settings: Lexical) -> AsyncIterator[OpenSearchIndex]:
    logging.getLogger("opensearch").setLevel(logging.CRITICAL)  # it logs bodies, and each expected 404
    index = OpenSearchIndex(settings)
    try:
        yield index
    finally:
        await index.close()


def _checked(part: Any) -> Any:
    """One part of a bulk or a multiple search, which fails by itself."""
    if "error" not in part:
        return part
    if part["status"] == 404:
        raise GenerationGone(_GONE)
    raise IndexFault(f"OpenSearch answered HTTP {part['status']} ({part['error']['type']}).")


@contextlib.contextmanager
def _retried_if_slow() -> Iterator[None]:
    """The server goes on without its client. A longer timeout would also be spent on a connection that is dead."""
    try:
        yield
    except ConnectionTimeout:
        raise NotReady("OpenSearch is still deleting documents.") from None


@contextlib.contextmanager
def _translated(unless: str | None = None) -> Iterator[None]:
    """The client's errors quote addresses and answers."""
    try:
        yield
    except EffectFailure as failure:
        raise IndexFault(f"OpenSearch cannot be used. {failure.reason}") from None
    except Unreachable:
        raise IndexFault("OpenSearch does not answer.") from None
    except NotFoundError:
        raise GenerationGone(_GONE) from None
    except TransportError as error:
        if error.error != unless:
            advice = " Check its credentialReference." if error.status_code in (401, 403) else ""
            raise IndexFault(f"OpenSearch answered HTTP {error.status_code}.{advice}") from None
