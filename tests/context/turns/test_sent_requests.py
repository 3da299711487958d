"""A past request is shown as it was sent, from references and deltas."""

import json
import random

import pytest

from carnet.context.request_log.domain.delta import patched_text, text_delta
from carnet.contracts.context.api.prepare import Compact, ReadContext
from carnet.contracts.context.api.sent_requests import GetSentRequest, ListSentRequests
from carnet.contracts.context.api.sessions import EraseMessage, EraseSession
from carnet.contracts.context.events.requests import RequestTextStored
from carnet.contracts.errors import Conflict, NotFound
from carnet.contracts.memory.api import instructions, memories
from carnet.contracts.stream_id import StreamId
from carnet.runtime.eventstore.client import Journal
from tests.support.chats import assistant, exchanges, loop, system, user

LOG = "\n".join(f"line {n}: the till in Ghent is short by {n * 7}" for n in range(1500))
RULES = " ".join(f"Rule {n} is to count shelf {n} twice." for n in range(60))


async def sent(chat):
    listed = (await chat.ask(ListSentRequests, limit=1000)).items
    return [await chat.other_replica.ask(GetSentRequest, number=each.number) for each in listed]


async def stored_texts(chat):
    pages = Journal(chat.buses[0]).scan(chat.call, StreamId.of("requests", "demo", chat.session))
    events = [each.event async for page in pages for each in page]
    return [json.dumps(each.delta) for each in events if isinstance(each, RequestTextStored)]


def changed(request):
    return {each.part: (each.added, each.removed) for each in request.changes}


@pytest.mark.parametrize("form", ["openai", "anthropic", "responses"])
async def test_each_is_as_it_was_sent_whatever_has_changed_since(chat, form):
    chat, prepared = chat.in_form(form), []
    fact = await chat.ask(memories.CreateFact, subject="audit", text="The audit ends on Friday.")
    steps = [[user("When does the audit end?")], loop(form, 1, [LOG, "short"]), [*exchanges(0, 45), user("And now?")]]
    for n, messages in enumerate(steps):
        await chat.ask(instructions.SetRules, text=f"Be brief.\nThis is edition {n}.")
        prepared.append(await chat.prepare(messages, size=4000, instructions=f"You audit shop {n}."))
    await chat.ask(memories.RemoveMemory, id=fact.id)
    first, second, third = found = await sent(chat)
    assert [(each.request, each.exact, each.tokens) for each in found] == [
        (p.request, True, p.tokens) for p in prepared
    ]
    assert [given.text for each in first.messages for given in each.memories] == ["The audit ends on Friday."]
    assert (first.rules, first.context_window, first.next) == ("Be brief.\nThis is edition 0.", 4000, second.number)
    assert "folded" in {each.reason for each in second.left_out}
    assert changed(second)["rules"] == (["This is edition 1."], ["This is edition 0."])
    assert changed(second)["instructions"] == (["You audit shop 1."], ["You audit shop 0."])
    assert (third.left_out[0].reason, third.left_out[0].first) == ("summarized", 0) and "summary" in changed(third)


async def test_erased_text_is_in_no_request_and_nowhere_in_the_record(chat):
    fact = await chat.ask(memories.CreateFact, subject="audit", text="The audit is led from Antwerp.")
    await chat.prepare([user("Who leads the audit?"), *loop("openai", 1, [LOG])], size=4000, instructions=RULES)
    await chat.prepare([*exchanges(0, 45), user("And now?")], size=4000, instructions=RULES)
    assert "Ghent" in str(await stored_texts(chat)) and "Antwerp" in str(await sent(chat))
    await chat.ask(memories.EraseMemory, id=fact.id)
    await chat.ask(EraseMessage, index=2)
    shown = str(found := await sent(chat)) + str(await stored_texts(chat))
    assert "Ghent" not in shown and "Antwerp" not in shown and "Who leads" in shown
    assert [each.exact for each in found] == [False, False]
    assert [each.source for each in found[0].messages if each.erased] == ["memories", "message"]
    await chat.ask(EraseSession)
    assert not await stored_texts(chat)
    await chat.prepare([user("Afresh.")], instructions=RULES)
    (only,) = await sent(chat)
    assert only.exact and only.previous is None
    with pytest.raises(NotFound):
        await chat.ask(GetSentRequest, number=found[0].number)


