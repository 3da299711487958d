"""Answers a search: under policy, in the linked projects too, and on the asking session's record."""

from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.degraded import Degraded
from carnet.contracts.effects import Authorize
from carnet.contracts.search import Found, LookedUp, MemoriesLookedUp, Search, lookups_stream
from carnet.contracts.streams import Write
from carnet.memory.search.finder import Finder
from carnet.runtime.authorizing import require
from carnet.runtime.dispatch import handler
from carnet.runtime.journal import Journal

_DISABLED = Degraded(code="memory_disabled", detail="memory.enabled is false in this project, so nothing is searched.")


@dataclass
class Searching:
    journal: Journal
    finder: Finder

    @handler
    async def search(self, call: Call, request: Search) -> Found:
        call, home = call.unkeyed(), call.in_project
        for action, resource in _needed(request, home):
            await require(self.journal.bus, call, action, resource)
        return await self.found(call, request)

    async def found(self, call: Call, request: Search) -> Found:
        """For a caller who has the policy's decision on its own project."""
        home = call.in_project
        projects = {home: await self.finder.tuning(call, home)}
        if not projects[home].enabled:
            return Found(items=[], degraded=(_DISABLED,))
        for linked in projects[home].linked_projects:
            if linked not in projects and await self._may_search(call, request, linked):
                projects[linked] = await self.finder.tuning(call, linked)
        found = await self.finder.find_in(call, request, projects)
        if request.session:
            seen = (LookedUp(kind=hit.kind, id="" if hit.path else hit.id, project=hit.project) for hit in found.items)
            record = MemoriesLookedUp(found=tuple(seen))
            await self.journal.append(call, Write(lookups_stream(home, request.session), None, [record]))
        return found

    async def _may_search(self, call: Call, request: Search, project: str) -> bool:
        """A link grants nothing: the key and the linked project's own policy decide."""
        if not call.actor.reaches(project):
            return False
        there = call.model_copy(update={"project": project})
        for action, resource in _needed(request, project):
            decided = await self.journal.bus.ask(there, Authorize(action=action, resource=resource, arguments={}))
            if decided.decision != "allow":
                return False
        return True


def _needed(request: Search, project: str) -> list[tuple[str, str]]:
    """Actions and their resources. A hit in a file shows its lines, so that is a read of the workspace too."""
    return [("memory.search", project), *([("repo.read", ".")] if "file" in request.kinds else [])]
