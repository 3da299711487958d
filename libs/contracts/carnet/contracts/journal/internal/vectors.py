"""The vectors that replicas of the index service share. Each is deleted in the transaction that erases its text."""

from typing import NamedTuple

from carnet.contracts.base import Model
from carnet.contracts.requests import Request


class VectorKey(NamedTuple):
    stream: str
    version: int
    part: int
    fingerprint: str
    """A digest of the model and the text. It is not stored, and a vector is read only with the one it was given."""


class StoredVectors(Model):
    vectors: list[str | None]
    """In the order of the keys, in base64."""


class VectorsChanged(Model):
    pass


class ReadVectors(Request[StoredVectors]):
    operation = "journal.read_vectors"

    keys: list[VectorKey]


class StoreVectors(Request[VectorsChanged]):
    """Those of erased texts are left out."""

    operation = "journal.store_vectors"

    vectors: list[tuple[VectorKey, str]]


class DeleteVectors(Request[VectorsChanged]):
    """All of the tenant's."""

    operation = "journal.delete_vectors"
