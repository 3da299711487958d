"""Answers requests for the lint of a project's memory."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from carnet.contracts.calls import Call
from carnet.contracts.learning import Finding, Lint, LintMemories
from carnet.contracts.settings import ReadTuning
from carnet.memory.domain.learning.linting import flaws
from carnet.memory.records import Records
from carnet.runtime.bus import Bus
from carnet.runtime.dispatch import handler


@dataclass
class Linting:
    bus: Bus
    records: Records
    now: Callable[[], datetime]

    @handler
    async def lint(self, call: Call, request: LintMemories) -> Lint:
        project, settings = call.in_project, (await self.bus.ask(call, ReadTuning())).memory.consolidation
        ledger = await self.records.ledgers.of(call, project)
        cited = {entry: entry.cited.source for entry in ledger.entries if entry.status == "active" and entry.cited}
        checks = await self.records.workspace.check(call, project, [*cited.values()])
        sources = {entry: check.status for entry, check in zip(cited, checks, strict=True)}
        found = [*flaws(ledger, sources, settings.orphan_days, self.now())]
        items = [
            Finding(kind=flaw.kind, memories=await self.records.show(call, project, flaw.entries), action=flaw.action)
            for flaw in found[: request.limit]
        ]
        return Lint(items=items, counts=Counter(flaw.kind for flaw in found))
