"""Whatever a session has accepted, the next request is valid, fits, and ends with what the user said last."""

import json
import random

import pytest

from carnet.messages import CODECS, read_message
from tests.support.chats import assistant, loop, system, text_in, user
from tests.support.context_engine import Engine
from tests.support.random_turns import anything, image, prose, text

FORMS = ["openai", "anthropic", "responses"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("form", FORMS)
def test_any_parts_of_any_size_leave_a_session_that_goes_on(form, seed):
    rng = random.Random(f"{form} {seed}")
    engine = Engine(form, rng.choice([1_500, 4_000, 12_000]), preserve_recent_messages=rng.choice([0, 8, 1_000]))
    engine.append([system(prose(rng)), user("Hello.")])
    for n in range(10):
        engine.append(anything(rng, form, n))
        if rng.random() < 0.2:
            engine.pin(engine.history.end - 1)
        question = rng.choice([[], [user(f"And question {n}?")]])
        request = engine.prepare(question)
        messages = request[CODECS[form].history_field]
        assert messages[-1:] == question or not question
        for call in (call for message in messages for call in read_message(message).calls):
            assert isinstance(json.loads(call.arguments), dict)
        assert engine.prepare() == request


@pytest.mark.parametrize("form", FORMS)
def test_an_oversized_paste_keeps_its_ends_and_costs_the_rest_nothing(form):
    engine, earlier = Engine(form), [user("Weigh it."), *loop(form, 0, ["kg " * 900]), assistant("Done.")]
    paste = "Why is this slow?\n" + "".join(f"job {n * 7} taken\n" for n in range(9_000)) + "Be brief."
    shown = text_in(engine.prepare([*earlier, user(paste)]))
    assert "Why is this slow?" in shown and "Be brief." in shown
    assert engine.folded == [f"text-{len(earlier)}-0"]


def test_a_replica_holds_no_more_of_a_huge_message_than_its_window():
    engine = Engine()
    engine.append([user("word " * 200_000)])
    (cached,) = engine.history.tail
    assert len(text_in(cached.message)) < 8_000 and not cached.parts[0].resource.text


@pytest.mark.parametrize("form", FORMS)
def test_past_a_providers_limit_the_oldest_images_go_in_one_step(form):
    engine, most = Engine(form, 10_000_000), CODECS[form].limits.images
    engine.prepare([user([text(form, "See."), *[image(form)] * most]), assistant("Seen.")])
    assert engine.folded == []
    engine.prepare([user([text(form, "And this."), image(form)])])
    folded = engine.folded
    assert folded == [f"image-0-{n}" for n in range(most + 1 - most // 2)]
    engine.prepare([assistant("Seen."), user([text(form, "And this."), image(form)])])
    assert engine.folded == folded


def test_images_give_way_to_the_limits_on_bytes():
    engine, limits = Engine("anthropic", 200_000), CODECS["anthropic"].limits
    large, too_large = (image("anthropic", "QUJD" * (limits.image_bytes // 4 + more)) for more in (0, 1))
    request = engine.prepare([user([*[large] * (limits.body_bytes // limits.image_bytes + 1), too_large])])
    blocks = request["messages"][0]["content"]
    assert len(text_in(request)) < limits.body_bytes and blocks[-2] == large and too_large not in blocks
