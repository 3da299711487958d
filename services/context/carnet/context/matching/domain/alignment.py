"""Lines a client's history up with a stored session, given one answer that they share.

The client may have trimmed the start or the middle, reworded a message, dropped a reminder, or edited a message.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise, takewhile
from operator import ne

from carnet.context.matching.domain.client_history import QUESTION_MESSAGES, ClientHistory
from carnet.context.matching.domain.fingerprints import Fingerprint, overlap
from carnet.domain.cached_property import cached_property

Anchor = tuple[int, int]
"""A position in the history's body, and the index of the same message in the session. -1 precedes the body."""
ANCHORS_TRIED = 4


@dataclass(frozen=True)
class Transcript:
    """A session's messages, as fingerprints."""

    first: int
    messages: Sequence[Fingerprint]
    erased_digests: Collection[str] = frozenset()
    """Of all that was erased from the conversation."""
    volatile: int | None = None
    """The index of a message that the client has rewritten before, and so rewrites as a habit."""

    def __getitem__(self, index: int) -> Fingerprint:
        return self.messages[index - self.first]

    def holds(self, index: int, digest: str) -> bool:
        """Whether this is the message there, or may be the one that was erased there."""
        return self[index].digest == digest if self[index].digest else digest in self.erased_digests

    @property
    def count(self) -> int:
        return self.first + len(self.messages)

    @cached_property
    def digests(self) -> list[str]:
        return [each.digest for each in self.messages]

    @cached_property
    def leading(self) -> list[str]:
        """The digests of the system messages that it opens with."""
        return [each.digest for each in takewhile(lambda each: each.role == "system", self.messages)]

    @property
    def start(self) -> int:
        return self.first + len(self.leading)

    @cached_property
    def indexes(self) -> dict[str, list[int]]:
        found = defaultdict[str, list[int]](list)
        for index, each in enumerate(self.messages, self.first):
            found[each.digest].append(index)
        return found


@dataclass(frozen=True)
class Alignment:
    indexes: Sequence[int | None]
    """For each message of the history's body, its index in the session."""
    transcript: Transcript
    origin: int | None = None
    """The index at which the history starts, if it says so."""

    @cached_property
    def shared(self) -> int:
        """How many messages of the history come before the first that the session lacks."""
        return [*self.indexes, None].index(None)

    @cached_property
    def kept(self) -> list[int]:
        return [index for index in self.indexes[: self.shared] if index is not None]

    @cached_property
    def fork(self) -> int:
        """The index at which the rest of the history belongs."""
        if not self.kept:
            return self.origin or self.transcript.start
        transcript, after = self.transcript, self.kept[-1] + 1
        end_dropped = transcript[after - 1].role == "assistant" and self.shared < len(self.indexes)
        if end_dropped and all(transcript[index].is_optional_item for index in range(after, transcript.count)):
            return transcript.count
        return after

    @property
    def conflicts(self) -> bool:
        """Whether the history differs from the session before a message that they share."""
        return any(index is not None for index in self.indexes[self.shared :])

    @property
    def reaches_end(self) -> bool:
        return self.fork == self.transcript.count and not self.conflicts

    @cached_property
    def dropped(self) -> frozenset[int]:
        """Reminders and reasoning that the client took out. A gap with more was trimmed to save room, and stays."""
        gaps = [range(before + 1, after) for before, after in pairwise([*self.kept, self.fork]) if after > before + 1]
        reminders = (gap for gap in gaps if all(self.transcript[at].is_optional for at in gap))
        return frozenset(index for gap in reminders for index in gap)

    @property
    def trimmed(self) -> bool:
        """Whether the session holds messages before the fork that the client no longer sends."""
        return self.fork - self.transcript.start > self.shared + len(self.dropped)


def align(history: ClientHistory, transcript: Transcript, anchor: Anchor | None) -> Alignment:
    """Without an anchor, only a common start is looked for."""
    matcher, indexes = _Matcher(history, transcript), list[int | None]([None] * len(history))
    position, index = anchor or (-1, transcript.start - 1)
    if position >= 0:
        indexes[position] = index
        head = matcher.run(0, transcript.start, min(position, index - transcript.start))
        indexes[:head] = range(transcript.start, transcript.start + head)
        following = index
        for at in range(position - 1, head - 1, -1):
            found = indexes[at] = matcher.before(at, following, transcript.start + head, at - head)
            following = following if found is None else found
    ahead = matcher.ahead(position + 1, index + 1)
    indexes[position + 1 : position + 1 + len(ahead)] = ahead
    return Alignment(indexes, transcript, index + 1 if anchor and position < 0 else None)


