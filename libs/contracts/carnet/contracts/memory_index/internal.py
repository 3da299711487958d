"""What the memory service asks of the indexes. They propose where to look, and hold nothing that is shown."""

from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from carnet.contracts.base import Model
from carnet.contracts.degraded import Degraded
from carnet.contracts.memory.api.code import CodeMatch, Question
from carnet.contracts.memory_index.api import Kind
from carnet.contracts.requests import Request
from carnet.contracts.scope import ScopeFilter
from carnet.contracts.stream_id import StreamId

MOST_SYMBOLS = 2000


class Symbol(CodeMatch):
    content: int
    """The version of the file that it was found in."""


class Symbols(Model):
    items: list[Symbol]
    whole: bool = True
    """False while some files have not been parsed yet."""


class FindSymbols(Request[Symbols]):
    operation = "memory-index.symbols"
    patience = 8.0

    question: Question
    names: tuple[str, ...]
    """For an outline, the path."""
    withheld: frozenset[int] = frozenset()
    """The versions of files to leave out."""


MOST_TERMS = 128


class PassageKey(NamedTuple):
    """A passage of the event that holds a text."""

    stream: StreamId
    version: int
    part: int


class Filters(Model):
    """Applied inside each index, before the best are chosen. `retrieval.documents.matches_filters` is their meaning."""

    projects: tuple[str, ...]
    kinds: tuple[Kind, ...]
    tags: tuple[str, ...] = ()
    """A document must have all of them."""
    scope: ScopeFilter = ScopeFilter(sessions=())
    """From `Viewer.index_filter`. It lists its sessions, since an index cannot look in all of them at once."""
    withheld: frozenset[tuple[str, int]] = frozenset()
    """The streams and versions of files that are not found."""
    since: datetime | None = None
    until: datetime | None = None
    """Both ends are included."""
    live_at: datetime | None = None
    """If set, only documents that are live, and have not expired by then."""


class Matches(Model):
    hits: list[tuple[PassageKey, float]]
    """The best first. For vectors the score is a cosine."""
    epoch: int
    position: int
    """Everything up to here could be found."""


class Candidates(Model):
    words: Matches | None
    vectors: Matches | None
    """None when that index is off or did not answer."""
    documents: int = 0
    """How many documents the word index holds for the filters' projects, person and end user, less the withheld."""
    frequencies: tuple[int, ...] = ()
    """How many of those hold each term."""
    standing: tuple[PassageKey, ...] = ()
    """The end user's standing instructions, and then their preferences, each the newest first."""
    degraded: tuple[Degraded, ...] = ()


class FindCandidates(Request[Candidates]):
    operation = "memory-index.candidates"
    patience = 10.0

    query: str
    terms: tuple[str, ...] = Field(max_length=MOST_TERMS)
    """Any of them matches."""
    filters: Filters
    limit: int
    standing: int = 0
    """How many passages of each kind of standing statement to add, under the filters and whatever their terms."""
    seconds: float = 3.0
    """An index that has not answered by then is left out."""


class PassageScores(Model):
    cosines: list[float]


class ScorePassages(Request[PassageScores]):
    """How near each text is to the query, as the vector index will find once it has them."""

    operation = "memory-index.score"

    query: str
    texts: list[str] = Field(min_length=1)
    keys: list[PassageKey] = Field(default_factory=list)
    """One for each text, or none for texts that no index will hold."""
