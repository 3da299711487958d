"""Answers questions about a project's effects."""

from collections.abc import Sequence
from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.effect_events import EffectListed
from carnet.contracts.effects import Effect, GetEffect, ListEffects
from carnet.contracts.journal import LAST, Span
from carnet.contracts.model import Page
from carnet.contracts.paging import number_in
from carnet.policy.domain.effect_views import effect_of
from carnet.policy.domain.indexes import OF_PROJECT
from carnet.policy.domain.life import sees
from carnet.policy.listing import Filling
from carnet.policy.lives import Lives
from carnet.runtime.dispatch import handler


@dataclass
class Effects:
    lives: Lives

    @handler
    async def get(self, call: Call, request: GetEffect) -> Effect:
        return effect_of(await self.lives.find(call, request.id), self.lives.now())

    @handler
    async def list(self, call: Call, request: ListEffects) -> Page[Effect]:
        page = Filling(self.lives, call, request.limit, effect_of)
        before = number_in(request.after, LAST)
        while before > 1 and not page.full:
            before, entries = await self._entries_before(call, before)
            await page.add(entries)
        return Page[Effect](items=page.items, next=page.next)

    async def _entries_before(self, call: Call, before: int) -> tuple[int, Sequence[tuple[int, str]]]:
        span = Span(stream=OF_PROJECT + call.in_project, through=before - 1)
        (part,) = await self.lives.journal.read(call, [span], from_end=True)
        entries = [
            (each.version, each.event.id)
            for each in reversed(part.events)
            if isinstance(each.event, EffectListed) and sees(call.actor, call.in_project, each.actor)
        ]
        return part.events[0].version if part.events else 0, entries
