"""A message or a file as a search needs it. It may have thousands of passages, of which a search ranks a few."""

import asyncio
import sys
from collections.abc import AsyncIterator, Sequence
from functools import partial

from carnet.contracts.event_records import RecordedEvent
from carnet.memory.search.domain.features import PassageFeatures
from carnet.retrieval import analyzer
from carnet.retrieval.documents import Document, text_of, tool_output_of
from carnet.retrieval.file_sections import file_passages
from carnet.retrieval.passages import Passage, masked_spans, passages
from carnet.retrieval.tool_output import Excerpt, masked_passages
from carnet.runtime.processes.large_input import INLINE_CHARACTERS, in_slices, off_loop

Cut = list[Passage]

ENTRY_BYTES = 1200
_BYTES_A_CHARACTER = 10  # with its counted terms
_VECTOR_BYTES = 1100


class CachedText:
    """Nothing is masked, cut or analyzed until it is asked for."""

    def __init__(self, document: Document, text: str, *, mask: bool = True) -> None:
        self.document, self._unmasked, self.length = document, text, len(text)
        self.is_blank, self.is_long = not text or text.isspace(), len(text) > INLINE_CHARACTERS
        self.size = ENTRY_BYTES + (2 * sys.getsizeof(text) if self.is_long else _BYTES_A_CHARACTER * len(text))
        self.size += _VECTOR_BYTES
        self._cut: Cut | None = None if mask else [*passages(text)]
        self._task: asyncio.Task[Cut] | None = None
        self.features: dict[int, PassageFeatures] = {}
        """What `passage` has kept."""
        self._terms: dict[int, str] = {}
        self.output: CachedText | None = None
        """The tools' results that the same message holds."""

    async def passage(self, part: int) -> PassageFeatures | None:
        place = part - self.document.key.part
        if (features := self.features.get(part)) is None and 0 <= place < len(cut := await self._passages()):
            features = PassageFeatures(self.document.part(part, cut[place]))
            if not self.is_long:
                self.features[part] = features
        return features

    async def documents(self) -> AsyncIterator[Document]:
        for document in self.document.parts(await self._passages()):
            yield document

    async def terms_held(self, wanted: Sequence[str]) -> AsyncIterator[tuple[int, list[str]]]:
        """Each passage's number, and those of the terms that it holds."""
        spaced = {f" {term} ": term for term in wanted}
        async for part, passage in in_slices(enumerate(await self._passages(), self.document.key.part)):
            if (terms := self._terms.get(part)) is None:
                distinct = set(analyzer.terms(self.document.part(part, passage).text))
                terms = self._terms[part] = f" {' '.join(distinct)} "  # a tenth of a set's size
            yield part, [term for needle, term in spaced.items() if needle in terms]

    async def _passages(self) -> Cut:
        if self._cut is None:
            cut = await asyncio.shield(self._cut_task()) if self.is_long else await self._masked()
            self._cut, self._unmasked = cut, ""
        return self._cut

    def _cut_task(self) -> asyncio.Task[Cut]:
        """Searches share it, and it outlives one that gives up, or each would begin again."""
        task = self._task
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            task = self._task = asyncio.create_task(self._masked())
        return task

    async def _masked(self) -> Cut:
        if self.document.has_sections:
            return await off_loop(partial(file_passages, self.document.title), self._unmasked)
        safe, spans = await off_loop(masked_spans, text := self._unmasked)
        found = passages(safe or text, spans)
        return [each async for each in in_slices(found)] if self.is_long else [*found]


class CachedToolOutput(CachedText):
    def __init__(self, document: Document, excerpts: list[Excerpt]) -> None:
        super().__init__(document, "")
        self._excerpts, self.is_blank, self.is_long = excerpts, False, True
        self.size += 2 * sum(sys.getsizeof(piece) for each in excerpts for piece in each)

    async def _masked(self) -> Cut:
        return [each async for each in in_slices(masked_passages(self._excerpts))]


def cached_text(tenant: str, recorded: RecordedEvent) -> CachedText | None:
    if not (found := text_of(tenant, recorded)):
        return None
    text = CachedText(*found)
    if output := tool_output_of(text.document, recorded):
        text.output = CachedToolOutput(*output)
        text.size += text.output.size
    return text
