"""Who is asking, and for which tenant. A call travels beside every request."""

import functools
import secrets
from enum import StrEnum
from typing import Any

from pydantic import Field

from carnet.contracts.base import Model

# The reserved tenant that journals the directory of tenants. No tenant's id has this form.
DIRECTORY = "directory"


def new_id() -> str:
    return secrets.token_hex(12)


class Role(StrEnum):
    OPERATOR = "operator"
    OWNER = "owner"
    MEMBER = "member"
    AGENT = "agent"
    SYSTEM = "system"


OPERATOR = frozenset({Role.OPERATOR})
OWNERS = frozenset({Role.OWNER})
PEOPLE = OWNERS | {Role.MEMBER}
EVERYONE = PEOPLE | {Role.AGENT}


class Actor(Model):
    """The holder of a key, or a service acting by itself."""

    id: str
    name: str
    role: Role
    person: str = Field(description="The id of the person that this actor is, or acts for.")
    projects: tuple[str, ...] | None = Field(
        default=None, description="The only projects that it may use; null for all."
    )
    unattended: bool = False
    workflow: bool = False

    def reaches(self, project: str) -> bool:
        return self.projects is None or project in self.projects


class Idempotency(Model):
    """Digests of an Idempotency-Key (with its credential and route) and of the body that came with it."""

    key: str
    body: str


class AsOf(Model):
    """The versions that some streams had after the request came in. A cache that is at that version needs no check."""

    epoch: int
    versions: dict[str, int]
    """A stream is taken out when the request writes to it."""

    @functools.cached_property
    def events(self) -> dict[str, Any]:
        """What the same read returned. It stays in the process that read it."""
        return {}


class Call(Model):
    tenant: str
    actor: Actor
    project: str | None = None
    end_user: str | None = None
    """The keyed hash of the end user whom the call is for."""
    end_user_id: str | None = Field(default=None, repr=False)
    """Their id in clear, for `UserNamed` alone. Background work does not know it."""
    checkout: str | None = Field(default=None, repr=False)
    """Where the caller works: the id or name of one of their person's checkouts, or a folder within one."""
    correlation: str = Field(default_factory=new_id)
    causation: str | None = None
    idempotency: Idempotency | None = None
    as_of: AsOf | None = None
    sender: str = Field(
        default="", description="The asking service. The bus sets it; what a sender puts here is ignored."
    )

    @classmethod
    def by_service(cls, service: str, tenant: str, project: str | None = None) -> "Call":
        return cls(tenant=tenant, project=project, actor=Actor(id=service, name=service, role=Role.SYSTEM, person=""))

    @property
    def in_project(self) -> str:
        """The project, for an operation whose route has one."""
        if self.project is None:
            raise ValueError("this operation needs a project")
        return self.project

    def for_user(self, end_user: str | None) -> "Call":
        """The call for work on what belongs to this end user, by their hash, or to none."""
        same = end_user == self.end_user
        return self if same else self.model_copy(update={"end_user": end_user, "end_user_id": None})

    def unkeyed(self) -> "Call":
        """The call for any further append: an idempotency key stands for one append only."""
        return self if self.idempotency is None else self.model_copy(update={"idempotency": None})


class Author(Model):
    id: str = Field(description="The id of the key.")
    name: str
    person: str

    @classmethod
    def of(cls, actor: Actor) -> "Author":
        return cls(id=actor.id, name=actor.name, person=actor.person)
