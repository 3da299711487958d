"""Seeded, unruly sessions: whatever an agent sends, the four invariants hold after every call."""

import asyncio
import json
import random

import pytest

from carnet.context.budget.domain.token_counts import estimate
from carnet.contracts.context.api.prepare import ListSnapshots
from carnet.contracts.context.api.sessions import PinMessage
from carnet.contracts.memory.api.instructions import SetRules
from carnet.messages import message_tokens
from carnet.messages.tokens import tools_tokens
from tests.support.chats import answering, assistant, calling, exchanges, system, text_in, user

INSTRUCTIONS, RULES = "You look after the warehouse.", "Weights are in kilograms."
TOOLS = [{"name": "lookup", "description": "Finds a record.", "parameters": {"type": "object"}}]
WORDS = ["crate", "pallet", "dock", "north", "sealed", "counted", "倉庫", "naïve", "🦩", "SKU-2291", "late", "the"]


def prose(rng, most):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, most))) + f" #{rng.getrandbits(32):x}"


def result(rng):
    size = rng.choices([10, 150, 1_500, 15_000], [10, 8, 2, 0.5])[0]
    if rng.random() < 0.5:
        return prose(rng, size)
    return json.dumps([{"id": f"R{rng.getrandbits(20)}", "at": prose(rng, 3)} for _ in range(size // 8)])


def unruly(rng, form, steps):
    """Calls reuse ids, lose results and get them late or twice; users interrupt; some messages are empty."""
    for _ in range(steps):
        kind = rng.choices(["user", "assistant", "loop", "stray", "system", "empty"], [5, 4, 9, 1, 1, 0.5])[0]
        if kind == "loop":
            ids = [f"call_{rng.randrange(6)}" for _ in range(rng.choice([1, 1, 2, 5]))]
            yield calling(form, ids, prose(rng, 6))
            answered = rng.sample(ids, len(ids) - (rng.random() < 0.15))
            half = rng.choice([0, 0, len(answered) // 2])
            for some in (answered[:half], answered[half:]):
                yield from answering(form, some, [result(rng) for _ in some])
        elif kind == "stray":
            yield from answering(form, [f"call_{rng.randrange(6)}"], [result(rng)])
        elif kind == "empty":
            yield assistant(rng.choice(["", []]))
        else:
            yield {"user": user, "assistant": assistant, "system": system}[kind](prose(rng, 60))


def measured(request):
    head = [system(request["system"])] if "system" in request else []
    messages = sum(message_tokens(message, estimate) for message in [*head, *request["messages"]])
    return messages + tools_tokens(request["tools"], estimate)


def said(message):
    """Text that only this message has, unless it may be folded."""
    content = message.get("content")
    if message.get("tool_calls"):
        return message["tool_calls"][0]["function"]["arguments"]
    if message["role"] == "assistant" and isinstance(content, list) and content:
        return content[-1]["input"]["note"]
    return content if message["role"] != "tool" and isinstance(content, str) else ""


def is_loop(message):
    return message["role"] == "assistant" and "lookup" in json.dumps(message)


@pytest.mark.parametrize("seed", range(3))
async def test_every_request_fits_is_accepted_keeps_what_it_must_and_extends_the_last(either, seed):
    rng = random.Random(f"{either.form} {seed}")
    size, recent, loops = rng.choice([3_000, 5_000, 9_000]), rng.choice([0, 2, 8]), rng.choice([0, 1, 3])
    context = {"preserveRecentMessages": recent, "protectedRecentLoops": loops}
    options = {"size": size, "instructions": INSTRUCTIONS, "tools": TOOLS, "context": context}
    await either.ask(SetRules, text=RULES)
    coming, history, pinned, before, compactions = list(unruly(rng, either.form, 50)), [], [], None, set()
    coming.insert(0, rng.choice([user, assistant])("Hello."))
    while batch := coming[len(history) : len(history) + rng.randint(1, 5)]:
        history += batch
        first, second = rng.sample([either, either.other_replica], 2)
        now = await first.prepare(batch, **options)
        assert measured(now.request) <= now.tokens.prepared
        again = await second.prepare(**options)
        assert (again.request, again.tokens, again.snapshot) == (now.request, now.tokens, now.snapshot)

        shown = text_in(now.request)
        opener = [m for m in history if m["role"] == "user" and isinstance(m["content"], str)][-1:]
        protected = [*history[::-1][:recent], *[m for m in history[::-1] if is_loop(m)][:loops]]
        assert now.request["tools"] == TOOLS and INSTRUCTIONS in shown and RULES in shown
        assert all(message in now.request["messages"] for message in opener)
        assert all(said(message) in shown for message in [*protected, *pinned])

        if before and before.snapshot == now.snapshot and not extends(now, before):
            assert now.folded and now.tokens.raw > now.tokens.budget, "only a further fold may change the prefix"
        before = now
        compactions.add(now.snapshot and now.snapshot.id)
        if rng.random() < 0.08 and len(said(history[index := rng.randrange(len(history))])) > 0:
            await first.ask(PinMessage, index=index)
            pinned, before = [*pinned, history[index]], None
    assert len(compactions) > 1
    assert await either.history() == history


def extends(now, before):
    prefix = before.request["messages"]
    return json.dumps({**now.request, "messages": now.request["messages"][: len(prefix)]}) == json.dumps(before.request)


async def test_concurrent_calls_on_two_replicas_make_one_snapshot(chat):
    await chat.append(exchanges(0, 120))
    replies = await asyncio.gather(*(each.prepare() for each in [chat, chat.other_replica] * 4))
    assert all(reply == replies[0] for reply in replies)
    assert len((await chat.ask(ListSnapshots)).items) == 1


async def test_a_call_reads_the_window_and_not_the_session(chat, replicas):
    await chat.append(exchanges(0, 600))
    first = await chat.prepare()
    answers, read = replicas[0].hub.answers, []
    journal = answers["journal"]

    async def counting(call, request):
        reply = await journal(call, request)
        if call.actor.role != "system":  # subscriptions read the same messages meanwhile
            read.extend(event for part in getattr(reply, "slices", ()) for event in part.events)
        return reply

    answers["journal"] = counting
    try:
        assert (await chat.other_replica.prepare()).request == first.request
        cold = len(read)
        await chat.other_replica.prepare()
    finally:
        answers["journal"] = journal
    assert len(first.request["messages"]) <= cold < len(first.request["messages"]) + 10
    assert read[cold:] == []
