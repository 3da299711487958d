"""Gathers what shapes a call's view: settings from policy, instructions from memory, and the model's budget."""

import hashlib
import threading
from dataclasses import dataclass, field, replace

from cachetools import LRUCache

from carnet.context.budget.domain.budget import budget_for, overridden
from carnet.context.budget.learned_windows import WINDOWS_STREAM
from carnet.context.budget.target_models import TargetModels
from carnet.context.budget.tokenizers import Tokenizers
from carnet.context.recall.memory_client import MemoryClient, RecallResults
from carnet.context.sessions.domain.validation import check_instructions, json_size
from carnet.context.view.domain.instructions_and_tools import RequestFrame, frame_of
from carnet.context.view.domain.view import ViewSettings
from carnet.contracts.base import JsonObject
from carnet.contracts.calls import Call
from carnet.contracts.context.api.prepare import ForModel
from carnet.contracts.degraded import Degraded
from carnet.contracts.journal.internal.event_store import LAST, StreamRange
from carnet.contracts.memory.internal.instructions import GuidanceVersions, ProjectInstructions
from carnet.contracts.policy.events.budgets import BUDGETS_STREAM
from carnet.contracts.policy.internal.settings import SETTINGS_STREAM
from carnet.domain.cache_keys import cache_key
from carnet.domain.json_slices import is_large
from carnet.messages.tokens import QUICK_CHARACTERS, TokenCounter, is_slow_to_count
from carnet.runtime.access.settings import SettingsCache
from carnet.runtime.processes.large_input import in_thread_if

LEAST_CACHED_CHARACTERS = 256


@dataclass(frozen=True, slots=True)
class RequestSettings:
    view: ViewSettings
    profile: str | None
    fallbacks: list[Degraded]
    guidance: GuidanceVersions
    recalled: RecallResults = field(default_factory=RecallResults)

    @property
    def degraded(self) -> list[Degraded]:
        return [*self.fallbacks, *self.recalled.degraded]

    def for_another_session(self) -> "RequestSettings":
        return replace(self, recalled=RecallResults(outage=self.recalled.outage))


class RequestSettingsReader:
    def __init__(
        self,
        projects: SettingsCache,
        targets: TargetModels,
        tokenizers: Tokenizers,
        memory: MemoryClient,
    ) -> None:
        self._projects, self._targets, self._tokenizers, self._memory = projects, targets, tokenizers, memory
        self._counts: LRUCache[tuple[str, str | None, bytes], int] = LRUCache(8192)
        self._frames: LRUCache[tuple[str, str | None, bytes], tuple[int, int]] = LRUCache(1024)
        self._lock = threading.Lock()

    def ranges(self, call: Call) -> list[StreamRange]:
        """For `Journal.read_ahead`."""
        streams = (SETTINGS_STREAM, BUDGETS_STREAM, WINDOWS_STREAM, *self._memory.streams(call))
        return [StreamRange(stream=stream, after=LAST) for stream in streams]

    async def read(
        self,
        call: Call,
        request: ForModel,
        instructions: str | list[JsonObject] | None = None,
        tools: list[JsonObject] | None = None,
        output: int | None = None,
        model_id: str = "",
    ) -> RequestSettings:
        call = call.unkeyed()
        model = await self._targets.of(call, request, model_id)
        project, project_instructions = await self._projects.of(call), await self._memory.instructions(call)
        settings, limited = overridden(project.context, request.context)
        budget, degraded = (
            budget_for(model, settings, output),
            [*model.degraded, *limited, *project_instructions.degraded],
        )
        counter, fault = await self._tokenizers.counter(model.tokenizer)
        if fault:
            degraded.append(Degraded(code="tokenizer_unavailable", detail=fault))
        tokenizer = None if fault else model.tokenizer
        count = self._cached_counter(counter, call.tenant, tokenizer)

        frame = await self._frame((call.tenant, tokenizer), instructions, tools, project_instructions, count)
        view = ViewSettings(settings, project.memory, budget, frame, count, tokenizer)
        versions = {stream.category: version for stream, version in project_instructions.versions.items()}
        guidance = GuidanceVersions(call.actor.person, **versions)
        if not project_instructions.preferences:
            guidance = guidance._replace(person="", preferences=0)
        return RequestSettings(view, model.profile, degraded, guidance)

    async def _frame(
        self,
        scope: tuple[str, str | None],
        instructions: str | list[JsonObject] | None,
        tools: list[JsonObject] | None,
        project: ProjectInstructions,
        count: TokenCounter,
    ) -> RequestFrame:
        """An agent sends the same instructions and tools again and again. They are checked and counted once."""
        large = is_large((instructions, tools))
        key = *scope, await in_thread_if(large, cache_key, (instructions, tools))
        counted = self._frames.get(key)

        def framed() -> RequestFrame:
            if counted is None:
                check_instructions(instructions)
                json_size(tools, "tools")
            return frame_of(instructions, tools, project, count, counted)

        slow = large or is_large(project, QUICK_CHARACTERS) or (not counted and is_slow_to_count((instructions, tools)))
        frame = await in_thread_if(slow, framed)
        self._frames[key] = frame.instructions.tokens, frame.tools.tokens
        return frame

    def _cached_counter(self, counter: TokenCounter, tenant: str, tokenizer: str | None) -> TokenCounter:
        """Instructions, tools and the snapshot come again with every call. Only their hashes are kept."""

        def count(text: str) -> int:
            if len(text) < LEAST_CACHED_CHARACTERS:
                return counter(text)
            key = tenant, tokenizer, hashlib.sha256(text.encode()).digest()
            with self._lock:
                known = self._counts.get(key)
            if known is None:
                known = counter(text)
                with self._lock:
                    self._counts[key] = known
            return known

        return count
