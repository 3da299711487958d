"""Wires the context service together."""

import contextlib
from collections.abc import AsyncIterator

from carnet.context.budget.domain.token_counts import vocabulary
from carnet.context.budget.learned_windows import LearnedWindowRepository
from carnet.context.budget.provider_check_handlers import ProviderCheckHandlers
from carnet.context.budget.server_windows import ServerWindows
from carnet.context.budget.target_models import TargetModels
from carnet.context.budget.tokenizers import Tokenizers
from carnet.context.compaction.model_summarizer import ModelSummarizer
from carnet.context.compaction.snapshot_handlers import SnapshotHandlers
from carnet.context.cost.call_meter import CallMeter
from carnet.context.cost.metered_calls import MeteredCalls
from carnet.context.erasure.job_runner import ErasureJobRunner
from carnet.context.erasure.project_job import ProjectErasureJob
from carnet.context.erasure.session_handlers import SessionErasureHandlers
from carnet.context.erasure.user_job import UserErasureJob
from carnet.context.matching.answer_index import AnswerIndex
from carnet.context.matching.exchange_index import ExchangeIndex
from carnet.context.matching.fingerprint_cache import FingerprintCache
from carnet.context.matching.format1_index import Format1Index
from carnet.context.matching.session_matcher import SessionMatcher
from carnet.context.prepare.handlers import PrepareHandlers
from carnet.context.prepare.history_cache import HistoryCache
from carnet.context.prepare.request_builder import RequestBuilder
from carnet.context.prepare.request_settings import RequestSettingsReader
from carnet.context.prepare.status_handlers import StatusHandlers
from carnet.context.proxy.call_end import CallEndHandlers
from carnet.context.proxy.call_start import CallStartHandlers
from carnet.context.proxy.history_appender import HistoryAppender
from carnet.context.proxy.overflow_handlers import OverflowHandlers
from carnet.context.proxy.session_prefetch import SessionPrefetch
from carnet.context.proxy.stored_answers import StoredAnswers
from carnet.context.recall.memory_client import MemoryClient
from carnet.context.recall.turn_handlers import TurnHandlers
from carnet.context.retention.conversation_expiry import ConversationExpiry
from carnet.context.retention.user_id_expiry import UserIdExpiry
from carnet.context.sessions.branch_handlers import BranchHandlers
from carnet.context.sessions.channel_handlers import ChannelHandlers
from carnet.context.sessions.directory_projection import directory_projection
from carnet.context.sessions.message_handlers import MessageHandlers
from carnet.context.sessions.project_list import ProjectList
from carnet.context.sessions.repository import SessionRepository
from carnet.context.sessions.session_list import SessionList
from carnet.context.turns.handlers import SentRequestHandlers
from carnet.context.users.directory import UserDirectory
from carnet.context.users.export_handlers import UserExportHandlers
from carnet.contracts.context.events.project_erasure import ErasureStarted
from carnet.contracts.context.events.sessions import MessageErased, SessionErased
from carnet.contracts.context.events.user_erasure import UserErasureStarted
from carnet.effects.models import Models
from carnet.runtime.projections.read_model import ReadModel
from carnet.runtime.projections.subscription import Subscription
from carnet.runtime.service.retention_sweeper import RetentionSweeper
from carnet.runtime.service.service_runtime import Runtime


@contextlib.asynccontextmanager
async def run(runtime: Runtime) -> AsyncIterator[dict[str, RetentionSweeper]]:
    vocabulary()  # now, or the first request would wait for it and hold up all others
    bus, journal, config = runtime.bus, runtime.journal, runtime.config
    sessions, memory = SessionRepository(journal, runtime.settings, config.limits), MemoryClient(bus)
    fingerprints, format1 = FingerprintCache(sessions.log), Format1Index(sessions)
    histories, tokenizers, models = HistoryCache(sessions, fingerprints.digester), Tokenizers(), Models(bus, config)
    targets = TargetModels(config.models, ServerWindows(models), LearnedWindowRepository(journal))
    settings = RequestSettingsReader(runtime.settings, targets, tokenizers, memory)
    summarizer = ModelSummarizer(models, targets, tokenizers)
    builder = RequestBuilder(histories, summarizer, memory)
    meter, metered = CallMeter(config), MeteredCalls(journal)
    answers = StoredAnswers(sessions, fingerprints, AnswerIndex(journal))
    matcher = SessionMatcher(sessions, fingerprints, ExchangeIndex(journal), format1)
    appender, prefetch = HistoryAppender(sessions, matcher, answers), SessionPrefetch(sessions, fingerprints, histories)
    erasure = SessionErasureHandlers(sessions, histories, fingerprints, format1)
    jobs, users = ErasureJobRunner(journal, config.limits.lease_seconds), UserDirectory(bus)
    projects, user_erasure = ProjectErasureJob(jobs, erasure), UserErasureJob(jobs, erasure, users)
    directory = ReadModel(bus, directory_projection(sessions.owners))
    expiries = ConversationExpiry(sessions, directory), UserIdExpiry(journal, users.read_model)
    retention = {each.kind: RetentionSweeper(journal, each) for each in expiries}
    erasures = Subscription(
        bus,
        "context-caches",
        [MessageErased.type, SessionErased.type],
        histories.drop_erased,
        reset=histories.drop_tenant,
        from_now=True,
    )
    async with (
        models,
        erasures.running(),
        memory.running(),
        prefetch.running(),
        directory.running(runtime),
        users.read_model.running(runtime),
        retention["conversations"].running(config.limits.retention_sweep_seconds),
        retention["users"].running(config.limits.retention_sweep_seconds),
        Subscription(bus, "project-erasure", [ErasureStarted.type], projects.resume).running(),
        Subscription(bus, "user-erasure", [UserErasureStarted.type], user_erasure.resume).running(),
        runtime.serve(
            MessageHandlers(bus, sessions),
            BranchHandlers(sessions),
            SnapshotHandlers(bus, sessions),
            TurnHandlers(sessions, memory, metered),
            SentRequestHandlers(sessions, metered),
            SessionList(sessions, directory, users.ids),
            erasure,
            projects,
            user_erasure,
            users,
            UserExportHandlers(sessions, users),
            PrepareHandlers(sessions, settings, builder, meter),
            StatusHandlers(bus, sessions, histories, settings, summarizer, memory),
            ProjectList(bus),
            CallStartHandlers(sessions, appender, settings, builder, models, meter, prefetch),
            CallEndHandlers(sessions, appender, meter, prefetch),
            OverflowHandlers(targets),
            ProviderCheckHandlers(models, config.models),
            answers,
            ChannelHandlers(journal, sessions),
        ),
    ):
        yield retention
