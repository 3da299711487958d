"""How well each passage matches a query by itself, and which matches stand beside which."""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from carnet.contracts.memory_index.internal import PassageKey
from carnet.memory.search.domain.features import PassageFeatures, Traits
from carnet.memory.search.domain.query import Query
from carnet.memory.search.domain.term_table import Rows, TermTable
from carnet.retrieval import analyzer

Column = NDArray[np.float64]

LEAST_COSINE = 0.2
"""Below this, two texts have nothing to do with each other."""

_K1, _B = 0.8, 0.5
_MEANING_SHARE = 0.4
_THREAD = 1 << 32
"""More than any version, so that a thread's number and a version make one address."""


@dataclass(frozen=True, slots=True)
class IndexStatistics:
    """What the indexes said."""

    cosines: Mapping[PassageKey, float]
    documents: int
    frequencies: Mapping[str, int]

    def rarity(self, term: str) -> float:
        holding = min(self.frequencies.get(term, 0), self.documents)
        return math.log(1 + (self.documents - holding + 0.5) / (holding + 0.5))


class Matches:
    """Columns with a row for each message or memory, by its best passage, and for each passage of a file."""

    def __init__(self, query: Query, passages: Sequence[PassageFeatures], statistics: IndexStatistics) -> None:
        for each in passages:
            if not each.traits:
                each.analyze()
        traits = np.frombuffer(b"".join([each.traits for each in passages])).reshape(-1, len(Traits._fields))
        every = dict(zip(Traits._fields, traits.T, strict=True))
        self._terms = TermTable([each.terms for each in passages], every["terms"].astype(np.intp))
        threads, speakers = _threads(passages, every)
        weights = _term_weights(query, statistics, speakers, threads)
        counts = self._terms.counts(query.terms) * (weights > 0)
        damping = _K1 * (1 - _B + _B * every["length"] / (every["length"].mean() or 1.0))
        words = (weights * counts / (counts + damping[:, None])).sum(axis=1)
        words /= words.max() or 1.0
        cosines = np.array([statistics.cosines.get(each.document.key, 0.0) for each in passages])
        meaning = _scaled(cosines, min(statistics.cosines.values(), default=1.0))
        own = (1 - _MEANING_SHARE) * words + _MEANING_SHARE * meaning

        addresses = threads * _THREAD + every["version"].astype(np.int64)
        order = np.lexsort((every["part"], -own, addresses))
        self._addresses, firsts = np.unique(addresses[order], return_index=True)
        rows = self._rows = order[firsts]
        self.passages: list[PassageFeatures] = [passages[row] for row in rows.tolist()]
        self.traits = dict(zip(Traits._fields, traits[rows].T, strict=True))
        self.threads, self.cosines = threads[rows], cosines[rows]
        self.words, self.meaning, self.own = words[rows], meaning[rows], own[rows]
        self.by_meaning = self.cosines >= LEAST_COSINE
        self.is_match = np.maximum(self.words > 0, self.by_meaning).astype(np.float64)
        self.held = np.sign(counts[rows])
        """For each of the query's terms, 1 if the row holds it."""
        names = frozenset[str]().union(*map(name_terms, set[str]().union(*speakers.values())))
        self.names = [term for term in query.terms if term in names]
        """The query's terms that name a speaker."""
        self._shares = (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9))[rows]
        self._beside: dict[int, tuple[NDArray[np.intp], NDArray[np.bool_]]] = {}

    def share(self, held: Column) -> Column:
        """Of the query, with rare terms counting for more."""
        shares: Column = (held * self._shares).sum(axis=1)
        return shares

    def beside(self, column: Column, offset: int) -> Column:
        """For each row, the value of the message so many places on, or 0 if that is no candidate."""
        if offset not in self._beside:
            rows = self._addresses.searchsorted(wanted := self._addresses + offset)
            self._beside[offset] = rows, self._addresses.take(rows, mode="clip") == wanted
        rows, present = self._beside[offset]
        values: Column = column.take(rows, axis=0, mode="clip") * (present if column.ndim == 1 else present[:, None])
        return values

    def shared_with_previous(self) -> Rows:
        """How many of each row's key terms the row before it has."""
        return self._terms.shared_with_previous(self._rows)

    def new_terms(self, rows: Rows) -> Rows:
        """For each of these rows, how many of its key terms none before it has."""
        return self._terms.new(self._rows[rows])

    def best_in_thread(self, column: Column) -> Column:
        best = np.zeros(self.threads[-1] + 1)
        np.maximum.at(best, self.threads, column)
        return best[self.threads]


@functools.lru_cache(1024)
def name_terms(speaker: str) -> frozenset[str]:
    return frozenset(analyzer.key_terms(speaker))


def _threads(passages: Sequence[PassageFeatures], traits: Mapping[str, Column]) -> tuple[Rows, dict[int, set[str]]]:
    """Each passage's thread, and who speaks in each thread that has names."""
    threads, speakers = np.unique(traits["thread"], return_inverse=True)[1], defaultdict[int, set[str]](set)
    named = traits["has_speaker"].nonzero()[0]
    for row, thread in zip(named.tolist(), threads[named].tolist(), strict=True):
        speakers[thread].add(passages[row].document.speaker)
    return threads, speakers


def _term_weights(query: Query, statistics: IndexStatistics, speakers: Mapping[int, set[str]], threads: Rows) -> Column:
    """By passage. Where the person that a query names is speaking, their name is mostly the other's greeting."""
    weights = np.empty((threads.max() + 1, len(query.terms)))
    weights[:] = [statistics.rarity(term) * weight for term, weight in zip(query.terms, query.weights, strict=True)]
    for thread, names in speakers.items():
        if not all(named := [any(term in name_terms(name) for name in names) for term in query.terms]):
            weights[thread, named] = 0.0
    return weights[threads]


def _scaled(cosines: Column, last: float) -> Column:
    """To the nearest of this search. What the index did not return is at most as near as the last that it did."""
    if (nearest := float(cosines.max())) < LEAST_COSINE:
        return np.zeros(len(cosines))
    floor = max(0.0, min(nearest - 0.1, last))
    return np.where(cosines > 0, np.maximum(cosines - floor, 0.001) / (nearest - floor), 0.0)
