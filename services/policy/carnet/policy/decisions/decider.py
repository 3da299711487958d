"""Decides on an action: the kernel first, then the one decision point. The catalogue shows the same decisions."""

import asyncio
from collections.abc import Sequence

from carnet.contracts.calls import Call
from carnet.contracts.config import Config
from carnet.contracts.config.access import Access
from carnet.contracts.errors import Unavailable
from carnet.contracts.policy.api.effects import Asking, Narrowing
from carnet.contracts.policy.api.tools import Catalogue, EffectiveAccess, ExplainAccess, ShowCatalogue
from carnet.contracts.policy.internal.effects import CheckFiles, WithheldFiles
from carnet.domain.destinations import sandbox_for_providers
from carnet.policy.decisions.domain.access_explanation import ProjectAccess, catalogue_entries, explain
from carnet.policy.decisions.domain.built_in_refusals import refuse_input, unknown_action
from carnet.policy.decisions.domain.combined_verdict import OutputFacts, Phase, PolicyResult
from carnet.policy.decisions.domain.decision import Decision, built_in, checked, refused, stricter
from carnet.policy.decisions.domain.file_rules import WORKSPACE, file_read, withholds
from carnet.policy.decisions.domain.obligations import DecisionInput
from carnet.policy.decisions.domain.opa_format import opa_input
from carnet.policy.decisions.domain.profiles import denied_by_request_limits
from carnet.policy.decisions.opa_client import OpaClient
from carnet.policy.settings.domain.actions import needs_permit
from carnet.policy.settings.domain.tool_registry import ToolRegistry
from carnet.policy.settings.repository import SettingsRepository
from carnet.runtime.processes.large_input import in_thread_if_large
from carnet.runtime.service.dispatch import handler

PREVIEWS_AT_ONCE = 16
FILES_AT_ONCE = 200


class Decider:
    def __init__(self, config: Config, settings: SettingsRepository, opa: OpaClient | None) -> None:
        self._config, self._settings, self._opa = config, settings, opa
        self._provider_sandbox = sandbox_for_providers(config)
        self.uses_opa = opa is not None

    async def evaluate(
        self, call: Call, asking: Asking, *, phase: Phase = "request", output: OutputFacts | None = None
    ) -> PolicyResult:
        """A denial is a result. Only a journal that cannot be read raises."""
        if phase != "request":  # a review or the effect itself has taken time, and policy may have tightened
            call = call.model_copy(update={"as_of": None})
        settings = await self._settings.load(call)
        access, tool_registry = settings.effective(call.project).settings.access, settings.tool_registry(call.project)
        decision = await self._decide(call, asking, access, tool_registry, phase, output)
        action_class = tool_registry.classes.get(asking.action)
        return PolicyResult(
            verdict=decision.verdict,
            reason=decision.reason,
            by_kernel=decision.by_kernel,
            obligations=decision.obligations,
            needs_permit=needs_permit(action_class),
            action_class=action_class,
            approval_mode=stricter(access.approval_mode, asking.approval_mode),
        )

    @handler
    async def catalogue(self, call: Call, request: ShowCatalogue) -> Catalogue:
        project_access = await self._project_access(call, request)
        return Catalogue(profile=project_access.access.profile, tools=catalogue_entries(project_access, request))

    @handler
    async def effective(self, call: Call, request: ExplainAccess) -> EffectiveAccess:
        return explain(await self._project_access(call, Narrowing()), self._config)

    @handler
    async def check_files(self, call: Call, request: CheckFiles) -> WithheldFiles:
        if request.names_only and not self._opa:
            return WithheldFiles(paths=frozenset())
        access = (await self._settings.load(call)).effective(call.project).settings.access
        withheld: list[str] = []
        for start in range(0, len(request.paths), FILES_AT_ONCE):
            paths = request.paths[start : start + FILES_AT_ONCE]
            workspace, *files = await self._reads(call, [WORKSPACE, *paths], access)
            withheld += (path for path, file in zip(paths, files, strict=True) if withholds(file, workspace))
            await asyncio.sleep(0)
        return WithheldFiles(paths=frozenset(withheld))

    async def _reads(self, call: Call, paths: Sequence[str], access: Access) -> list[Decision]:
        """What `_decide` gives for `repo.read` on each."""
        cases, sandbox = [file_read(call.actor, path) for path in paths], self._config.sandbox
        if self._opa:
            made = await self._opa.decide_all(
                [opa_input(call, case, access, sandbox, "request", None) for case in cases]
            )
        else:
            made = [built_in(cases[0], access, sandbox)] * len(cases)
        if all(each.unanswered for each in made):  # or an outage would read as a project without files
            raise Unavailable(made[0].reason)
        refusals = (refuse_input(case.asking, case.action_class) for case in cases)
        return [
            refused(refusal) if refusal else checked(decision, case, sandbox, "request", None)
            for case, decision, refusal in zip(cases, made, refusals, strict=True)
        ]

    async def _decide(
        self,
        call: Call,
        asking: Asking,
        access: Access,
        tool_registry: ToolRegistry,
        phase: Phase,
        output: OutputFacts | None = None,
    ) -> Decision:
        if (action_class := tool_registry.classes.get(asking.action)) is None:
            return refused(unknown_action(asking.action))
        # Later phases see the arguments as they were recorded, and a masked secret may be longer than the secret.
        if phase == "request" and (
            reason := await in_thread_if_large(asking.arguments, lambda: refuse_input(asking, action_class))
        ):
            return refused(reason)
        if reason := denied_by_request_limits(asking.action, tool_registry, access, asking):
            return Decision("deny", reason)
        case = DecisionInput(call.actor, asking, action_class, tool_registry.output_bounds.get(asking.action))
        sandbox = self._provider_sandbox if case.calls_provider else self._config.sandbox
        if self._opa:
            masked = await in_thread_if_large(
                asking.arguments, lambda: opa_input(call, case, access, sandbox, phase, output)
            )
            decision = await self._opa.decide(masked)
        else:
            decision = built_in(case, access, sandbox)
        return checked(decision, case, sandbox, phase, output)

    async def _project_access(self, call: Call, narrowing: Narrowing) -> ProjectAccess:
        settings, project = await self._settings.load(call), call.in_project
        effective, tool_registry, sources = (
            settings.effective(project),
            settings.tool_registry(project),
            settings.sources(project),
        )
        access, actions = effective.settings.access, list(tool_registry.classes)
        blank = Asking(action="", resource="", plan_mode=narrowing.plan_mode, scope=narrowing.scope)
        decisions: dict[str, Decision] = {}
        for start in range(0, len(actions), PREVIEWS_AT_ONCE):
            some = [blank.model_copy(update={"action": each}) for each in actions[start : start + PREVIEWS_AT_ONCE]]
            made = await asyncio.gather(*(self._decide(call, each, access, tool_registry, "preview") for each in some))
            decisions.update(zip((each.action for each in some), made, strict=True))
            if all(each.unanswered for each in made):  # an outage costs one time-out, however many actions there are
                decisions = dict.fromkeys(actions, made[0]) | decisions
                break
        return ProjectAccess(access, tool_registry, sources, effective.set_aside, decisions)
