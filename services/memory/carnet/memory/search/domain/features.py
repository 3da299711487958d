"""What ranking needs to know of a passage, worked out once and cached with its text."""

import itertools
import re
import struct
import zlib
from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

from carnet.memory.search.domain import dates
from carnet.memory.search.domain.query import Query
from carnet.memory.search.domain.term_table import packed_terms
from carnet.memory.search.domain.wording import Wording, wording_of
from carnet.retrieval import analyzer
from carnet.retrieval.documents import Document
from carnet.retrieval.standing import StandingKind, strongest_kind
from carnet.retrieval.word_vectors import word_vectors

_BRIEF, _LONG = 300, 800
"""In characters: up to the first a message leans on those around it, and from the second it stands by itself."""
_BARE_QUESTION = 100
_NUMBER = re.compile(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice)\b")
_NAME = re.compile(r'[a-z,] "?[A-Z][a-z]')
_ONLY_ASKS = re.compile(r"(?:[^.!。]|\.\w)*+(?<=[?？])")


class Traits(NamedTuple):
    """Those that no query changes."""

    is_message: float
    version: float
    part: float
    position: float
    time: float
    voice: float
    """The same for one speaker's messages."""
    length: float
    long: float
    by_assistant: float
    asks: float
    only_asks: float
    has_speaker: float
    thread: float
    key_terms: float
    """Like `thread`, a hash."""
    terms: float
    """How many distinct ones."""


_PACKED_TRAITS = struct.Struct(f"{len(Traits._fields)}d")


class PassageFeatures:
    """`analyze` works out what every candidate needs. The rest is worked out when it is first needed."""

    __slots__ = ("__dict__", "document", "terms", "traits", "vector")

    def __init__(self, document: Document) -> None:
        self.document = document
        self.traits = self.terms = self.vector = b""
        """Packed, since joining bytes is the quickest way to a matrix. Empty until `analyze`."""

    @property
    def thread(self) -> Hashable:
        """A session's messages are one thread, and anything else is a thread of its own."""
        key, kind = self.document.key, self.document.kind
        return key.stream if kind == "message" else key if kind == "file" else key[:2]

    def analyze(self) -> None:
        if not self.traits:
            counts = _counted(text := self.document.text)
            self.terms, self.vector = packed_terms(counts), word_vectors().direction(text).tobytes()
            self.traits = _PACKED_TRAITS.pack(*self._traits(counts))

    def analyze_for(self, query: Query) -> None:
        """The slow ones that only some queries need, so that ranking hundreds of passages takes one short step."""
        _ = query.answer_type and self.has_answer(query), query.seeks_advice and self.wish

    def has_answer(self, query: Query) -> bool:
        """Whether it holds the type of thing that the query asks for."""
        if query.answer_type == "time":
            return self._says_when
        return self._has_number if query.answer_type == "number" else self._has_name

    @cached_property
    def counts(self) -> dict[str, float]:
        return _counted(self.document.text)

    @cached_property
    def key_terms(self) -> frozenset[str]:
        return frozenset(self.counts.keys() - analyzer.COMMON)

    @cached_property
    def topic(self) -> frozenset[str]:
        """Its key terms, less numbers."""
        return frozenset(term for term in self.key_terms if not term.isdigit())

    @cached_property
    def wording(self) -> Wording:
        return wording_of(self.document.text)

    @property
    def only_asks(self) -> bool:
        """A long sentence that ends in a question tells something on its way there."""
        text = self.document.passage.text
        return len(text) <= _BARE_QUESTION and text.endswith(("?", "？")) and bool(_ONLY_ASKS.fullmatch(text))

    def _traits(self, counts: dict[str, float]) -> Traits:
        document, text = self.document, self.document.passage.text
        return Traits(
            is_message=document.kind == "message",
            version=document.key.version,
            part=document.key.part,
            position=document.position,
            voice=zlib.crc32(f"{document.role} {document.speaker}".encode(errors="replace")) + 1,
            time=document.at.timestamp(),
            length=sum(counts.values()),
            long=1.0 if document.key.part else min(max(len(text) - _BRIEF, 0) / (_LONG - _BRIEF), 1.0),
            by_assistant=document.role == "assistant",
            asks="?" in text or "？" in text,
            only_asks=self.only_asks,
            has_speaker=bool(document.speaker),
            thread=hash(self.thread),
            key_terms=hash(frozenset(counts).difference(analyzer.COMMON)),
            terms=len(counts),
        )

    @cached_property
    def wish(self) -> StandingKind | None:
        """An assistant's "always use..." is advice, and not something that it was told."""
        document = self.document
        return strongest_kind(document.passage.text) if document.role == "user" or document.kind == "note" else None

    @cached_property
    def _says_when(self) -> bool:
        return dates.says_when(self.document.passage.text)

    @cached_property
    def _has_number(self) -> bool:
        return bool(_NUMBER.search(self.document.passage.text))

    @cached_property
    def _has_name(self) -> bool:
        return bool(_NAME.search(self.document.passage.text))


def _counted(text: str) -> dict[str, float]:
    """The "net" in ".NET" counts half."""
    counts = dict[str, float](Counter(analyzer.terms(text)))
    for term in itertools.filterfalse(str.isalnum, counts):
        for bare in analyzer.terms(term)[1:] if term.strip(analyzer.NAME_SYMBOLS) != term else ():
            if bare in counts:
                counts[bare] = max(counts[bare] - counts[term] / 2, 0.5)
    return counts
