"""Makes the record of a request, to go into an append that its call makes anyway."""

from dataclasses import dataclass

from pydantic_core import to_json

from carnet.context.prepare.request_builder import BuiltRequest
from carnet.context.recall.domain.memory_injection import turn_opening_message
from carnet.context.request_log.domain.delta import delta
from carnet.context.request_log.domain.request_log import Layout, RequestLog
from carnet.context.sessions.domain.uncommitted_session import SessionDraft
from carnet.context.sessions.repository import SessionRepository
from carnet.context.turns.domain.omissions import omissions
from carnet.context.turns.domain.recording import Recording
from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call
from carnet.contracts.context.api.prepare import Prepared
from carnet.contracts.context.events.requests import RequestRecorded
from carnet.contracts.context.events.usage import RequestSize
from carnet.contracts.event_records import Write
from carnet.runtime.processes.large_input import in_thread_if


@dataclass(frozen=True)
class RequestToRecord:
    draft: SessionDraft
    built: BuiltRequest
    prepared: Prepared
    size: RequestSize
    fields: JsonObject | None = None
    """A proxied call's other fields."""

    async def writes(self, sessions: SessionRepository, call: Call) -> list[Write]:
        """To follow the request's own writes. The control stream's version fences out an erasure."""
        loaded, is_new = self.draft.loaded, self.draft.base is not None and self.draft.base.format is None
        log = RequestLog() if is_new else (await sessions.requests.load(call, loaded.streams.requests)).state
        control = next((each for each in self.built.writes if each.stream == loaded.streams.control), None)
        version = (control.expected or 0) + len(control.events) if control else loaded.version
        write = await in_thread_if(self.built.is_slow, self._record, log, version)
        has_text = len(write.events) > 1
        return [loaded.control([]), write] if has_text and not control else [write]

    def _record(self, log: RequestLog, control: int) -> Write:
        loaded, built, size = self.draft.loaded, self.built, self.size
        view, written, tokens = built.fitted.view, built.written, self.prepared.tokens
        previous = log.newest([*loaded.ends], 0)
        before = log.layout(previous.number) if previous else Layout()
        recording, opener = Recording(log, previous, loaded, view, built.stored), turn_opening_message(view)
        slots, layout = recording.slots(built.added.tool, self.fields or {}), [*recording.layout(written.placed)]
        record = RequestRecorded(
            session=loaded.streams.name,
            count=size.count,
            turn=opener.index if opener else None,
            proxied=self.fields is not None,
            profile=size.profile,
            model=size.model,
            window=view.settings.budget.window,
            output=view.settings.budget.output,
            margin=view.settings.budget.margin,
            tokens=tokens.model_copy(update={"prepared": tokens.prepared + built.added.tokens}),
            parts=self.prepared.parts,
            degraded=tuple(each.code for each in self.prepared.degraded),
            control=control,
            guidance=built.guidance,
            unread=tuple(recording.unread()),
            texts=len(recording.texts),
            slots=slots,
            joined=written.joined,
            base=previous.number if previous else 0,
            layout=delta(before.entries, layout),
            omissions=delta(before.omissions, omissions(view, written.lost_reasoning)),
            size=len(to_json(written.request)),
        )
        return Write(loaded.streams.requests, None, [*recording.texts, record])
