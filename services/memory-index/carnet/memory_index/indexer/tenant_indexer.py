"""One index of one tenant: its generations, and the step that brings them nearer to the journal's head."""

import asyncio
import time
from dataclasses import dataclass, field

from carnet.contracts.events import PayloadsErased
from carnet.memory_index.claims import Claims
from carnet.memory_index.indexer.change_feed import ChangeFeed, JournalState
from carnet.memory_index.indexer.domain.generations import Generations, outdated, sort_generations
from carnet.memory_index.ports import LAYOUT, Change, Generation, Index, NotReady
from carnet.retrieval.documents import Dropped

PURGE_SHARE = 0.1
"""Of the time, the most that is spent on purging."""
PURGE_PAUSE, PURGE_RETRY = 1.0, 5.0
CLAIM_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4)
"""Seconds between looks at a shared index that another replica is writing to. Then other tenants get their turn."""


@dataclass
class TenantIndexer:
    tenant: str
    index: Index
    feed: ChangeFeed
    claims: Claims
    now: JournalState | None = None
    generations: Generations = field(default_factory=Generations)
    purge_at: float | None = 0.0
    """When, on the monotonic clock. None while nothing has been dropped since the last purge."""
    _rested_at: float = 0.0
    _dropped_through: dict[int, int] = field(default_factory=dict)
    """By generation. Each replica applies every drop itself, so that the purge does not depend on another's life."""

    @property
    def lag(self) -> int:
        """In positions, as of the last step."""
        newest = self.generations.newest
        return max(0, self.now.head - (newest.position if newest else 0)) if self.now else 0

    async def step(self) -> bool:
        """Returns whether there is more to do at once."""
        now = await self.feed.now(self.tenant)
        await self._load_generations(now)
        try:
            more = await self._fill(now)
        except Exception:
            await self._erase(now)
            raise
        await self._erase(now)
        return more

    async def answering(self, signature: str) -> Generation | None:
        """A full generation of the former model goes before the one that is being filled in its place."""
        for oldest in self.generations.kept[:1]:
            if oldest.signature != signature and await self.index.still_reads(oldest.signature):
                return oldest
        return self.generations.answering(signature)

    async def reload(self) -> None:
        """Find out what the store holds now, as after another replica's swap."""
        if self.now:
            self.generations = sort_generations(await self.index.generations(self.tenant), self.now.epoch)

    async def _load_generations(self, now: JournalState) -> None:
        self.generations, self.now = sort_generations(await self.index.generations(self.tenant), now.epoch), now
        for generation in self.generations.retired:
            if self.index.shared:
                self.purge_at = self._rested_at  # which finishes a removal that the server cuts short
            await self.index.remove(self.tenant, generation)
            self._dropped_through.pop(generation.number, None)

    async def _fill(self, now: JournalState) -> bool:
        signature, newest = await self.index.signature(self.tenant), self.generations.newest
        replaced = newest and newest.signature != signature and self.index.replaces(newest.signature)
        if not newest or replaced or outdated(newest, now.coverage):
            # From the clock, so that a number is not used again after everything was deleted.
            number = max(time.time_ns() // 1_000_000, newest.number + 1 if newest else 0)
            older = self.generations.answering(signature)
            fresh = Generation(
                number=number,
                signature=signature,
                epoch=now.epoch,
                goal=now.head,
                basis=now.coverage.basis,
                layout=LAYOUT,
                upgrades=older.number if older and older.layout != LAYOUT else None,
            )
            await self.index.create(self.tenant, fresh)
            await self._load_generations(now)
        await (self._advance_shared if self.index.shared else self._advance)(now, signature)
        return bool(self._behind(now, signature) or self.generations.retired)

    def _behind(self, now: JournalState, signature: str) -> list[Generation]:
        return [each for each in self.generations.kept if each.signature == signature and each.position < now.head]

    async def _advance(self, now: JournalState, signature: str) -> None:
        for generation in self._behind(now, signature):
            changes, reached = await self.feed.changes(
                self.tenant, now, generation.position, self.index.batch, tools=self.index.takes_tool_output
            )
            await self._apply(generation, changes, reached)
            if generation.position <= self._dropped(generation) < reached:
                self._dropped_through[generation.number] = reached
            advanced = generation.model_copy(update={"position": reached})
            others = (each for each in self.generations.kept if each.number != generation.number)
            self.generations = sort_generations([*others, advanced], now.epoch)

    async def _advance_shared(self, now: JournalState, signature: str) -> None:
        """One replica writes each batch. The claim only saves work: a replica that has lost it does no harm."""
        for pause in CLAIM_PAUSES:
            if not self._behind(now, signature):
                return None
            async with self.claims.held(self.tenant, [f"index {self.index.kind}"]) as held:
                if held:
                    await self.reload()
                    return await self._advance(now, signature)
            await asyncio.sleep(pause)
            await self.reload()
        raise NotReady("Another replica is writing to the index.")

    async def _erase(self, now: JournalState) -> None:
        """An erasure waits neither for a backlog nor for an embedder. What it blanked can never be indexed later."""
        for generation in self.generations.kept:
            after = self._dropped(generation)
            while after < now.head:
                drops, reached = await self.feed.changes(self.tenant, now, after, 1000, [PayloadsErased.type])
                if drops:
                    await self._apply(generation, drops, generation.position)
                if reached == after:
                    break
                after = self._dropped_through[generation.number] = reached
        await self._purge()

    def _dropped(self, generation: Generation) -> int:
        return self._dropped_through.setdefault(generation.number, generation.position)

    async def _apply(self, generation: Generation, changes: list[Change], position: int) -> None:
        if any(isinstance(change, Dropped) for change in changes):
            self.purge_at = self._rested_at
        await self.index.apply(self.tenant, generation, changes, position)

    async def _purge(self) -> None:
        if self.purge_at is None or (began := time.monotonic()) < self.purge_at:
            return
        try:
            for generation in self.generations.kept:
                await self.index.purge(self.tenant, generation)
        except NotReady:
            self.purge_at = time.monotonic() + PURGE_RETRY
        else:
            self.purge_at, self._rested_at = None, began + max(PURGE_PAUSE, (time.monotonic() - began) / PURGE_SHARE)
