"""The terms of some hundreds of passages as one array of numbers, so that ranking them has no loop in Python.

A term is 48 bits of its hash in this process, one bit that marks a key term, and its count in quarters.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from carnet.retrieval.analyzer import COMMON

Rows = NDArray[np.intp]

_LOW_BITS = 16
_HASH, _KEY, _COUNT = -1 << _LOW_BITS, 1 << 15, (1 << 15) - 1


def packed_terms(counts: Mapping[str, float]) -> bytes:
    codes = [hash(term) & _HASH | _KEY * (term not in COMMON) | min(int(4 * n), _COUNT) for term, n in counts.items()]
    return array("q", codes).tobytes()


class TermTable:
    def __init__(self, packed: Iterable[bytes], sizes: Rows) -> None:
        """With the number of each passage's distinct terms."""
        self._codes, self._size = np.frombuffer(b"".join(packed), np.int64), len(sizes)
        self._passages = np.arange(len(sizes)).repeat(sizes)

    def counts(self, terms: Sequence[str]) -> NDArray[np.float64]:
        """A row for each passage, and a column for each of these terms."""
        counts = np.zeros((self._size, len(terms)))
        if terms:
            asked, hashes = np.array([hash(term) & _HASH for term in terms]), self._codes & _HASH
            order = asked.argsort()
            columns = order.take(asked[order].searchsorted(hashes), mode="clip")
            held = (asked[columns] == hashes).nonzero()
            counts[self._passages[held], columns[held]] = (self._codes[held] & _COUNT) / 4
        return counts

    def shared_with_previous(self, passages: Rows) -> Rows:
        """For each of these passages, how many of its key terms the one before it has."""
        terms, places = self._by_term(passages)
        shared = (terms[1:] == terms[:-1]) & (places[1:] == places[:-1] + 1)
        return np.bincount(places[1:][shared], minlength=len(passages))

    def new(self, passages: Rows) -> Rows:
        """For each of these passages, how many of its key terms none before it has."""
        terms, places = self._by_term(passages)
        first = np.ones(len(terms), np.bool_)
        first[1:] = terms[1:] != terms[:-1]
        return np.bincount(places[first], minlength=len(passages))

    def _by_term(self, passages: Rows) -> tuple[Rows, Rows]:
        """Their key terms in order, each with its passage's place among them. One sort of plain numbers does both."""
        bits, place_of = max(_LOW_BITS, len(passages).bit_length()), np.full(self._size, -1)
        place_of[passages] = np.arange(len(passages))
        places = place_of[self._passages]
        both = (self._codes >> bits << bits | places)[(places >= 0) & (self._codes & _KEY > 0)]
        both.sort()
        return both >> bits, both & (1 << bits) - 1
