"""Asks the memory service what a turn is given, and how the memories that a session was given stand now."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cachetools import LRUCache

from carnet.context.domain.entries import text_of
from carnet.context.domain.given import Gifts, Watch
from carnet.context.domain.offering import Offer, as_journalled, new_turn, offers
from carnet.context.domain.view import View
from carnet.contracts.calls import Call
from carnet.contracts.degraded import Degraded
from carnet.contracts.errors import CarnetError
from carnet.contracts.giving import Checked, ChooseMemories, Chosen
from carnet.contracts.told import Guidance, ReadGuidance
from carnet.runtime.bus import Bus

TASK_CHARACTERS = 200_000
WATCHES = 16_384

Watched = Mapping[str, Watch]


@dataclass
class Recollection:
    """What one call has had from memory, so that losing a race to another writer costs no second search."""

    session: str
    watched: Watched
    checked: Mapping[str, Checked]
    chosen: dict[int, Chosen] = field(default_factory=dict)


class Recalling:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._watched: LRUCache[tuple[str, str, str], Watched] = LRUCache(WATCHES, lambda w: min(1 + len(w), WATCHES))

    async def guidance(self, call: Call, session: str) -> tuple[Guidance, Recollection]:
        """The same round trip checks what the session watched when this replica last saw it."""
        watched = self._watched.get((call.tenant, call.in_project, session), {})
        guidance = await self._read(call, watched)
        return guidance, Recollection(session, watched, guidance.given)

    def note(self, call: Call, session: str, gifts: Gifts) -> None:
        self._watched[call.tenant, call.in_project, session] = gifts.watched

    async def replayed(self, call: Call, view: View, had: Recollection) -> View:
        """The view with what it was given so far."""
        if not view.terms.memory.enabled:
            return view
        await self._check(call, view.session.gifts, had)
        return as_journalled(view, had.checked)

    async def offers(self, call: Call, view: View, had: Recollection) -> Iterable[Offer]:
        if not view.terms.memory.enabled:
            return [Offer(view)]
        head = await asyncio.to_thread(new_turn, view)
        if head and head.index not in had.chosen:
            task = "" if head.erased else text_of(head.message.get("content"))
            had.chosen[head.index] = await self._choose(call, had.session, task, view)
        await self._check(call, view.session.gifts, had)
        return offers(view, had.checked, had.chosen[head.index] if head else None)

    async def _check(self, call: Call, gifts: Gifts, had: Recollection) -> None:
        """If another replica has given or told something since, the answer that came with the guidance is too old."""
        if gifts.watched != had.watched:
            had.watched = gifts.watched
            had.checked = (await self._read(call, gifts.watched)).given if gifts.watched else {}
            self.note(call, had.session, gifts)

    async def _read(self, call: Call, watched: Watched) -> Guidance:
        return await self._bus.ask(
            call.unkeyed(), ReadGuidance(given=tuple(each.reference for each in watched.values()))
        )

    async def _choose(self, call: Call, session: str, task: str, view: View) -> Chosen:
        tuning = view.terms.memory
        if not tuning.give:
            return Chosen()
        if len(task) > TASK_CHARACTERS:
            task = f"{task[: TASK_CHARACTERS // 2]}\n{task[-TASK_CHARACTERS // 2 :]}"
        request = ChooseMemories(session=session, task=task, give=tuning.give, limit=tuning.retrieval_limit)
        try:
            return await self._bus.ask(call, request)
        except CarnetError as error:
            detail = f"This turn was given no memories. {error}"
            return Chosen(degraded=(Degraded(code="memory_unavailable", detail=detail),))
