"""A request that reuses the last one's rows is the one that a replica with no cache would write."""

import copy
import random
from dataclasses import replace

import pytest

from carnet.context.view.domain.row_cache import RowCache
from carnet.context.view.domain.view import View
from carnet.context.view.domain.written_request import write_request
from carnet.messages import CODECS
from tests.support.chats import exchanges, system, user
from tests.support.context_engine import Engine
from tests.support.random_turns import anything, prose


def outcome(view):
    written = write_request(view)
    return written.request, written.record, view.parts, [row.folded for row in view.rows]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("form", CODECS)
def test_reused_rows_give_the_same_request_at_every_message(form, seed):
    rng = random.Random(f"rows {form} {seed}")
    engine = Engine(form, rng.choice([4_000, 40_000, 400_000]))
    engine.append([system(prose(rng)), user("Hello.")])
    for n in range(6):
        messages = anything(rng, form, n)
        # Also in the middle of a tool loop, whose row the next message changes.
        for some in (messages[:1], messages[1:2], messages[2:]):
            engine.append(some)
            uncached = replace(engine.history, rows=RowCache(), tail=copy.deepcopy(engine.history.tail))
            views = (View(each, engine.session, engine.settings, sign=str) for each in (engine.history, uncached))
            assert outcome(next(views)) == outcome(next(views))
        if rng.random() < 0.2:
            engine.pin(rng.randrange(engine.history.start, engine.history.end))
        engine.prepare()


def test_only_the_newest_rows_are_made_again():
    engine = Engine(window=100_000)
    engine.prepare(exchanges(0, 50))
    before = engine.view.rows
    engine.prepare([user("And then?")])
    assert sum(old is new for old, new in zip(before, engine.view.rows, strict=False)) == len(before) - 1


@pytest.mark.parametrize("form", CODECS)
def test_rows_that_one_call_passes_on_give_the_next_the_same_request(form):
    rng, engine = random.Random(f"passed on {form}"), Engine(form, 400_000)
    engine.append([system(prose(rng)), user("Hello.")])
    for message in (each for n in range(8) for each in anything(rng, form, n)):
        stored = engine.history.end
        engine.append([message])
        own = replace(engine.history, rows=engine.history.rows.for_one_call(stored))
        uncached = replace(engine.history, rows=RowCache(), tail=copy.deepcopy(engine.history.tail))
        first, second = (View(each, engine.session, engine.settings, sign=str) for each in (own, uncached))
        reused = len(first._reused[0])
        assert outcome(first) == outcome(second)
    assert reused >= len(first.rows) - 4 > 0
