"""A connection to PostgreSQL that knows its tenant, its backend, and whether it is waiting for a reply."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import asyncpg

Query = TypeVar("Query", bound=Callable[..., Any])

if TYPE_CHECKING:
    _Connection = asyncpg.Connection[asyncpg.Record]
else:
    _Connection = asyncpg.Connection


class Activity:
    backend: int | None = None
    silent_beats: int | None = None
    """Heartbeats in a row at which its statement was not at work. None between statements."""


def _watched(query: Query) -> Query:
    @functools.wraps(query)
    async def watched(self: "Connection", *arguments: Any, **options: Any) -> Any:
        self.activity.silent_beats = 0
        try:
            return await query(self, *arguments, **options)
        finally:
            self.activity.silent_beats = None

    return cast(Query, watched)


class Connection(_Connection):
    _tenant: str | None = None

    if not TYPE_CHECKING:
        execute, executemany = _watched(_Connection.execute), _watched(_Connection.executemany)
        fetch, fetchrow = _watched(_Connection.fetch), _watched(_Connection.fetchrow)
        fetchval = _watched(_Connection.fetchval)

    @functools.cached_property
    def activity(self) -> Activity:
        return Activity()

    async def set_tenant(self, tenant: str) -> None:
        """Set for the session and remembered, which saves a busy tenant's reads two round trips of three."""
        if self._tenant != tenant:
            self._tenant = None
            # Behind a pooler, the id that came with the connection is not the backend's.
            query = "SELECT pg_backend_pid(), set_config('carnet.tenant', $1, false)"
            self.activity.backend, self._tenant = await self.fetchval(query, tenant), tenant
