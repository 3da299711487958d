"""One search's questions to the indexes. All of them together take a bounded time."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from carnet.contracts.calls import Call
from carnet.contracts.degraded import Degraded
from carnet.contracts.errors import CarnetError
from carnet.contracts.journal.internal.projections import Checkpoint
from carnet.contracts.memory_index.internal import Candidates, Filters, FindCandidates, PassageKey, ScorePassages
from carnet.memory.search.domain.candidate_set import CandidateSet
from carnet.memory.search.domain.dates import span_of
from carnet.memory.search.domain.filters import within
from carnet.runtime.bus import Bus

SEARCH_SECONDS, TURN_SECONDS = 3.0, 1.5
"""How long the indexes are waited for: by a search, and by a `prepare`, which holds up a model's answer."""
LEAST_SECONDS = 0.25
REPLY_SECONDS = 0.5
"""The service is given this much longer than its indexes, so that it can say which of them is late."""

_NOTHING = Candidates(words=None, vectors=None)
_DOWN = _NOTHING.model_copy(
    update={
        "degraded": (
            Degraded(code="index_unavailable", detail="The indexes did not answer, so recent records were scanned."),
        )
    }
)


@dataclass
class IndexClient:
    bus: Bus
    call: Call
    enabled: bool
    seconds_left: float

    async def ask(self, candidates: CandidateSet) -> list[Candidates]:
        """An answer for each of the filters, and one for a time that the query names, which others could crowd out."""
        began, span = time.monotonic(), span_of(candidates.query.periods)
        dated = [part for each in candidates.filters if span and (part := within(each, span))]
        asking = [self._ask(candidates, each) for each in candidates.filters]
        asking += (self._ask_dated(candidates, each) for each in dated)
        answers = [await asking[0]] if len(asking) == 1 else await asyncio.gather(*asking)
        self.seconds_left = max(LEAST_SECONDS, self.seconds_left - (time.monotonic() - began))
        return answers

    async def score(self, query: str, texts: list[str], keys: Sequence[PassageKey] = ()) -> list[float] | None:
        """Each text's cosine, or None if that takes more than half of the time that is left."""
        try:
            async with asyncio.timeout(seconds := self.seconds_left / 2):
                return (await self.bus.ask(self.call, ScorePassages(query=query, texts=texts, keys=[*keys]))).cosines
        except (CarnetError, TimeoutError):
            self.seconds_left = max(LEAST_SECONDS, self.seconds_left - seconds)
            return None

    async def _ask_dated(self, candidates: CandidateSet, filters: Filters) -> Candidates:
        """Its terms have been counted in the answer for all times."""
        answer = await self._ask(replace(candidates, standing_depth=0), filters)
        return answer.model_copy(update={"documents": 0, "frequencies": ()})

    async def _ask(self, candidates: CandidateSet, filters: Filters) -> Candidates:
        if not self.enabled:
            return _NOTHING
        asked = FindCandidates(
            query=candidates.query.text,
            terms=candidates.query.terms,
            filters=filters,
            limit=candidates.depth,
            seconds=self.seconds_left,
            standing=candidates.standing_depth,
        )
        try:
            async with asyncio.timeout(asked.seconds + REPLY_SECONDS):
                return await self.bus.ask(self.call, asked)
        except (CarnetError, TimeoutError):
            return _DOWN


def of_epoch(answer: Candidates, head: Checkpoint) -> Candidates:
    """After a restore, an index that has not started again points at events that are no more."""
    return _DOWN if any(found and found.epoch != head.epoch for found in (answer.words, answer.vectors)) else answer
