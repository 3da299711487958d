"""What the clients and the provider saw during a run, and what was found at its end. Times are monotonic."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

# Each text that is sent has a word of its own, which names its tenant and end user. An answer's ends in `a`.
WORD = re.compile(r"\bw[a-z]+q[a-z0-9]+q\d+a?\b")
TEAM = "team"
"""In place of an end user, for a call that names none."""


class Owner(NamedTuple):
    tenant: str
    user: str

    def word(self, number: int) -> str:
        return f"w{self.tenant}q{self.user}q{number}"

    @classmethod
    def of(cls, word: str) -> "Owner":
        return cls(*word[1:].split("q")[:2])


class Sighting(NamedTuple):
    viewer: Owner
    """Its user is `*` for the export of a whole tenant."""
    place: str
    word: str


class Tokens(NamedTuple):
    input: int
    output: int
    cached_input: int
    reasoning: int


@dataclass
class ProxiedCall:
    """One attempt. It goes by the word of its question."""

    gateway: str
    began: float
    status: int = 0
    """0 if the client got no whole reply."""
    bills: list[Tokens] = field(default_factory=list)
    """One for each time that the provider got it."""


class UsageRecord(NamedTuple):
    tokens: Tokens
    failed: bool
    estimated: bool


class Silence(NamedTuple):
    link: str
    end: str
    seconds: float
    """Until that end closed the connection, or the run stopped waiting."""


@dataclass
class TenantHistory:
    name: str
    acknowledged: dict[str, tuple[str, int]] = field(default_factory=dict)
    """By word, the session or branch and the index that the reply named."""
    forks: dict[str, tuple[str, int]] = field(default_factory=dict)
    """By branch, its parent and how many messages they share."""
    kept: set[str] = field(default_factory=set)
    """Words of proxied calls that succeeded, for users who are never erased."""
    calls: dict[str, ProxiedCall] = field(default_factory=dict)
    budgeted: dict[str, int] = field(default_factory=dict)
    """End users with a budget of one token, and in how many of its periods their calls can fall."""
    redemptions: Counter[str] = field(default_factory=Counter)
    """By effect, how many attempts succeeded."""
    trespasses: int = 0
    """Successful uses of another tenant's permit or effect."""
    done: Counter[str] = field(default_factory=Counter)
    """Of each kind of work."""

    # The rest is read at the end.
    stored: dict[str, list[str]] = field(default_factory=dict)
    """Each session's and branch's words."""
    exported: set[str] = field(default_factory=set)
    recorded: Counter[str] = field(default_factory=Counter)
    """By effect, the redemptions in the journal."""
    usage: list[UsageRecord] = field(default_factory=list)
    open_calls: int = 0
    """Begun in the journal and never ended. They count when their permits lapse, after an hour."""
    reports: dict[str, tuple[int, Tokens]] = field(default_factory=dict)
    """By grouping, the calls and tokens that the usage report's rows add up to."""
    spent: tuple[int, int] = (0, 0)
    """The tokens that the project's budget shows, and those that the report shows for its period."""
    verified: bool = False
    unfound: list[str] = field(default_factory=list)
    """What the indexes lack."""


@dataclass
class History:
    tenants: dict[str, TenantHistory] = field(default_factory=dict)
    sent: set[str] = field(default_factory=set)
    seen: dict[Sighting, float] = field(default_factory=dict)
    """When the last request began in which the word was shown there."""
    erased: dict[str, float] = field(default_factory=dict)
    """By word, when its erasure was acknowledged."""
    statuses: Counter[int] = field(default_factory=Counter)
    """Of all replies; 0 stands for none."""
    served: dict[str, float] = field(default_factory=dict)
    """By worker, when its last request began that did not have to be sent again."""
    unexpected: list[str] = field(default_factory=list)
    """Replies that no fault excuses."""
    faults: Counter[str] = field(default_factory=Counter)
    recoveries: list[float] = field(default_factory=list)
    """From the end of each wave of faults until every replica was ready and every client had been served."""
    gateway_losses: list[tuple[str, float, float]] = field(default_factory=list)
    """A gateway that was ended, and between which times a call must have begun to be lost with it."""
    silences: list[Silence] = field(default_factory=list)
    projections: dict[str, tuple[frozenset[object], frozenset[object]]] = field(default_factory=dict)
    """Each one's rows as the run left them, and after a rebuild."""

    def saw(self, viewer: Owner, place: str, began: float, text: str) -> None:
        for word in set(WORD.findall(text)):
            sighting = Sighting(viewer, place, word)
            self.seen[sighting] = max(began, self.seen.get(sighting, began))

    def counts(self) -> dict[str, int]:
        tenants = self.tenants.values()
        return dict(sorted(sum((each.done for each in tenants), Counter()).items())) | {
            "Calls that the provider got": sum(len(call.bills) for each in tenants for call in each.calls.values()),
            "Calls with exact usage": sum(not (r.estimated or r.failed) for each in tenants for r in each.usage),
            "Calls left open": sum(each.open_calls for each in tenants),
            "Words erased": len(self.erased),
            "Projection rows and lookups compared": sum(len(rebuilt) for _, rebuilt in self.projections.values()),
            "Requests answered 503": self.statuses[503],
            "Requests with no answer": self.statuses[0],
        }
