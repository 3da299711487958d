import asyncio

import pytest

from carnet.contracts.errors import Invalid
from tests.support.chats import answering, assistant, calling, system, user
from tests.support.provider_rules import without_thinking
from tests.support.proxied import words

ANSWERS = pytest.mark.parametrize("answer", [None, "Noted."], ids=["own answers", "stock answers"])
FILES = ["cart.py", "menu.py", "tax.py", "mail.py", "till.py", "shop.py"]
SHELVES = [f"Shelf {n} has been counted." for n in range(6)]
ADDITIONS = {
    "a clock": lambda text, n: f"[2031-05-0{n + 1} 09:0{n}] {text}",
    "a bare time": lambda text, n: f"09:0{n} {text}",
    "a file list": lambda text, n: f"Open files: {FILES[n]}\n{text}",
    "a reminder": lambda text, n: f"{text}\n<reminder>{'Be brief. ' * 400}Look at {FILES[n]}.</reminder>",
    "a block": lambda text, n: [{"type": "text", "text": text}, {"type": "text", "text": f"Tabs: {FILES[n]}"}],
}


@ANSWERS
@pytest.mark.parametrize("trim", [lambda h: h[-3:], lambda h: h[-4:], lambda h: h if len(h) < 5 else [h[0], *h[-3:]]])
async def test_a_client_that_trims_keeps_one_session_and_the_model_gets_it_all(client, trim, answer):
    history = []
    for text in SHELVES:
        history.append(user(text))
        history.append(await client.answer([system("Count."), *trim(history)], answer))
        assert client.sent == [system("Count."), *history[:-1]]
    assert await client.stored() == [[f"Count. {words(history)}"]]


@ANSWERS
@pytest.mark.parametrize("where", ["first", "newest", "all"])
@pytest.mark.parametrize("addition", ADDITIONS)
async def test_what_a_client_adds_and_then_changes_or_drops_makes_no_branch(unnamed, addition, where, answer):
    history = []
    for n, text in enumerate(SHELVES[:4]):
        history.append(user(text))
        changed = {"first": [0], "newest": [len(history) - 1], "all": range(0, len(history), 2)}[where]
        sent = [user(ADDITIONS[addition](m["content"], n)) if at in changed else m for at, m in enumerate(history)]
        history.append(await unnamed.answer(sent, answer))
        assert unnamed.sent == sent
    ((only,),) = await unnamed.stored()
    assert all(only.count(text) == 1 for text in SHELVES[:4])


@pytest.mark.parametrize("reminder", [system, user])
async def test_a_reminder_that_is_a_message_of_its_own_is_sent_only_while_the_client_sends_it(client, reminder):
    history = []
    for n, text in enumerate(SHELVES):
        history.append(user(text))
        sent = [*history, reminder(f"Mind {FILES[n]}.")]
        history.append(await client.answer(sent))
        assert client.sent == sent
    assert [len(each) for each in await client.stored()] == [1]


async def test_a_first_message_that_is_new_on_every_call_costs_one_branch(named):
    later = []
    for n, text in enumerate(SHELVES):
        sent = [user(FILES[n]), assistant("Seen."), *later, user(text)]
        later += [user(text), await named.answer(sent)]
        assert named.sent == sent
    assert [len(each) for each in await named.stored()] == [2]


async def test_a_reworded_message_is_counted_as_it_is_sent(unnamed):
    client = unnamed.having(profile="small")
    history = await client.go_on([], "Files:\ncart.py", *SHELVES * 2)
    grown = user("Files:\ncart.py\n" + "lib/menu.py\n" * 3000)
    await client.answer([grown, *history[1:], user("Go on.")])
    assert grown not in client.sent and len(await client.rows()) == 1


async def test_a_reworded_message_is_checked(client):
    history = await client.go_on([], "Hello.\nThere", "q2")
    broken = user([{"type": "text", "text": "Hello."}, {"text": "no type"}])
    with pytest.raises(Invalid, match=r"messages\[0\]"):
        await client.answer([broken, *history[1:], user("q3")])


@pytest.mark.parametrize("form", ["openai", "anthropic"])
async def test_a_client_may_clear_old_tool_results_or_leave_whole_loops_out(client, form):
    client, history = client.having(form=form), [user("Check the tills.")]
    for n in range(3):
        history.append(await client.answer(history, calling(form, [f"c{n}"])))
        history += answering(form, [f"c{n}"], [f"Till {n} agrees."])
        history[2:3] = answering(form, ["c0"], ["[cleared]"]) if n == 2 else history[2:3]
    last = await client.answer(history)
    assert client.sent == [*history[:3], *without_thinking(history[3:])]
    await client.answer([history[0], last, user("Thanks.")])
    assert [len(each) for each in await client.stored()] == [1]


