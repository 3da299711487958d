"""Short-lived claims on work. Unlike a lease, a claim is no event, so taking one wakes nobody."""

from carnet.contracts.base import Model
from carnet.contracts.requests import Request


class HeldClaims(Model):
    names: list[str]


class HoldClaims(Request[HeldClaims]):
    """Take those of the names that nobody else holds, in place of all that the holder had."""

    operation = "journal.hold_claims"
    patience = 10.0

    names: list[str]
    holder: str
    seconds: float
