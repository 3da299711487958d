"""Lists what each turn of a session was given, told and looked up."""

from carnet.context.domain.session import Streams
from carnet.context.domain.turns import Record, evolve, page_of_turns
from carnet.contracts.calls import Call
from carnet.contracts.context_turns import ListTurns, Turn
from carnet.contracts.errors import NotFound
from carnet.contracts.model import Page
from carnet.contracts.search import lookups_stream
from carnet.runtime.aggregates import Aggregates
from carnet.runtime.dispatch import handler
from carnet.runtime.journal import Journal

CACHE_BYTES = 8 << 20


class TurnRecords:
    def __init__(self, journal: Journal) -> None:
        self._records = Aggregates(journal, Record, evolve, CACHE_BYTES)

    @handler
    async def listed(self, call: Call, request: ListTurns) -> Page[Turn]:
        streams = [Streams(call.in_project, request.session).control, lookups_stream(call.in_project, request.session)]
        control, searches = await self._records.load_all(call, streams)
        if not (control.version or searches.version):
            raise NotFound("There is no such session in this project.")
        return page_of_turns(request, control.state, searches.state)
