"""Answers the model proxy: before a call, and after it."""

import asyncio
import contextlib
from dataclasses import dataclass, replace

from carnet.context.domain.additions import Addition
from carnet.context.domain.calibration import calibrated
from carnet.context.domain.lineage import Lineage, chained, lineage_of
from carnet.context.domain.placement import Placed
from carnet.context.domain.relayed import Outrun, Relayed
from carnet.context.domain.tokens import message_tokens
from carnet.context.domain.trails import marking
from carnet.context.one_at_a_time import OneAtATime
from carnet.context.placing import Placing
from carnet.context.preparing import Preparing
from carnet.context.store import Store
from carnet.context.terms import TermsReader
from carnet.context.trails import Trails
from carnet.contracts.calls import Call
from carnet.contracts.context import ForModel, Prepare
from carnet.contracts.context_events import AnswerBrokeOff
from carnet.contracts.errors import CannotFit, Unavailable
from carnet.contracts.events import Event
from carnet.contracts.model import JsonObject
from carnet.contracts.proxy import (
    AnswerStored,
    Conversation,
    CountRelay,
    HistoryReached,
    PrepareRelay,
    Relay,
    StoreAnswer,
    TokenCount,
)
from carnet.contracts.streams import Write
from carnet.runtime.dispatch import handler

HASHED_IN_PLACE = 200
NO_SESSION = ""


@dataclass
class Relaying:
    store: Store
    trails: Trails
    terms: TermsReader
    preparing: Preparing

    def __post_init__(self) -> None:
        self._placing, self._alike = Placing(self.store, self.trails), OneAtATime()

    @handler
    async def prepare(self, call: Call, request: PrepareRelay) -> Relay:
        lineage = await self._lineage(call, request.conversation)
        for fork in (False, True):
            with contextlib.suppress(Outrun):
                placed = await self._place(call, request.conversation, lineage, fork=fork)
                return await self._prepared(call, request, lineage, placed)
        raise Unavailable("Other calls keep extending this conversation. Try again shortly.")

    @handler
    async def count(self, call: Call, request: CountRelay) -> TokenCount:
        sent = request.conversation
        agreed = await self.terms.read(call, ForModel(model=request.profile), NO_SESSION, sent.system, sent.tools)

        def counted() -> int:
            self.store.check(sent.messages, sent.format)
            return sum(message_tokens(message, agreed.terms.count) for message in sent.messages)

        return TokenCount(input_tokens=agreed.terms.frame.tokens + await asyncio.to_thread(counted))

    @handler
    async def answer(self, call: Call, request: StoreAnswer) -> AnswerStored:
        place, message = request.place, request.message
        opened = await self.store.open(call, place.session, written=False)
        notes: list[Event] = [*calibrated(opened.session, request.usage)]
        notes += [AnswerBrokeOff(count=place.count)] if message is None else []
        if opened.session.format is None or opened.session.first >= place.count:  # it was erased meanwhile
            return AnswerStored(session=place.session)
        if notes:
            await self.store.journal.append(call, Write(opened.streams.control, None, notes))
        if message is None:
            return AnswerStored(session=place.session)
        if sent := request.conversation:
            lineage = (await self._lineage(call, sent)).following(await self.trails.secret(call), message)
            return AnswerStored(session=(await self._place(call, sent, lineage)).place.session)
        stored = await self.store.appends.run(call, place.session, lambda: self._follow(call, request, message))
        return AnswerStored(session=place.session if stored else None)

    async def _follow(self, call: Call, request: StoreAnswer, message: JsonObject) -> bool:
        place = request.place
        if (end := await self.store.end_of(call, place.session)).count != place.count or not end.format:
            return False
        self.store.check([message], request.format)
        digest, addition = chained(await self.trails.secret(call), place.digest, message), Addition()
        addition.add(message, history=digest)
        reached = HistoryReached(session=place.session, count=place.count + 1, system=place.system)
        addition.others.append(marking(call.in_project, digest, reached))
        await self.store.write(call, end, request.format, addition)
        return True

    async def _lineage(self, call: Call, sent: Conversation) -> Lineage:
        secret, scope = await self.trails.secret(call), f"session {sent.session}" if sent.session else call.actor.id
        if len(sent.messages) <= HASHED_IN_PLACE:
            return lineage_of(secret, scope, sent)
        return await asyncio.to_thread(lineage_of, secret, scope, sent)

    async def _place(self, call: Call, sent: Conversation, lineage: Lineage, *, fork: bool = False) -> Placed:
        digest = lineage.digests[-1]
        return await self._alike.run(call, digest, lambda: self._placing.place(call, sent, lineage, fork=fork))

    async def _prepared(self, call: Call, request: PrepareRelay, lineage: Lineage, placed: Placed) -> Relay:
        sent, place = request.conversation, placed.place
        asked = Prepare(session=place.session, format=sent.format, model=request.profile)
        agreed = await self.terms.read(call, asked, place.session, sent.system, sent.tools, request.max_output_tokens)
        if not placed.same_system and sent.format == "openai":
            await asyncio.to_thread(self.store.check, lineage.leading, sent.format)
            frame = agreed.terms.frame.opening_with(lineage.leading, agreed.terms.count)
            agreed = replace(agreed, terms=replace(agreed.terms, frame=frame))
        relayed = Relayed(place.count, lineage.body, request.most_tokens)
        try:
            prepared = await self.preparing.prepared(call, asked, agreed, relayed)
        except CannotFit:
            if request.most_tokens:
                raise
            # Or a calibration that is wrong could never be put right, since no request would be sent.
            prepared = await self.preparing.prepared(call, asked, agreed, replace(relayed, calibrated=False))
        return Relay(request=prepared.request, tokens=prepared.tokens, place=place, degraded=prepared.degraded)
