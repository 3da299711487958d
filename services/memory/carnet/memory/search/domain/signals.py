"""The parts of a score, and their weights. `python -m benchmarks.recall --fit` gives the fitted ones."""

import functools
import math
from collections.abc import Mapping

import numpy as np

from carnet.contracts.memory.api.memories import Memory
from carnet.contracts.stream_id import StreamId
from carnet.memory.search.domain.matches import Column, Matches, name_terms
from carnet.memory.search.domain.query import Query
from carnet.retrieval.passages import PASSAGE_CHARACTERS
from carnet.retrieval.word_vectors import DIMENSIONS, word_vectors

Memories = Mapping[tuple[StreamId, int], Memory]

FITTED = {
    "words": 0.178,
    "words_nearby": 0.351,
    "session": 0.207,
    "question_before": 0.191,
    "reply": 0.195,
    "long_answer": -0.304,
    "speaker": 0.25,
    "new_words": 0.052,
    "echo": -0.07,
    "similarity": 0.118,
    "similarity_nearby": 0.087,
    "instruction": 0.538,
    "preference": 0.444,
    "date": 0.484,
    "answer_type": 0.173,
}
BY_JUDGEMENT = {"meaning": 0.05, "only_asks": -0.15, "self_contained": 0.2, "standing": 0.05}
"""The labelled sets have no memories or files, few bare questions, and no embedder but the default."""
WEIGHTS = FITTED | BY_JUDGEMENT
REACH = 2
"""How many messages on each side of a proposed one are ranked with it."""

_NEARBY = (-4, -3, -2, -1, 1, 2)
_ONE_FURTHER = 0.7
_MANY_WORDS, _ECHOED_WORDS = 15, 4


def signals(query: Query, matches: Matches, memories: Memories) -> Column:
    """A row for each match, and a column for each of `WEIGHTS`."""
    parts = _of_match(matches) | _of_vectors(query, matches) | _of_query(query, matches) | _of_memory(matches, memories)
    absent = np.zeros(len(matches.own))
    return np.array([parts.get(name, absent) for name in WEIGHTS]).T


def _of_match(matches: Matches) -> dict[str, Column]:
    """A long answer touches on everything, so it is no context. It speaks for the message that it answers."""
    own, beside, traits = matches.own, matches.beside, matches.traits
    long_answer = traits["long"] * traits["by_assistant"]
    brief = 1 - np.maximum(traits["long"], beside(traits["long"], -1))
    context = matches.held * (long_answer < 0.5)[:, None]
    nearby = matches.share(functools.reduce(np.maximum, (beside(context, at) for at in _NEARBY), matches.held))
    return {
        "words": matches.words,
        "meaning": matches.meaning,
        "words_nearby": nearby,
        "session": matches.best_in_thread(own),
        "question_before": _question_before(matches, own * traits["asks"] * (1 - long_answer)) * (1 - long_answer),
        "reply": beside(own * long_answer, 1),
        "only_asks": traits["only_asks"],
        "echo": _echo(matches) * brief,
        "new_words": _new_words(matches),
    }


def _question_before(matches: Matches, asking: Column) -> Column:
    """In a chat, people send a question or an answer in several messages."""
    voice = matches.traits["voice"]
    by_another = matches.beside(voice, -2) != voice
    best: Column = np.maximum(matches.beside(asking, -1), matches.beside(asking, -2) * by_another * _ONE_FURTHER)
    return best


def _of_vectors(query: Query, matches: Matches) -> dict[str, Column]:
    """An index gives cosines only for what it proposes, and most answers are a neighbour of that."""
    vectors = np.frombuffer(b"".join([each.vector for each in matches.passages]), np.float32).reshape(-1, DIMENSIONS)
    # Not a matrix product, for which the BLAS library would wake its threads.
    cosines = np.einsum("ij,j->i", vectors, word_vectors().direction(query.text[:PASSAGE_CHARACTERS])).astype(float)
    above_usual = cosines - cosines.mean()
    nearby = functools.reduce(np.add, (matches.beside(above_usual, at) for at in (-2, -1, 1)), above_usual)
    return {"similarity": cosines, "similarity_nearby": nearby}


def _of_query(query: Query, matches: Matches) -> dict[str, Column]:
    passages, traits, parts = matches.passages, matches.traits, dict[str, Column]()
    if not query.asks_what_you_said:
        parts["long_answer"] = traits["long"] * traits["by_assistant"]
    if query.answer_type:
        parts["answer_type"] = np.array([each.has_answer(query) for each in passages], np.float64)
    if query.periods:
        days = [each.document.at.date() for each in passages]
        closeness = {day: max(period.closeness(day) for period in query.periods) for day in set(days)}
        parts["date"] = np.array([closeness[day] for day in days])
    if matches.names:
        parts["speaker"] = _speaker(query, matches)
    elif query.seeks_advice:
        # A wish is put in other words than the request that it bears on, so a faint match counts for much.
        bearing = np.sqrt(np.maximum(matches.own, matches.beside(matches.own * traits["by_assistant"], 1)))
        parts |= {kind: bearing * [each.wish == kind for each in passages] for kind in ("instruction", "preference")}
    return parts


def _speaker(query: Query, matches: Matches) -> Column:
    """The first who is named is mostly the question's subject. A text that names them is as good as their own word."""
    first, spoken = matches.names[0], [each.document.speaker for each in matches.passages]
    named = {
        name: 1.0 if first in name_terms(name) else 0.5 for name in set(spoken) if name_terms(name) & {*query.terms}
    }
    best: Column = np.maximum([named.get(name, 0.0) for name in spoken], matches.held[:, query.terms.index(first)])
    return best


def _echo(matches: Matches) -> Column:
    """A reply that takes up another's words is a reaction to their news, and not the news."""
    shared, voice = matches.shared_with_previous(), matches.traits["voice"]
    before = matches.beside(voice, -1)
    echo: Column = np.minimum(shared / _ECHOED_WORDS, (before > 0) & (before != voice))
    return echo


def _new_words(matches: Matches) -> Column:
    """Words that no earlier candidate has: a thing is told once, and then referred to. A repeat counts as its first."""
    counts, traits = np.full(len(matches.own), _MANY_WORDS), matches.traits
    rows = np.lexsort((traits["position"], traits["version"], traits["time"]))
    rows = rows[traits["is_message"][rows] > 0]
    _, firsts, repeats = np.unique(traits["key_terms"][rows], return_index=True, return_inverse=True)
    counts[rows] = matches.new_terms(rows)[firsts][repeats]
    scaled: Column = np.log1p(np.minimum(counts, _MANY_WORDS))
    return scaled


def _of_memory(matches: Matches, memories: Memories) -> dict[str, Column]:
    """What has no neighbours is its own context, so that it competes fairly with messages."""
    alone, standing = 1 - matches.traits["is_message"], np.zeros(len(matches.own))
    for row in np.flatnonzero(alone).tolist():
        if memory := memories.get(matches.passages[row].document.key[:2]):
            confirmed = min(math.log1p(memory.confirmations) / 2, 1.0)
            standing[row] = 1 + memory.verified + confirmed - 2 * (not memory.source_holds)
    return {"self_contained": alone * matches.own, "standing": standing}
