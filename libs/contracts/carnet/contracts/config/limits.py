"""The `limits` block. Past a limit the answer is an immediate 403, 413, 422 or 429 that names it."""

from pydantic import Field

from carnet.contracts.config.block import Block

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MOST_BYTES = 1 << 53
MOST_PENDING_APPROVALS = 10_000
MOST_DOCUMENT_BYTES = 512 * MIB


class Limits(Block):
    request_bytes: int = Field(default=32 * MIB, ge=KIB, le=256 * MIB, description="The body of one request.")
    message_bytes: int = Field(default=16 * MIB, ge=1, le=256 * MIB, description="One message, as JSON.")
    messages_per_append: int = Field(default=5_000, ge=1, description="Messages in one request.")
    json_depth: int = Field(default=64, ge=4, le=128, description="Nesting of a request's JSON.")
    json_values: int = Field(
        default=500_000, ge=100, description="Objects, arrays, strings, numbers and constants in a request's JSON."
    )
    requests_per_second: int = Field(default=2_000, ge=1, description="For one key, at all gateway replicas together.")
    sign_ins_per_second: int = Field(
        default=10,
        ge=1,
        description="Requests to a route of single sign-on, from one address at one gateway replica.",
    )
    concurrent_requests: int = Field(
        default=32, ge=1, description="Of one tenant at one gateway replica. Others wait for up to 10 seconds."
    )
    keys_per_tenant: int = Field(default=10_000, ge=1, description="Keys that are neither expired nor revoked.")
    keys_per_key: int = Field(
        default=1_000, ge=0, description="Active keys that come from one member's or agent's key, at any remove."
    )
    waiting_research_runs: int = Field(default=100, ge=1, description="Of one key.")
    storage_bytes: int = Field(
        default=10 * GIB, ge=0, le=MOST_BYTES, description="The text of a tenant that has no quota of its own."
    )
    min_free_disk_bytes: int = Field(
        default=256 * MIB, ge=0, description="With less free, the data folder's disk is full. The rest is for erasing."
    )
    told_bytes: int = Field(default=64 * KIB, ge=1, le=4 * MIB, description="Rules, a persona or preferences, each.")
    active_decisions: int = Field(default=100, ge=1, description="Active decisions in one project.")
    decision_bytes: int = Field(default=32 * KIB, ge=1, le=4 * MIB, description="A project's active decisions in all.")
    core_characters: int = Field(default=4_000, ge=1, le=MIB, description="The text of a project's facts in all.")
    memory_characters: int = Field(default=64 * KIB, ge=1, le=MIB, description="The text of one fact or note.")
    files_per_project: int = Field(default=100_000, ge=1, description="Synced files in each checkout of a project.")
    document_bytes: int = Field(
        default=128 * MIB, ge=KIB, le=MOST_DOCUMENT_BYTES, description="One uploaded document, such as a PDF."
    )
    document_text_bytes: int = Field(default=32 * MIB, ge=KIB, le=256 * MIB, description="The text of one document.")
    document_unpacked_bytes: int = Field(
        default=GIB, ge=KIB, le=MOST_BYTES, description="What a Word, PowerPoint or Excel file unpacks to."
    )
    document_seconds: int = Field(default=120, ge=1, le=300, description="Processor time to convert one document.")
    document_memory_bytes: int = Field(
        default=2 * GIB, ge=64 * MIB, le=MOST_BYTES, description="Address space to convert one document."
    )
    permit_seconds: float = Field(default=30.0, gt=0, le=3600, description="From a permit's issue to its expiry.")
    approval_seconds: float = Field(default=900.0, gt=0, le=7 * 86_400, description="How long an approval waits.")
    pending_approvals: int = Field(
        default=500, ge=1, le=MOST_PENDING_APPROVALS, description="Of one key. A tenant may have 10,000 in all."
    )
    outcome_grace_seconds: float = Field(
        default=30.0, ge=0, le=3600, description="How long after an effect's time limit its outcome is still accepted."
    )
    shutdown_seconds: float = Field(
        default=3600.0, ge=0, le=86_400, description="How long a shutdown waits for proxied calls to end and be stored."
    )
    lease_seconds: float = Field(default=15.0, ge=1, le=3600, description="Until a dead worker's job is taken over.")
    sweep_seconds: float = Field(default=5.0, gt=0, le=3600, description="Between two searches for overdue effects.")
    retention_sweep_seconds: float = Field(
        default=300.0, gt=0, le=86_400, description="Between two searches for expired conversations and notes."
    )
