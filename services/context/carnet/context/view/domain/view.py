"""Lays a history out as the model would see it, and counts it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from carnet.context.budget.domain.budget import Budget
from carnet.context.sessions.domain.session import Session
from carnet.context.view.domain.cached_message import CachedMessage, Rendered
from carnet.context.view.domain.cached_part import Shortener
from carnet.context.view.domain.collapsed_group import collapsed, group_key, reasoning_key
from carnet.context.view.domain.history import History
from carnet.context.view.domain.instructions_and_tools import RequestFrame
from carnet.context.view.domain.layout import ViewRow, laid_out
from carnet.context.view.domain.memory_blocks import MemoryBlock, MemoryBlocks
from carnet.context.view.domain.protection import protected_indexes
from carnet.context.view.domain.tool_loops import MessageGroup, group_messages
from carnet.contracts.base import JsonObject
from carnet.contracts.config.context import ContextSettings
from carnet.contracts.config.memory import ProjectMemorySettings
from carnet.contracts.context.api.prepare import Parts
from carnet.contracts.context.api.sessions import Format
from carnet.contracts.context.events.sessions import PartsFolded
from carnet.domain.cached_property import cached_property
from carnet.messages import CODECS, DEFAULT_FORMAT, Codec, message_tokens, text_message
from carnet.messages.rules import Placed, RequestRules, rules_of
from carnet.messages.tokens import TokenCounter, tool_tokens

RENDERINGS = 3
_OF_ROWS = frozenset({"keeps", "superseded", "_messages", "_basis", "_reused", "rows"})
QUICK_BYTES, QUICK_NEW_BYTES, QUICK_BLOCKS = 4 << 20, 128 << 10, 100
"""As `History.memory` counts them: of a whole history, and of what is new in it."""


@dataclass(frozen=True, slots=True)
class ViewSettings:
    """All that shapes a view besides the session itself."""

    context: ContextSettings
    memory: ProjectMemorySettings
    budget: Budget
    frame: RequestFrame
    count: TokenCounter
    tokenizer: str | None
    """None for the built-in estimate, by which messages were counted as they were stored."""


@dataclass(frozen=True)
class View:
    history: History
    session: Session
    settings: ViewSettings
    new_keeps: Mapping[str, int] = field(default_factory=dict)
    """Folds on top of those that the session has journalled."""
    memories: MemoryBlocks = field(default_factory=MemoryBlocks)
    sent: Mapping[int, JsonObject] = field(default_factory=dict)
    """Messages by index, as a proxied client writes them. Its spelling is used wherever a message is whole."""
    sign: Callable[[str], str] | None = None
    """Makes a digest with the owner's key, in a format that binds reasoning to its prefix."""
    shortener: Shortener = field(default_factory=Shortener)

    @cached_property
    def keeps(self) -> Mapping[str, int]:
        return {**self.session.folds.get(self.settings.budget.total, {}), **self.new_keeps}

    def folding(self, keeps: Mapping[str, int]) -> "View":
        """A fold only ever gets tighter."""
        tighter = {handle: keep for handle, keep in keeps.items() if keep < self.keeps.get(handle, keep + 1)}
        return replace(self, new_keeps={**self.new_keeps, **tighter}) if tighter else self

    def with_memories(self, memories: MemoryBlocks) -> "View":
        """They stand between the rows, which need not be made again."""
        view = replace(self, memories=memories)
        vars(view).update({name: value for name, value in vars(self).items() if name in _OF_ROWS})
        return view

    @property
    def folds(self) -> list[PartsFolded]:
        """What must be journalled so that later requests show the same."""
        if not self.new_keeps:
            return []
        shown = {each.index for each in (*self.history.kept, *self.history.tail)}
        keeps = {handle: keep for handle, keep in self.keeps.items() if int(handle.split("-")[1]) in shown}
        return [PartsFolded(budget=self.settings.budget.total, keeps=keeps)]

    @property
    def format(self) -> Format:
        return self.session.format or DEFAULT_FORMAT

    @cached_property
    def codec(self) -> Codec:
        return CODECS[self.format]

    @cached_property
    def rules(self) -> RequestRules:
        return rules_of(self.format)

    @cached_property
    def superseded(self) -> int:
        """The index of the provider's own summary, which stands for the messages before it, or -1."""
        return max([each.index for each in self._messages if each.traits.replaces_history], default=-1)

    @cached_property
    def _messages(self) -> list[CachedMessage]:
        return [cached for cached in (*self.history.kept, *self.history.tail) if not cached.dropped]

    @cached_property
    def _basis(self) -> object:
        session, settings = self.session, self.settings
        of_session = session.format, session.first, session.pins, session.closed, self.keeps
        return *of_session, self.history.start, self.superseded, settings.tokenizer, settings.frame.replaces_system

    @cached_property
    def _reused(self) -> tuple[list[ViewRow], list[CachedMessage]]:
        """The rows that the last view of this history had too, and the messages after them."""
        rows = self.history.rows.reusable(self._basis, self._messages)
        for place in [place for place, row in enumerate(rows) if row.has_reasoning]:
            if rows[place].drops_reasoning != self._drops_reasoning(rows[place].group):
                del rows[place:]
                break
        return rows, self._messages[rows[-1].end if rows else 0 :]

    @property
    def is_slow(self) -> bool:
        """Whether laying it out, counting it and writing it may take over a few milliseconds."""
        if self.history.memory > QUICK_BYTES or len(self.session.recall_state.injected) > QUICK_BLOCKS:
            return True
        rows, new = self._reused
        if sum(each.memory for each in new) > QUICK_NEW_BYTES:
            return True
        return any(each.has_media for each in new) or any(row.has_media for row in rows)

    @cached_property
    def rows(self) -> list[ViewRow]:
        """Each row depends only on those before it, which is why a request extends the last one."""
        reused, messages = self._reused
        rows, leading, in_gap = list(reused), self.session.first, bool(reused) and reused[-1].in_gap
        for row in [row for row in reused if row.hoisted]:
            leading += row.indexes[0] == leading
        seen = {call_id for row in reused for call_id in row.call_ids}
        pins, codec, folds, end = self.session.pins, self.codec, self.keeps, len(self._messages) - len(messages)
        for group in group_messages(messages, self.session.closed):
            head = group.head
            keeps = {
                part.handle: folds.get(part.handle, part.held)
                for cached in group.messages
                if folds or cached.clipped
                for part in cached.parts
                if part.clip or part.handle in folds
            }
            hoisted = head.is_instruction and (head.index == leading or head.index < self.history.start)
            leading += (opens := hoisted and head.index == leading)
            ids = codec.shown_ids(group.calls, head.index, seen) if group.calls else ()
            pinned = bool(pins) and any(cached.index in pins for cached in group.messages)
            hidden = head.index < self.superseded and not (hoisted or pinned)
            replaced = opens and self.settings.frame.replaces_system
            whole_keep = folds.get(group_key(head.index)) if folds else None
            bare = self._drops_reasoning(group)
            if replaced or hidden or (in_gap and whole_keep == 0):
                shown = Rendered((), 0)
            else:
                shown = self._shown(group, hoisted, bare, keeps, ids, whole_keep)
            in_gap = whole_keep == 0 and not hoisted and (in_gap or bool(shown.messages))
            folded = tuple(keeps) if whole_keep is None else _handles(group)
            rows.append(
                ViewRow(group, shown, folded, hoisted, pinned, bare, ids, in_gap, end := end + len(group.messages))
            )
        if not self.new_keeps:
            self.history.rows.keep(self._basis, self._messages, rows)
        return rows

    def _drops_reasoning(self, group: MessageGroup) -> bool:
        """As far as is known without digests. The request may drop more, and is then smaller than it was counted."""
        state, index = self.session.reasoning, group.head.index
        if group.head.role != "assistant" or not group.has_reasoning or group_key(index) in self.keeps:
            return False
        if reasoning_key(index) in self.keeps:
            return True
        if self.codec.answers_in_items and any(each.recall is not None for each in group.messages):
            return True  # it has lost the call that followed it
        stale = self.rules.binds_reasoning and not state.may_hold(index, self.history.start, self.session.first)
        return stale or state.may_quote_erased(index)

    def _shown(
        self,
        group: MessageGroup,
        hoisted: bool,
        bare: bool,
        keeps: dict[str, int],
        ids: tuple[str, ...],
        whole_keep: int | None,
    ) -> Rendered:
        key = (self.settings.tokenizer, hoisted, bare, len(group.messages), ids, whole_keep, *keeps.items())
        if (shown := group.head.shown.get(key)) is None:
            if whole_keep is not None:
                messages = collapsed(group, whole_keep, hoisted=hoisted)
            elif hoisted:
                messages = [group.head.folded(keeps, self.shortener)]
            else:
                messages = self.codec.write_turn(group.as_turn(lambda each: each.folded(keeps, self.shortener), ids))
            estimated = group.messages if self.settings.tokenizer is None else ()
            known = {id(cached.message): cached.tokens for cached in estimated if not cached.clipped}
            if len(messages) == len(estimated):  # a codec may have copied one that it had no need to mend
                pairs = zip(messages, estimated, strict=True)
                known |= {id(made): each.tokens for made, each in pairs if not each.clipped and made == each.message}
            counted = self.rules.without_reasoning(messages) if bare else messages
            tokens = sum(known.get(id(message)) or message_tokens(message, self.settings.count) for message in counted)
            if len(group.head.shown) >= RENDERINGS:
                group.head.shown.clear()
            shown = group.head.shown[key] = Rendered(tuple(messages), tokens)
        return shown

    @cached_property
    def hoisted(self) -> list[ViewRow]:
        return [row for row in self.rows if row.hoisted]

    @cached_property
    def shortened(self) -> list[ViewRow]:
        """The rows with any fold."""
        return [row for row in self.rows if row.folded]

    @cached_property
    def blocks(self) -> list[MemoryBlock]:
        return self.memories.blocks(
            self.history.start, {cached.index for cached in self.history.kept}, self.settings.count
        )

    @cached_property
    def opening(self) -> Rendered:
        """The snapshot, as a user's message. Without one, a request may still need a user to speak first."""
        stands_first = self.superseded >= 0 and group_key(self.superseded) not in self.keeps
        if self.history.spilled or (stands_first and not self.history.summary):
            return Rendered((), 0)
        first = next((row.shown.messages[0] for row in self.rows if row.shown.messages and not row.hoisted), None)
        summary = self.history.summary
        message = text_message("user", summary.text) if summary else self.codec.preamble(first)
        return Rendered((message,), message_tokens(message, self.settings.count)) if message else Rendered((), 0)

    @cached_property
    def parts(self) -> Parts:
        frame, snapshot = self.settings.frame, self.opening.tokens if self.history.summary else 0
        hoisted = token_sum(self.hoisted)
        pinned = token_sum([row for row in self.rows if row.pinned and not row.hoisted])
        return Parts(
            instructions=frame.instructions.tokens + hoisted,
            tools=frame.tools.tokens + self._loaded_tools(),
            told=frame.guidance.tokens,
            decisions=frame.decisions.tokens,
            memories=sum(block.tokens for block in self.blocks),
            snapshot=snapshot,
            pinned=pinned,
            messages=token_sum(self.rows) - hoisted - pinned + self.opening.tokens - snapshot + self._added(),
        )

    def _loaded_tools(self) -> int:
        deferred = self.settings.frame.deferred
        shown = (each for row in self.rows if row.shown.messages for each in row.group.messages) if deferred else ()
        names = {name for each in shown for name in each.traits.loaded_tools}
        return sum(tool_tokens(deferred[name], self.settings.count) for name in names & deferred.keys())

    def _added(self) -> int:
        """The tokens of the messages that the provider's rules put between the others."""
        if not self.rules.adds_messages or len(self.arranged) == len(self.placed):
            return 0
        known = {*map(id, self.placed)}
        added = [each for each in self.arranged if id(each) not in known]
        return sum(message_tokens(each.message, self.settings.count) for each in added)

    @cached_property
    def tokens(self) -> int:
        return sum(tokens for _, tokens in self.parts)

    @property
    def leaves_out(self) -> bool:
        """Whether a snapshot or any fold is in it."""
        return self.history.summary is not None or bool(self.shortened)

    def raw(self, total: int) -> int:
        """The size with nothing summarized or folded, given the session's running total."""
        whole = sum([row.stored_tokens for row in self.rows if not row.folded])
        erased = sum(erased.tokens for erased in self.session.erased.values())
        shortened = self.parts.snapshot + token_sum(self.shortened)
        return self.tokens - shortened + max(0, total - erased - whole)

    @cached_property
    def protected(self) -> frozenset[int]:
        """The first indexes of the rows that are never summarized."""
        return protected_indexes([row.group for row in self.rows], self.history.end, self.settings.context)

    def own_system(self) -> list[JsonObject]:
        """The session's messages that are shown with the instructions."""
        return [each for row in self.hoisted if not row.group.head.erased for each in row.shown.messages]

    @cached_property
    def placed(self) -> list[Placed]:
        """A snapshot that is not written yet holds its place, so that what must follow it is counted."""
        summarized = self.history.start > self.session.first
        opening = self.opening.messages or ([text_message("user", "")] if summarized else [])
        return laid_out(opening, self.rows, self.blocks, self.history.start, self.sent, self.rules)

    @cached_property
    def arranged(self) -> list[Placed]:
        return self.rules.arranged([*self.placed])


def token_sum(rows: Iterable[ViewRow]) -> int:
    return sum([row.shown.tokens for row in rows])


def _handles(group: MessageGroup) -> tuple[str, ...]:
    return tuple(part.handle for cached in group.messages for part in cached.parts) or (group_key(group.head.index),)
