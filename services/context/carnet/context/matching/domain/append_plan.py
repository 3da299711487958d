"""What a client's history adds to the session that it was matched with, or to a new branch of it."""

from dataclasses import dataclass, field, replace

from carnet.context.matching.domain.match_rules import Match
from carnet.context.prepare.domain.proxy_overrides import AsSent
from carnet.context.sessions.domain.branch_state import branch_prefix, shared_snapshot
from carnet.context.sessions.domain.erased_placeholder import placeholder
from carnet.context.sessions.domain.pending_append import PendingAppend, SessionEnd
from carnet.context.sessions.domain.session import erased_from
from carnet.contracts.base import JsonObject
from carnet.contracts.context.events.sessions import BranchStarted, DigestsErased, HistoryBlanked, MessageErased
from carnet.contracts.context.internal import HistoryEnd
from carnet.contracts.event_records import Write

SKETCH_END_BYTES = 128


@dataclass(frozen=True)
class AppendPlan:
    base: SessionEnd
    """Of the session before the append."""
    pending: PendingAppend
    end: HistoryEnd
    as_sent: AsSent


def unchecked(match: Match) -> list[int]:
    """The positions, among all that was sent, of the messages that are not stored exactly so."""
    offset, new = len(match.history.leading), range(match.alignment.shared, len(match.history))
    return [*range(offset), *(offset + at for at in (*match.differing, *new))]


def plan_append(match: Match, branch_id: str, *, branching: bool = False) -> AppendPlan:
    """`branching` starts a branch where the history could otherwise be answered again in place."""
    history, alignment, loaded = match.history, match.alignment, match.loaded
    transcript, form = alignment.transcript, loaded.session.format
    # A sub-agent that speaks first leaves the session empty for its parent.
    new = form is None or (form == history.format and transcript.count == transcript.first)
    stays = (new and not history.agent) or match.continues or (match.repeats and not branching)
    same_leading = transcript.leading == history.leading_digests and loaded.session.format == history.format
    same_leading |= history.sent.previous is not None
    starts_over = new or not (stays or alignment.shared or same_leading)
    fork = transcript.first if starts_over else alignment.fork
    builder = _Builder(match, fork, list(alignment.kept))
    builder.add_rest(with_leading=starts_over)

    end = SessionEnd.of(loaded, fork, transcript[fork - 1].total if fork > transcript.first else 0)
    if not stays:
        name = branch_prefix(loaded.streams.conversation) + branch_id
        asked = (index for index, role in zip(builder.indexes, history.roles, strict=True) if role == "user")
        builder.pending.branch = BranchStarted(
            branch=name,
            parent=loaded.streams.name,
            fork=fork,
            format=history.format,
            snapshot=shared_snapshot(loaded.session, fork, max(asked, default=fork)),
            agent=history.agent,
            copies=builder.copies,
        )
        end = replace(end, streams=loaded.for_session(name).streams)
    history_end = _history_end(match, end.streams.name, builder.indexes[-1] + 1)
    return AppendPlan(end, builder.pending, history_end, builder.as_sent(starts_over or same_leading))


def _history_end(match: Match, session: str, count: int) -> HistoryEnd:
    history, hit = match.history, match.hit
    before = hit.exchange.lineage if hit else session if match.alignment.trimmed else ""
    question = history.question(len(history))
    if len(question) > 2 * SKETCH_END_BYTES:
        question = question[:SKETCH_END_BYTES] + question[-SKETCH_END_BYTES:]
    lineage = history.digester.of(before, history.digests[hit.position + 1 if hit else 0 :])
    return HistoryEnd(
        session=session,
        format=history.format,
        count=count,
        digest=history.digests[-1],
        question=question.hex(),
        lineage=lineage,
        system=history.system,
        named=bool(history.sent.session),
    )


@dataclass
class _Builder:
    match: Match
    fork: int
    indexes: list[int]
    """Of each message of the history's body, in the session that it is placed in."""
    pending: PendingAppend = field(default_factory=PendingAppend)
    copies: dict[int, int] = field(default_factory=dict)
    blanked: dict[int, MessageErased] = field(default_factory=dict)
    """By position in the history."""

    def add_rest(self, *, with_leading: bool) -> None:
        history, alignment = self.match.history, self.match.alignment
        for message in self._leading() if with_leading else ():
            self.pending.add(message)
        for at in range(alignment.shared, len(history)):
            index, message, there = self.fork + len(self.pending.messages), history.body[at], alignment.indexes[at]
            self.indexes.append(index)
            if self._is_erased(at):
                self.blanked[at] = erased_from(index, message)
                message = placeholder(self.blanked[at], history.format)
            elif there is not None:
                self.copies[index] = there
            self.pending.add(message, copied=at in self.blanked or there is not None)
        if self.blanked:
            self.pending.control.append(HistoryBlanked(messages=tuple(self.blanked.values())))
        if unknown := {history.digests[at] for at in self.blanked}.difference(alignment.transcript.erased_digests):
            stream = self.match.loaded.streams.erased_digests
            self.pending.others.append(Write(stream, None, [DigestsErased(digests=tuple(sorted(unknown)))]))

    def as_sent(self, same_leading: bool) -> AsSent:
        history, alignment = self.match.history, self.match.alignment
        differing = (alignment.kept[at] for at in self.match.differing)
        question = history.newest_question
        return AsSent(
            messages=dict(zip(self.indexes, history.body, strict=True)),
            reworded=frozenset(index for index in differing if alignment.transcript[index].digest),
            dropped=alignment.dropped,
            question=None if question is None else self.indexes[question],
            leading=None if same_leading else self._leading(),
        )

    def _leading(self) -> list[JsonObject]:
        history, erased = self.match.history, self.match.alignment.transcript.erased_digests
        return [each for each, at in zip(history.leading, history.leading_digests, strict=True) if at not in erased]

    def _is_erased(self, position: int) -> bool:
        history, alignment, erased_through = self.match.history, self.match.alignment, self.match.erased_through
        digest, transcript = history.digests[position], alignment.transcript
        if (there := alignment.indexes[position]) is not None and transcript[there].digest in ("", digest):
            return not transcript[there].digest
        if position <= erased_through:
            return True
        if position == history.newest_question:  # a user may say anew what was erased, but not by a repeat of the call
            sessions = self.match.loaded.conversation.sessions.values()
            in_place = position == alignment.shared and any(alignment.fork in each.erased for each in sessions)
            if not in_place and [erased_through] != history.answers[:1]:
                return False
        erased = transcript.erased_digests
        return bool(erased) and (digest in erased or history.sketch(position).digest_without_times in erased)
