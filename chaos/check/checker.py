"""The promises, as pure rules over a history."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from chaos.check.history import History, Owner, ProxiedCall, TenantHistory, Tokens

SILENCE_SECONDS = 75
WORK = (
    *("Appends", "Branches", "Searches", "Prepares", "Permits redeemed", "Proxied calls", "Streamed calls"),
    *("Messages erased", "Sessions erased", "Notes erased", "Users erased", "Calls refused by a budget"),
)


class Violation(NamedTuple):
    kind: str
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


def violations(history: History) -> Iterator[Violation]:
    yield from (Violation("unexpected", each) for each in history.unexpected)
    yield from _sightings(history)
    for tenant in history.tenants.values():
        rules = _writes(history, tenant), _permits(tenant), _usage(history, tenant), _budgets(tenant), _rest(tenant)
        for rule in rules:
            yield from (Violation(kind, f"{tenant.name}: {detail}") for kind, detail in rule)
    for name, (left, rebuilt) in history.projections.items():
        if left != rebuilt:
            detail = f"{name} has {len(left - rebuilt)} rows or lookups that a rebuild lacks"
            yield Violation("projection", f"{detail}, and lacks {len(rebuilt - left)}")
    for link, end, seconds in history.silences:
        if seconds > SILENCE_SECONDS:
            yield Violation("silence", f"{link}: the {end} kept a silent connection for {seconds:.0f} s or more")


def _sightings(history: History) -> Iterator[Violation]:
    for (viewer, place, word), began in history.seen.items():
        if word not in history.sent or viewer not in (owner := Owner.of(word), owner._replace(user="*")):
            yield Violation("leak", f"{word} was in {place} for {viewer.user} of {viewer.tenant}")
        if began > history.erased.get(word, began):
            yield Violation("erased", f"{word} was in {place} {began - history.erased[word]:.1f} s after its erasure")


def _writes(history: History, tenant: TenantHistory) -> Iterator[tuple[str, str]]:
    for word, (session, index) in tenant.acknowledged.items():
        if tenant.stored.get(session, [])[index : index + 1] != [word]:
            yield "lost", f"{word} was acknowledged as message {index} of {session}"
    # An answer is shown even if it cannot be stored just then, and its gateway stores it later.
    excused = {f"{word}a" for word, call in tenant.calls.items() if _lost_with_an_end(history, call)}
    yield from (("lost", f"{word} of a proxied call") for word in sorted(tenant.kept - tenant.exported - excused))
    own = Counter[str]()
    for session, words in tenant.stored.items():
        parent, fork = tenant.forks.get(session, (session, 0))
        if words[:fork] != tenant.stored.get(parent, [])[:fork]:
            yield "lost", f"{session} does not start with the first {fork} messages of {parent}"
        own.update(words[fork:])
    yield from (("doubled", f"{word} is stored {count} times") for word, count in own.items() if count > 1)


def _permits(tenant: TenantHistory) -> Iterator[tuple[str, str]]:
    """A redemption whose reply was lost is in the journal alone, which is allowed."""
    for effect in sorted({*tenant.redemptions, *tenant.recorded}):
        if max(tenant.redemptions[effect], tenant.recorded[effect]) > 1:
            yield "redeemed-twice", effect
        elif tenant.redemptions[effect] > tenant.recorded[effect]:
            yield "lost", f"the redemption of {effect}"


def _usage(history: History, tenant: TenantHistory) -> Iterator[tuple[str, str]]:
    """No two bills are alike, so each record is matched with its call."""
    billed = Counter(bill for call in tenant.calls.values() for bill in call.bills)
    exact = Counter(each.tokens for each in tenant.usage if not each.estimated and any(each.tokens))
    yield from (("usage", f"{tokens} is counted more often than the provider billed it") for tokens in exact - billed)
    for word, call in tenant.calls.items():
        if not _lost_with_an_end(history, call):
            yield from (("usage", f"{word} is not counted, with {bill}") for bill in call.bills if not exact[bill])
    if (missing := (billed - exact).total() - tenant.open_calls - sum(each.estimated for each in tenant.usage)) > 0:
        yield "usage", f"{missing} calls that the provider got are neither counted, estimated nor open"
    total = len(tenant.usage), sum_of([each.tokens for each in tenant.usage])
    for grouping, shown in tenant.reports.items():
        if shown != total:
            yield "usage", f"the report by {grouping} shows {shown}, and the journal has {total}"
    if tenant.spent[0] != tenant.spent[1]:
        yield "usage", f"the budget shows {tenant.spent[0]} tokens, and the report {tenant.spent[1]}"


def _lost_with_an_end(history: History, call: ProxiedCall) -> bool:
    """Only a call whose client left, or whose gateway was ended before it could report, may lack exact usage."""
    return not call.status or any(
        gateway == call.gateway and since <= call.began <= until for gateway, since, until in history.gateway_losses
    )


def sum_of(tokens: list[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(Tokens(0, 0, 0, 0), *tokens, strict=True)))


def _budgets(tenant: TenantHistory) -> Iterator[tuple[str, str]]:
    """Any number of calls pass a budget by at most one."""
    passed = Counter(Owner.of(word).user for word, call in tenant.calls.items() for _ in call.bills)
    for user, periods in tenant.budgeted.items():
        if passed[user] > periods:
            yield "budget", f"{passed[user]} calls of {user} reached the provider on a budget of one token"


def _rest(tenant: TenantHistory) -> Iterator[tuple[str, str]]:
    yield from (("unindexed", each) for each in tenant.unfound)
    if tenant.trespasses:
        yield "leak", "it used another tenant's permit or effect"
    if not tenant.verified:
        yield "chain", "it does not verify"
    if idle := [work for work in WORK if not tenant.done[work]]:
        yield "idle", f"it did too little to show anything, and has no {', '.join(idle)}"
