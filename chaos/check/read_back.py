"""After the last fault: what a tenant's owner can read, for the checker to hold against the history."""

import json
import random
from typing import Any

from carnet.contracts.calls import Call
from carnet.contracts.memory_index.internal import Filters, FindCandidates
from carnet.contracts.scope import ScopeFilter
from carnet.retrieval import analyzer
from carnet.runtime.bus.nats import connect
from chaos.check.checker import sum_of
from chaos.check.history import WORD, Owner, TenantHistory, Tokens, UsageRecord
from chaos.load.balancer import Caller, P
from chaos.load.tenant import SESSIONS
from chaos.system.fleet import Fleet

SAMPLE = 25
GROUPINGS = ("day", "key", "project", "model", "user")


async def read_back(caller: Caller, fleet: Fleet, chance: random.Random) -> None:
    history = caller.history.tenants[caller.owner.tenant]
    for session in (*SESSIONS, *history.forks):
        messages = caller.every(f"{P}/sessions/{session}/messages")
        history.stored[session] = [each["message"]["content"].split()[-1] async for each in messages]
    while True:  # a call may still be reported while this reads
        before = await _reports(caller)
        events, history.spent = await _export(caller), await _spent(caller)
        if before == await _reports(caller):
            break
    history.reports = before
    _read_events(history, events)
    await _read_indexes(caller, history, chance)
    await _read_word_index(caller, fleet, history)
    history.verified = (await caller.insist("POST", "/v1/audit/verify")).json["ok"]


async def _read_indexes(caller: Caller, history: TenantHistory, chance: random.Random) -> None:
    for _ in range(8):  # enough to meet both replicas, each of which has indexes of its own
        indexes = (await caller.insist("POST", "/v1/index/sync")).json["items"]
        history.unfound += [f"an index says {each}" for each in indexes if each["lag"] or not each["ready"]]
    for word in _sample(chance, [*history.acknowledged]) + _sample(chance, [*history.kept & history.exported]):
        found = (await caller.for_user(Owner.of(word).user).insist("POST", f"{P}/search", {"query": word})).json
        if found["degraded"] or not any(word in hit["text"] and "words" in hit["matched"] for hit in found["items"]):
            history.unfound.append(f"{word} {found['degraded']}")
    erased = [word for word in caller.history.erased if Owner.of(word).tenant == history.name]
    for word in _sample(chance, erased):
        await caller.for_user(Owner.of(word).user).insist("POST", f"{P}/search", {"query": word})


async def _read_word_index(caller: Caller, fleet: Fleet, history: TenantHistory) -> None:
    """Asked in the memory service's name, since a search also finds a text by its vector or by its neighbours."""
    call = Call.by_service("memory", (await caller.insist("GET", "/v1/me")).json["tenant"])
    filters = Filters(projects=("shop",), kinds=("message",), scope=ScopeFilter(sessions=tuple(SESSIONS)))
    async with connect("memory", fleet.nats.url("memory")) as bus:
        for word in history.acknowledged:
            asked = FindCandidates(query=word, terms=tuple(analyzer.terms(word)[:1]), filters=filters, limit=1)
            if not ((found := await bus.ask(call, asked)).words and found.words.hits):
                history.unfound.append(f"{word} is not in the word index")


def _sample(chance: random.Random, words: list[str]) -> list[str]:
    return chance.sample(sorted(words), min(SAMPLE, len(words)))


async def _export(caller: Caller) -> list[dict[str, Any]]:
    """All that the journal holds, decrypted. Every word in it counts as seen."""
    events, page = [], {"through": 0, "head": 1}
    while page["through"] < page["head"]:
        page = (await caller.for_user("*").insist("GET", f"/v1/export?after={page['through']}")).json
        events += page["items"]
    return events


def _read_events(history: TenantHistory, events: list[dict[str, Any]]) -> None:
    begun, ended = set(), set()
    for event in events:
        kind, payload = event["type"].rpartition(".")[0], event["payload"] or ""
        if kind == "message.appended":
            history.exported.update(WORD.findall(payload))
        elif kind == "permit.redeemed":
            history.recorded[event["stream"].removeprefix("effect/")] += 1
        elif kind == "usage.expected":
            begun.add(event["stream"].removeprefix("effect/"))
        elif kind == "budget.settled":  # the project's budget covers every call
            ended.add(json.loads(payload)["effect"])
        elif kind == "usage.recorded":
            usage = json.loads(payload)
            tokens = Tokens(*(usage["tokens"].get(name, 0) for name in Tokens._fields))
            history.usage.append(UsageRecord(tokens, usage["failed"], usage["tokens"].get("estimated", False)))
    history.open_calls = len(begun - ended)


async def _reports(caller: Caller) -> dict[str, tuple[int, Tokens]]:
    reports = {}
    for grouping in GROUPINGS:
        path = f"/v1/usage?group_by={grouping}&since=2020-01-01&limit=1000000"
        rows = (await caller.insist("GET", path)).json["items"]
        tokens = [Tokens(*(row[f"{name}_tokens"] for name in Tokens._fields)) for row in rows]
        reports[grouping] = sum(row["calls"] for row in rows), sum_of(tokens)
    return reports


async def _spent(caller: Caller) -> tuple[int, int]:
    (budget,) = (await caller.insist("GET", "/v1/budgets?kind=project")).json["items"]
    total = (await caller.insist("GET", "/v1/usage?period=month")).json["total"]
    return budget["spent_tokens"], total["input_tokens"] + total["output_tokens"]
