"""Answers the claim of a permit, and its redemption."""

from dataclasses import dataclass

from carnet.contracts.calls import Call
from carnet.contracts.config.limits import Limits
from carnet.contracts.errors import Conflict, Forbidden
from carnet.contracts.policy.api.effects import (
    ClaimPermit,
    IssuedPermit,
    Redeemed,
    RedeemPermit,
)
from carnet.policy.decisions.decider import Decider
from carnet.policy.effects.repository import EffectRepository
from carnet.policy.permits.domain import permit_rules
from carnet.policy.permits.domain.permit_rules import Permit
from carnet.runtime.processes.large_input import in_thread_if_large
from carnet.runtime.service.dispatch import handler


@dataclass
class PermitHandlers:
    effects: EffectRepository
    decider: Decider
    limits: Limits

    @handler
    async def claim(self, call: Call, request: ClaimPermit) -> IssuedPermit:
        state, permit = await self.effects.find_own(call, request.id), Permit.mint(request.id)
        redactor, asking = await self.effects.redactor(call), None
        if not await self.effects.journal.find_earlier_append(call):
            permit_rules.require_claimable(state, self.effects.now())
            asking = state.asking()
        result = await self.decider.evaluate(call, asking, phase="approved") if asking else None
        changed = await self.effects.change(
            call,
            request.id,
            lambda state: permit_rules.claim(permit, result, state, redactor, self.limits, self.effects.now()),
        )
        if (issued := changed.state.permit) is None:
            raise Conflict(changed.state.reason, code="effect_denied")
        return IssuedPermit(
            id=request.id, permit=None if changed.replayed else permit.text, expires_at=issued.expires_at
        )

    @handler
    async def redeem(self, call: Call, request: RedeemPermit) -> Redeemed:
        permit = Permit.parse(request.permit)
        redactor = await self.effects.redactor(call)
        digest = await in_thread_if_large(request.arguments, lambda: redactor.of_intent(request))
        try:
            changed = await self.effects.change(
                call,
                permit.effect,
                lambda state: [permit_rules.redeem(permit, call, digest, state, self.limits, self.effects.now())],
            )
        except Forbidden:
            self.effects.forget_redactor(call)
            raise
        if changed.replayed or (obligations := changed.state.obligations(request.resource)) is None:
            raise permit_rules.already_used_error()
        return Redeemed(id=permit.effect, obligations=obligations)
