"""What the model proxy asks of the context service, and what that service records to recognise a history."""

from pydantic import Field

from carnet.contracts.base import JsonObject, Model, Name, Strict
from carnet.contracts.calls import Idempotency
from carnet.contracts.context.api.prepare import Tokens
from carnet.contracts.context.api.sessions import Format
from carnet.contracts.context.events.usage import ReportedUsage, RequestSize
from carnet.contracts.degraded import Degraded
from carnet.contracts.policy.api.effects import Reported
from carnet.contracts.policy.internal.effects import EndEffect, Started
from carnet.contracts.requests import Request

MOST_MESSAGES = 20_000
RECALL_TOOL = "carnet_recall"


class ProxiedHistory(Strict):
    """A client's history, and what its headers say of it."""

    format: Format
    messages: list[JsonObject] = Field(min_length=1, max_length=MOST_MESSAGES)
    system: str | list[JsonObject] | None = None
    tools: list[JsonObject] | None = None
    session: Name | None = None
    agent: str | None = None
    """The id of a sub-agent within the session."""
    idempotency_key: str | None = None
    previous: str | None = None
    """The id of the answer that the messages follow."""
    is_large: bool = True
    """Reading or writing all of it takes more than a few milliseconds."""


class AppendPosition(Model):
    """How the start of a call left its session, so that the answer can be appended without a read."""

    conversation: str
    person: str
    epoch: int
    version: int
    """Of the control stream."""
    total: int
    calibration: int
    size: RequestSize


class HistoryEnd(Model):
    """Where a history ends, with the digests that `ExchangeRecorded` needs once it has an answer."""

    session: str
    format: Format
    count: int
    digest: str
    """Of its last message."""
    question: str
    lineage: str
    system: str
    named: bool
    position: AppendPosition | None = None


class StartedProxyCall(Model):
    body: bytes
    """For the provider."""
    effect: Started
    tokens: Tokens
    end: HistoryEnd
    degraded: list[Degraded]
    offers_recall: bool = False


class StartProxyCall(Request[StartedProxyCall]):
    """Store what is new in a history, prepare the session that it continues, and start the `provider.chat` effect."""

    operation = "context.start_proxy_call"
    patience = 300.0

    history: ProxiedHistory
    profile: str
    model: str = ""
    """The provider's id, where the profile serves any."""
    fields: JsonObject = Field(default_factory=dict)
    """The rest of the client's body, which passes as it is."""
    max_output_tokens: int | None = None
    most_tokens: int | None = None
    """Lowers the budget, after the provider has found a request too long."""
    answers_recall: bool = False
    """The caller keeps the model's calls of `carnet_recall` from its client, and sends them back in `recalls`."""
    recalls: list[list[JsonObject]] = Field(default_factory=list)
    """The provider's answers so far, each of which called only that tool."""
    last_round: bool = False
    """The tool is no longer offered, so that the model answers."""
    stored_at: HistoryEnd | None = None
    """Where an attempt at another provider stored the history. If it has been erased since, it is not stored again."""

    @property
    def calibration_key(self) -> str:
        """Models count tokens in their own ways."""
        return f"{self.profile}/{self.model}" if self.model else self.profile


class Learned(Model):
    window: int | None
    """None if the report showed nothing new."""


class ReportOverflow(Request[Learned]):
    """The provider refused a request as too long, or has `counted` so few tokens that it may have dropped some."""

    operation = "context.report_overflow"

    profile: str
    model: str = ""
    estimated: int
    output: int
    """What was reserved for the answer."""
    limit: int | None = None
    """The window that the refusal names."""
    counted: int | None = None
    body: bytes = b""
    """What it counted."""


class TokenCount(Model):
    input_tokens: int


class CountProxyTokens(Request[TokenCount]):
    """The estimate for a history as it is, with what Carnet would tell the model. Nothing is written."""

    operation = "context.count_proxy_tokens"

    history: ProxiedHistory
    profile: str
    model: str = ""


class MeasuredUsage(Model):
    profile: str
    estimated: int
    reported: int
    budget: int


class ProviderAnswer(Model):
    end: HistoryEnd
    messages: list[JsonObject]
    """Empty for an answer that broke off."""
    usage: MeasuredUsage | None = None
    billed: ReportedUsage | None = None
    envelope: JsonObject | None = None
    """With the messages it makes the answer again, for a request that names its `id` or repeats its `idempotency`."""
    id: str | None = None
    idempotency: Idempotency | None = None
    allows_references: bool = False
    recall: list[JsonObject] | None = None
    """As `MessageAppended.recall`."""


class EndedProxyCall(Model):
    reported: Reported | None
    session: str | None
    """None when another answer stands in its place. Ask again with the history, and it is placed anew."""


class EndProxyCall(Request[EndedProxyCall]):
    """End the call's effect, store its answer, or both."""

    operation = "context.end_proxy_call"
    patience = 120.0

    report: EndEffect | None = None
    answer: ProviderAnswer | None = None
    history: ProxiedHistory | None = None


class StoredAnswer(Model):
    session: str
    envelope: JsonObject
    messages: list[JsonObject]


class ReadAnswer(Request[StoredAnswer]):
    """An answer by the provider's id of it, or with `inputs` the messages before it."""

    operation = "context.read_answer"

    id: str
    inputs: bool = False


class RepeatedAnswer(Model):
    answer: StoredAnswer | None


class FindRepeatedAnswer(Request[RepeatedAnswer]):
    """The answer that a call with this Idempotency-Key has had, if it has had one."""

    operation = "context.find_repeated_answer"

    idempotency: Idempotency