def anchors_in(history: ClientHistory, transcript: Transcript) -> Iterator[Anchor]:
    """The newest answer that the session holds too. For a session that the client names, whoever wrote that answer."""
    for position in (at for at in range(len(history) - 1, -1, -1) if history.roles[at] == "assistant"):
        in_place, holding = transcript.start + position, transcript.indexes.get(history.digests[position], [])
        fitting = [index for index in holding if _follows_alike(history, position, transcript, index)]
        if fitting:
            yield from ((position, index) for index in {*fitting[-ANCHORS_TRIED:], *({in_place} & {*fitting})})
            return


def _follows_alike(history: ClientHistory, position: int, transcript: Transcript, index: int) -> bool:
    if position == 0 or index <= transcript.start:
        return position == 0 and index >= transcript.start
    while index - 1 > transcript.start and transcript[index - 1].is_optional_item:
        if transcript[index - 1].digest == history.digests[position - 1]:
            return True
        index -= 1
    stored = transcript[index - 1]
    if stored.sketch is None or stored.digest == history.digests[position - 1] or stored.role == "tool":
        return True
    return overlap(stored.sketch.segments, history.sketch(position - 1).segments) > 0


@dataclass(frozen=True)
class _Matcher:
    history: ClientHistory
    transcript: Transcript

    def run(self, position: int, index: int, most: int) -> int:
        """How many messages in a row are the same from here on."""
        stored = self.transcript.digests[index - self.transcript.first :]
        differing = compress(range(most), map(ne, self.history.digests[position:], stored))
        return next((step for step in differing if not self._same(position + step, index + step)), max(most, 0))

    def ahead(self, position: int, first: int) -> list[int]:
        """The indexes of the messages that are the same from here on, past any items that the client left out."""
        found: list[int] = []
        for index in range(first, self.transcript.count):
            if position + len(found) == len(self.history):
                break
            if self._same(position + len(found), index):
                found.append(index)
            elif not self.transcript[index].is_optional_item:
                break
        return found

    def before(self, position: int, following: int, floor: int, waiting: int) -> int | None:
        """The message's index, from `floor` up to `following`. `waiting` messages before it need room there too."""
        if following > floor and self._same(position, following - 1):
            return following - 1
        near = self._near(following, floor)
        found = next((index for index in near if self._same(position, index)), None)
        # A question and its answer stay together, so a look-alike further back is second to a rewording beside it.
        if found is None:
            found = next((index for index in near if self._resembles(position, index) == 1), None)
        if found is None and following - 1 > floor + waiting:
            found = self._earlier(position, floor + waiting, following)
        if found is None:
            found = next((index for index in near if self._reworded(position, index)), None)
        if found is None and (head := floor + waiting) < following and self._resembles(position, head) > 0.5:
            found = head
        return found

    def _near(self, following: int, floor: int) -> list[int]:
        """The message before, and those that are reached by passing over reminders and reasoning."""
        near = []
        for index in range(following - 1, max(floor, following - QUESTION_MESSAGES) - 1, -1):
            near.append(index)
            if not self.transcript[index].is_optional:
                break
        return near

    def _earlier(self, position: int, lowest: int, following: int) -> int | None:
        holding = self.transcript.indexes.get(self.history.digests[position], [])
        place = bisect_left(holding, following) - 1
        return holding[place] if place >= 0 and holding[place] >= lowest else None

    def _same(self, position: int, index: int) -> bool:
        same_role = self.transcript[index].role == self.history.roles[position]
        return same_role and self.transcript.holds(index, self.history.digests[position])

    def _resembles(self, position: int, index: int) -> float:
        """Nothing is known of an erased message's wording, so whatever stands in its place is taken for it."""
        stored = self.transcript[index]
        if stored.role != self.history.roles[position]:
            return 0
        if stored.sketch is None:
            return 0.9
        if self.history.digests[position] in self.transcript.erased_digests:
            return 0
        sent = self.history.sketch(position)
        if stored.sketch.calls or sent.calls:
            return float(stored.sketch.calls == sent.calls)
        return overlap(stored.sketch.segments, sent.segments)

    def _reworded(self, position: int, index: int) -> bool:
        """A change of numbers or of a whole line is a client's doing. A change within prose is a person's edit."""
        stored, sent = self.transcript[index], self.history.sketch(position)
        if stored.role != self.history.roles[position]:
            return False
        if stored.sketch is None:
            return True
        if self.history.digests[position] in self.transcript.erased_digests or stored.sketch.calls != sent.calls:
            return False
        if stored.sketch.pattern == sent.pattern or index == self.transcript.volatile:
            return True
        assembled = index == self.transcript.start or stored.sketch.structured or sent.structured
        return assembled and overlap(stored.sketch.segments, sent.segments) > 0