async def test_an_answer_is_known_without_its_spacing_and_reasoning(unnamed):
    await unnamed.answer([user("q1")], "<think>Hm.</think>\n\nIt is  four.\n")
    await unnamed.go_on([user("q1"), assistant("It is four.")], "q2")
    assert len(await unnamed.rows()) == 1


async def test_a_client_that_repeats_itself_still_goes_on(client):
    history = await client.go_on([], "Start.", *["Go on."] * 5, answer="Done.", last=3)
    assert await client.stored() == [[words(history)]]


async def test_what_a_client_wrote_itself_joins_no_strangers(unnamed):
    opening = [system("Help."), assistant("Hi! How can I help?"), user("Two and two?"), assistant("Four.")]
    for _ in range(3):
        await unnamed.go_on(opening, "I want a refund", answer="Noted.")
    assert [len(each) for each in await unnamed.stored()] == [1, 1, 1]


async def test_a_stock_greeting_continues_a_conversation_that_ends_there_and_branches_none(unnamed):
    greeted = [await unnamed.go_on([], "hi", answer="Hello!") for _ in range(20)]
    await asyncio.gather(*(unnamed.having().go_on(each, f"q{n}", answer="Yes.") for n, each in enumerate(greeted)))
    assert sorted(await unnamed.stored()) == sorted([f"hi Hello! q{n} Yes."] for n in range(20))
    await unnamed.go_on(greeted[0], "edited", answer="No.")
    assert (await unnamed.stored())[20:] == [["hi Hello! edited No."]]


async def test_a_trimmed_history_that_fits_two_conversations_gets_neither_ones_past(unnamed):
    for name in ("Ann", "Bo"):
        history = await unnamed.go_on([], f"I am {name}.", "Thanks.", answer="Noted.")
    await unnamed.go_on(history, "Who am I?", last=3)
    assert words(unnamed.sent) == "Thanks. Noted. Who am I?"


async def test_a_history_goes_on_in_its_own_conversation_beside_a_shorter_one_that_ends_alike(unnamed):
    short = await unnamed.go_on([], "I am Ann.", "More.", "Thanks.", answer="Noted.")
    long = await unnamed.go_on([], "I am Bo.", "I sell hats.", "More.", "Thanks.", answer="Noted.")
    ended = [await unnamed.go_on(each, "Who am I?") for each in (long, short)]
    assert sorted(await unnamed.stored()) == sorted([words(each)] for each in ended)


async def test_twins_that_trim_go_on_side_by_side(unnamed):
    for _ in range(2):
        history = await unnamed.go_on([], *SHELVES, answer="Noted.", last=3)
    assert await unnamed.stored() == [[words(history)]] * 2


async def test_one_common_exchange_after_other_answers_is_a_coincidence(unnamed):
    await unnamed.go_on(await unnamed.go_on([], "q1"), "Thanks.", answer="You are welcome.")
    await unnamed.go_on([user("Other"), assistant("words"), user("Thanks."), assistant("You are welcome.")], "q")
    assert [len(each) for each in await unnamed.stored()] == [1, 1]


async def test_a_call_that_got_no_answer_is_stored_once_and_two_that_did_are_strangers(unnamed):
    await unnamed.begin([user("q")])
    await unnamed.answer([user("q")])
    assert await unnamed.stored() == [["q a1"]]
    ends = [await unnamed.begin([user("hi")]) for _ in range(2)]
    for end in reversed(ends):
        await end("Hello!")
    assert (await unnamed.stored())[1:] == [["hi Hello!"]] * 2


async def test_a_history_that_only_grows_is_not_branched_at_a_look_alike_that_the_client_wrote(unnamed):
    history = []
    for answer in ("Ready.", "Lyon.", "Lyon.", "Lyon."):
        for _ in range(4 if history else 0):
            history += [user(f"Van {len(history)} left. Where to? Name the town."), assistant("Lyon.")]
        history.append(user(f"Van {len(history)} left. Where to? Name the town."))
        history.append(await unnamed.answer(history, answer))
    assert await unnamed.stored() == [[words(history)]]


async def test_an_idempotency_key_ties_a_repeat_to_its_conversation(unnamed):
    for answer in ("Same.", "Same.", "Other."):
        await unnamed.answer([user("q")], answer, idempotency_key="k")
    await unnamed.answer([user("q")], "Same.", idempotency_key="another")
    assert await unnamed.stored() == [["q Same.", "q Other."], ["q Same."]]


async def test_a_client_may_name_the_session_that_a_reply_named_and_stop_again(unnamed):
    history = await unnamed.go_on([], "q1", "q2")
    history = await unnamed.go_on(history[:2], "edited")
    history = await unnamed.having(headers={"session": unnamed.session}).go_on(history, "q3")
    await unnamed.go_on(history, "q4")
    assert await unnamed.stored() == [["q1 a1 q2 a2", "q1 a1 edited a3 q3 a4 q4 a5"]]
