import copy
from collections import Counter

import pytest

from chaos.check.checker import WORK, Violation, violations
from chaos.check.history import History, Owner, ProxiedCall, Sighting, Silence, TenantHistory, Tokens, UsageRecord
from chaos.check.plants import EXPECTED, missed

TEAM, ANN, BOB, CAPPED = (Owner("a", user) for user in ("team", "ann", "bob", "capped"))
ONE, TWO, UNANSWERED, BRANCHED = (TEAM.word(n) for n in range(4))
ASKED, ERASED, LOST = (ANN.word(n) for n in range(3))
BILL, CAPPED_BILL, LOST_BILL, ESTIMATE = (Tokens(10 * n, 5, n, 1) for n in range(1, 5))
TOTAL = 3, Tokens(70, 15, 7, 3)
TENANT = TenantHistory(
    "a",
    acknowledged={ONE: ("s", 0), TWO: ("s", 1), BRANCHED: ("branch", 1)},
    forks={"branch": ("s", 1)},
    kept={ASKED},
    calls={
        ASKED: ProxiedCall("gateway-1", 1, 200, [BILL]),
        CAPPED.word(0): ProxiedCall("gateway-1", 2, 200, [CAPPED_BILL]),
        CAPPED.word(1): ProxiedCall("gateway-2", 2, 429),
        LOST: ProxiedCall("gateway-2", 8, 503, [LOST_BILL]),
    },
    budgeted={"capped": 1},
    redemptions=Counter(e1=1),
    done=Counter(WORK),
    stored={"s": [ONE, TWO, UNANSWERED], "branch": [ONE, BRANCHED]},
    exported={ASKED},
    recorded=Counter(e1=1, unanswered=1),
    usage=[UsageRecord(BILL, False, False), UsageRecord(CAPPED_BILL, False, False), UsageRecord(ESTIMATE, True, True)],
    reports={"day": TOTAL},
    spent=(85, 85),
    verified=True,
)
SOUND = History(
    {"a": TENANT},
    sent={ONE, ASKED, ERASED},
    seen={
        Sighting(TEAM, "search", ONE): 1,
        Sighting(ANN, "search", ERASED): 4,
        Sighting(Owner("a", "*"), "", ASKED): 9,
    },
    erased={ERASED: 5},
    gateway_losses=[("gateway-2", 7, 9)],
    silences=[Silence("journal-1 to NATS", "client", 10)],
    projections={"notes": (frozenset([b"row"]), frozenset([b"row"]))},
)
PLANTED = [
    ("lost", {"stored": TENANT.stored | {"s": [ONE]}}),
    ("lost", {"stored": TENANT.stored | {"s": [TWO, ONE]}}),
    ("lost", {"stored": TENANT.stored | {"branch": [UNANSWERED, BRANCHED]}}),
    ("lost", {"exported": set()}),
    ("lost", {"recorded": Counter()}),
    ("doubled", {"stored": TENANT.stored | {"s": [ONE, TWO, TWO]}}),
    ("doubled", {"stored": TENANT.stored | {"second branch": [BRANCHED]}}),
    ("redeemed-twice", {"redemptions": Counter(e1=2)}),
    ("redeemed-twice", {"recorded": Counter(e1=2)}),
    ("leak", {"trespasses": 1}),
    ("leak", {"seen": {Sighting(BOB, "prepare", ASKED): 1}}),
    ("leak", {"seen": {Sighting(TEAM, "search", ASKED): 1}}),
    ("leak", {"seen": {Sighting(ANN, "search", ONE): 1}}),
    ("leak", {"seen": {Sighting(Owner("b", "ann"), "the provider's request", ASKED): 1}}),
    ("leak", {"seen": {Sighting(Owner("b", "*"), "export", ASKED): 1}}),
    ("leak", {"seen": {Sighting(ANN, "search", ANN.word(99)): 1}}),
    ("erased", {"seen": {Sighting(ANN, "search", ERASED): 6}}),
    ("usage", {"usage": [*TENANT.usage, TENANT.usage[0]], "reports": {}}),
    ("usage", {"usage": TENANT.usage[1:], "reports": {}, "open_calls": 1}),
    ("usage", {"usage": TENANT.usage[:2], "reports": {}}),
    ("usage", {"gateway_losses": [("gateway-1", 7, 9), ("gateway-2", 9, 12)]}),
    ("usage", {"reports": {"user": (2, TOTAL[1])}}),
    ("usage", {"spent": (84, 85)}),
    ("budget", {"calls": TENANT.calls | {CAPPED.word(1): ProxiedCall("gateway-2", 2, 0, [ESTIMATE])}, "open_calls": 1}),
    ("projection", {"projections": {"notes": (frozenset(), frozenset([b"row"]))}}),
    ("projection", {"projections": {"notes": (frozenset([b"stale"]), frozenset([b"row"]))}}),
    ("silence", {"silences": [Silence("journal-1 to NATS", "server", 360)]}),
    ("unexpected", {"unexpected": ["POST /search got 500"]}),
    ("chain", {"verified": False}),
    ("unindexed", {"unfound": [ONE]}),
    ("idle", {"done": Counter(WORK[1:])}),
]


@pytest.mark.parametrize(("kind", "change"), PLANTED)
def test_the_checker_names_each_planted_fault(kind, change):
    history = copy.deepcopy(SOUND)
    assert not list(violations(history))
    for name, value in change.items():
        setattr(history if hasattr(history, name) else history.tenants["a"], name, value)
    assert {each.kind for each in violations(history)} == {kind}


def test_a_word_counts_as_seen_when_its_latest_request_began():
    history = History()
    for began in (3, 7, 5):
        history.saw(BOB, "search", began, f'{{"text": "We shipped {ASKED}, with the receipt {ASKED}a."}}')
    assert history.seen == {Sighting(BOB, "search", ASKED): 7, Sighting(BOB, "search", f"{ASKED}a"): 7}


def test_a_run_can_plant_each_kind_and_names_those_that_were_not_reported():
    assert {*EXPECTED} == {kind for kind, _ in PLANTED} - {"idle"}
    assert missed(["chain", "budget"], [Violation("chain", "a: it does not verify")]) == ["budget on a budget"]