async def test_a_client_that_trims_and_tells_the_time_stores_only_what_is_new(named, chat):
    history, bodies = [], []
    for n in range(6):
        history.append(user(f"Count shelf {n}."))
        history.append(await named.answer([system(f"{RULES} It is 9:0{n}."), *history[-5:]]))
        bodies.append(named.sent)
    found = await sent(chat)
    assert [each.request["messages"] for each in found] == bodies
    assert [each.answer[0].message for each in found] == history[1::2]
    assert all(each.seconds > 0 and each.cost.sent.dollars > 0 and each.model == "gpt-4o" for each in found)
    assert [(each.reason, each.first, each.last) for each in found[-1].left_out] == [("replaced", 0, 0)]
    assert len("".join(await stored_texts(chat))) < 1.3 * len(RULES)
    await chat.ask(EraseMessage, index=0)
    await named.answer([system(f"{RULES} It is 9:30."), *history[-4:], user("Once more.")])
    assert "Rule 7" not in str(await sent(chat)) + str(await stored_texts(chat))


async def test_a_branch_has_its_own_answers_and_its_parents_earlier_requests(named, chat):
    history = await named.go_on([], "First.", "Second.")
    await named.answer(history[:-1], "Another answer.")
    own, branch = await sent(chat), await sent(chat.named(named.session))
    assert [each.answer[0].message for each in own] == history[1::2]
    assert [each.answer[0].message for each in branch] == [history[1], assistant("Another answer.")]


async def test_a_call_that_failed_is_listed_without_the_answer_to_its_retry(named, chat):
    await named.begin([user("Hello.")])
    await named.answer([user("Hello.")], "Hi.")
    assert [(len(each.answer), each.cost is None) for each in await sent(chat)] == [(0, True), (1, False)]


async def test_the_login_of_a_remote_tool_is_not_stored(chat):
    tool = {"type": "mcp", "server_label": "crm", "authorization": "hunter2", "headers": {"X-Key": "hunter3"}}
    await chat.in_form("responses").prepare([user("Hello.")], tools=[tool])
    assert "crm" in (stored := str(await stored_texts(chat))) and "hunter" not in stored


async def test_budget_and_compaction_can_go_by_the_last_request(chat):
    prepared = await chat.prepare([*exchanges(0, 20), user("Go on.")], size=6000, instructions=RULES)
    status = await chat.ask(ReadContext, like_last_request=True)
    assert (status.context_window, status.tokens, status.parts) == (6000, prepared.tokens, prepared.parts)
    assert (await chat.ask(ReadContext, like_last_request=True, context_window=9000)).context_window == 9000
    preview = await chat.ask(Compact, like_last_request=True, preview=True)
    assert preview.tokens_before == prepared.tokens.prepared
    await chat.ask(EraseMessage, index=1)
    with pytest.raises(Conflict, match="Preview it again"):
        await chat.ask(Compact, like_last_request=True, draft=preview.draft)


def test_a_delta_gives_its_target_back():
    chance = random.Random(1)
    pieces = ['"', "\\n", ". ", "é", "a sentence that is long enough to copy", "x"]
    for _ in range(300):
        base, target = ("".join(chance.choices(pieces, k=chance.randrange(40))) for _ in range(2))
        assert patched_text(base, text_delta(base, target)) == target


async def test_one_that_was_made_with_a_fallback_names_it(chat):
    await chat.prepare([user("Hello.")], model="a-model-that-nobody-knows")
    assert [each.degraded for each in await sent(chat)] == [["window_assumed"]]
