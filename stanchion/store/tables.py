"""The declared schema. A change here needs a migration, and a test compares the two."""

from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, MetaData, UniqueConstraint, text
from sqlalchemy.orm import DeclarativeBase, Mapped, MappedAsDataclass, mapped_column

from stanchion.domain.access import Principal
from stanchion.domain.agents import RoleLimits
from stanchion.domain.approvals import ApprovalStatus
from stanchion.domain.budget import Reservation, Spend
from stanchion.domain.cards import Citation, Task
from stanchion.domain.checkpoints import Ledger
from stanchion.domain.coverage import Given
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.effects import EffectStatus
from stanchion.domain.failure import Failure
from stanchion.domain.flows.stepper import Position
from stanchion.domain.hooks import HookRecord
from stanchion.domain.passages import ReadingWarning
from stanchion.domain.schedules import Schedule
from stanchion.domain.steps import PlannedCall
from stanchion.domain.views import OPEN_STATUSES, Attempt, Resolution
from stanchion.domain.workspaces import MAIN
from stanchion.store.columns import SafeText, Typed, UtcTime

Json = dict[str, Any]
_JSON = JSON(none_as_null=True)


class Row(MappedAsDataclass, DeclarativeBase, kw_only=True, eq=False, repr=False):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: SafeText,
        datetime: UtcTime,
        Json: _JSON,
        list[str]: _JSON,
        list[int]: _JSON,
        dict[str, int]: _JSON,
        list[Any]: _JSON,
        Failure: Typed(Failure),
        Spend: Typed(Spend),
        Reservation: Typed(Reservation),
        RoleLimits: Typed(RoleLimits),
    }


def _part_of(parent: str) -> ForeignKey:
    # Checked at commit, so that rows of one transaction may be written in any order.
    return ForeignKey(parent, ondelete="CASCADE", deferrable=True, initially="DEFERRED")


def _index_where(condition: str, *columns: str) -> Index:
    return Index(None, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


class TokenRow(Row, kw_only=True):
    __tablename__ = "tokens"

    name: Mapped[str] = mapped_column(primary_key=True)
    secret_hash: Mapped[str] = mapped_column(unique=True)
    roles: Mapped[list[str]]
    projects: Mapped[list[str]]
    created_at: Mapped[datetime]


class SessionRow(Row, kw_only=True):
    __tablename__ = "sessions"

    secret_hash: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(_part_of("tokens.name"), index=True)
    expires_at: Mapped[datetime]


class DefinitionRow(Row, kw_only=True):
    __tablename__ = "definitions"

    kind: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    draft: Mapped[Json]
    version: Mapped[int | None] = mapped_column(default=None)
    release_id: Mapped[str | None] = mapped_column(default=None)
    # A lease: while it lasts no run starts, and it lapses if the publisher dies.
    switching_until: Mapped[datetime | None] = mapped_column(default=None)
    deleting: Mapped[bool] = mapped_column(default=False)


class ReleaseRow(Row, kw_only=True):
    __tablename__ = "releases"
    __table_args__ = (UniqueConstraint("kind", "name", "version"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    name: Mapped[str]
    version: Mapped[int]
    body: Mapped[Json]
    created_at: Mapped[datetime]


class BlobRow(Row, kw_only=True):
    __tablename__ = "blobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    # Null once something refers to it.
    unclaimed_since: Mapped[datetime | None] = mapped_column(index=True)


class BlobPartRow(Row, kw_only=True):
    __tablename__ = "blob_parts"

    blob_id: Mapped[str] = mapped_column(_part_of("blobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class PassagePageRow(Row, kw_only=True):
    __tablename__ = "passage_pages"

    blob_id: Mapped[str] = mapped_column(_part_of("blobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # [text, location] pairs.
    passages: Mapped[list[Any]]


class FileRow(Row, kw_only=True):
    __tablename__ = "files"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]
    project: Mapped[str | None] = mapped_column(default=None)
    created_at: Mapped[datetime]


class FileVersionRow(Row, kw_only=True):
    __tablename__ = "file_versions"

    file_id: Mapped[str] = mapped_column(_part_of("files.id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    blob_id: Mapped[str]
    content_hash: Mapped[str]
    parser_revision: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    passages: Mapped[int]
    tokens: Mapped[int] = mapped_column(BigInteger)
    warnings: Mapped[list[ReadingWarning]] = mapped_column(Typed(list[ReadingWarning]))


class StreamRow(Row, kw_only=True):
    """The lock and the event counter of a conversation, flow run or project. All that it holds goes with it."""

    __tablename__ = "streams"

    id: Mapped[str] = mapped_column(primary_key=True)
    seq: Mapped[int] = mapped_column(BigInteger, default=0)


class EventRow(Row, kw_only=True):
    __tablename__ = "events"
    __table_args__ = ({"sqlite_with_rowid": False},)

    stream_id: Mapped[str] = mapped_column(_part_of("streams.id"), primary_key=True)
    seq: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    type: Mapped[str]
    at: Mapped[datetime]
    run_id: Mapped[str | None]
    data: Mapped[Json]


class IdempotencyRow(Row, kw_only=True):
    __tablename__ = "idempotency_keys"

    # A digest of caller, route and key.
    id: Mapped[str] = mapped_column(primary_key=True)
    request_hash: Mapped[str]
    scope_id: Mapped[str | None] = mapped_column(_part_of("streams.id"), default=None, index=True)
    answer: Mapped[Json | None] = mapped_column(default=None)
    created_at: Mapped[datetime] = mapped_column(index=True)


class OutboxRow(Row, kw_only=True):
    __tablename__ = "outbox"

    id: Mapped[str] = mapped_column(primary_key=True)
    workflow_id: Mapped[str] = mapped_column(index=True)
    # The workflow to start, or null to wake it.
    workflow_type: Mapped[str | None]
    argument: Mapped[Json | None]
    summary: Mapped[str | None]
    traceparent: Mapped[str | None]
    created_at: Mapped[datetime]


class ConversationRow(Row, kw_only=True):
    __tablename__ = "conversations"

    id: Mapped[str] = mapped_column(_part_of("streams.id"), primary_key=True)
    owner: Mapped[str] = mapped_column(index=True)
    agent: Mapped[str] = mapped_column(index=True)
    project: Mapped[str] = mapped_column(index=True)
    shared: Mapped[bool]
    title: Mapped[str] = mapped_column(default="")
    run_count: Mapped[int] = mapped_column(default=0)
    deleting: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime]

    @property
    def status(self) -> str:
        return "deleting" if self.deleting else "active"


class SourceRow(Row, kw_only=True):
    """One version of a file, under the number by which a conversation cites it. It outlives the file."""

    __tablename__ = "sources"

    conversation_id: Mapped[str] = mapped_column(_part_of("streams.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    file_id: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]


class MessageRow(Row, kw_only=True):
    __tablename__ = "messages"
    __table_args__ = (UniqueConstraint("conversation_id", "seq"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    conversation_id: Mapped[str] = mapped_column(_part_of("streams.id"))
    seq: Mapped[int] = mapped_column(BigInteger)
    role: Mapped[str]
    kind: Mapped[str]
    text: Mapped[str]
    files: Mapped[list[str]] = mapped_column(default_factory=list)
    run_id: Mapped[str | None]
    card_id: Mapped[str | None] = mapped_column(default=None)
    # False only for a supplement that no model has yet answered to.
    seen: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[datetime]


class _Account(MappedAsDataclass, kw_only=True, eq=False, repr=False):
    """What runs and roles share: a budget, a deadline and an ending."""

    status: Mapped[str] = mapped_column(default="queued")
    limits: Mapped[RoleLimits] = mapped_column(default_factory=RoleLimits)
    usage: Mapped[Spend] = mapped_column(default_factory=Spend)
    reserved: Mapped[Reservation] = mapped_column(default_factory=Reservation)
    deadline: Mapped[datetime | None] = mapped_column(default=None)
    # Set when it must end, once the calls under way have settled.
    halt: Mapped[Failure | None] = mapped_column(default=None)
    output: Mapped[Any] = mapped_column(_JSON, nullable=True, default=None)
    error: Mapped[Failure | None] = mapped_column(default=None)
    created_at: Mapped[datetime] = mapped_column()
    finished_at: Mapped[datetime | None] = mapped_column(default=None)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES


class RunRow(_Account, Row, kw_only=True):
    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("scope_id", "number"), Index(None, "status", "agent"))

    id: Mapped[str] = mapped_column(primary_key=True)
    scope_id: Mapped[str] = mapped_column(_part_of("streams.id"))
    number: Mapped[int]
    kind: Mapped[str]
    workflow_id: Mapped[str]
    agent: Mapped[str]
    release: Mapped[int]
    release_id: Mapped[str]
    project: Mapped[str]
    owner: Mapped[str] = mapped_column(index=True)
    principal: Mapped[Principal] = mapped_column(Typed(Principal))
    stop_requested: Mapped[bool] = mapped_column(default=False)
    first_output_seconds: Mapped[float | None] = mapped_column(default=None)
    # Numbers of the sources that it may read, the passages it was given, and the files that its text derives from.
    sources: Mapped[list[int]] = mapped_column(default_factory=list)
    given: Mapped[Given] = mapped_column(_JSON, default_factory=dict)
    basis: Mapped[list[str]] = mapped_column(default_factory=list)
    # Supplements on their way into the root's context.
    inbox: Mapped[list[str]] = mapped_column(default_factory=list)
    shared_notes: Mapped[list[str]] = mapped_column(default_factory=list)
    listed_servers: Mapped[list[str]] = mapped_column(default_factory=list)
    # The version of each memory that it has read.
    memory_read: Mapped[dict[str, int]] = mapped_column(default_factory=dict)
    citations: Mapped[list[Citation]] = mapped_column(Typed(list[Citation]), default_factory=list)

    @property
    def conversation_id(self) -> str | None:
        return None if self.kind == "flow" else self.scope_id


class RoleRow(_Account, Row, kw_only=True):
    __tablename__ = "roles"
    __table_args__ = (
        Index(None, "run_id", "step"),
        Index(None, "run_id", "parent_id"),
        Index(None, "run_id", "name", "step"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(_part_of("runs.id"))
    # For a visit of a flow's node.
    step: Mapped[int | None] = mapped_column(default=None)
    item_index: Mapped[int | None] = mapped_column(default=None)
    max_parallel: Mapped[int | None] = mapped_column(default=None)
    parent_id: Mapped[str | None] = mapped_column(default=None)
    workflow_id: Mapped[str]
    release_id: Mapped[str]
    name: Mapped[str]
    executor: Mapped[str | None] = mapped_column(default=None)
    task: Mapped[str]
    plan: Mapped[list[Any]] = mapped_column(default_factory=list)
    # Set when its context is opened, at its first claim.
    model: Mapped[str | None] = mapped_column(default=None)
    # The roots of a conversation's foreground runs share one thread of entries. Other roles have their own.
    thread_id: Mapped[str]
    next_slot: Mapped[int]
    workspace: Mapped[str] = mapped_column(default=MAIN)
    # Earlier runs of the thread come in full from this number on, except the withheld ones.
    first_full_run: Mapped[int] = mapped_column(default=0)
    withheld_runs: Mapped[list[int]] = mapped_column(default_factory=list)
    shared_notes_taken: Mapped[int] = mapped_column(default=0)
    # Tokens by which the provider's last count passed our estimate.
    undercount: Mapped[int] = mapped_column(default=0)
    # Replies in a row that were empty or cut off.
    stumbles: Mapped[int] = mapped_column(default=0)


class FlowStateRow(Row, kw_only=True):
    __tablename__ = "flow_states"

    run_id: Mapped[str] = mapped_column(_part_of("runs.id"), primary_key=True)
    input: Mapped[Any] = mapped_column(_JSON, nullable=True)
    position: Mapped[Position] = mapped_column(Typed(Position))


class EntryRow(Row, kw_only=True):
    __tablename__ = "entries"

    thread_id: Mapped[str] = mapped_column(primary_key=True)
    run_number: Mapped[int] = mapped_column(primary_key=True)
    slot: Mapped[int] = mapped_column(primary_key=True)
    role_id: Mapped[str] = mapped_column(_part_of("roles.id"), index=True)
    kind: Mapped[str]
    body: Mapped[Json]


class OperationRow(Row, kw_only=True):
    __tablename__ = "operations"
    __table_args__ = (
        Index(None, "run_id", "seq"),
        _index_where("finished_at IS NULL", "role_id"),
        _index_where("waiter IS NOT NULL", "run_id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(_part_of("runs.id"))
    role_id: Mapped[str]
    # The stream's count when it was made, which orders a run's operations.
    seq: Mapped[int] = mapped_column(BigInteger)
    kind: Mapped[str]
    # Set for a tool call that is not made the usual way: "write" or "question".
    variant: Mapped[str | None] = mapped_column(default=None)
    name: Mapped[str]
    turn: Mapped[int]
    position: Mapped[int | None] = mapped_column(default=None)
    call_id: Mapped[str | None] = mapped_column(default=None)
    # Where its result goes in the role's context, and how much of it fits there.
    slot: Mapped[int | None] = mapped_column(default=None)
    room_tokens: Mapped[int | None] = mapped_column(default=None)
    status: Mapped[str] = mapped_column(default="pending")
    stage: Mapped[str] = mapped_column(default="discover")
    epoch: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)
    raw_arguments: Mapped[str | None] = mapped_column(default=None)
    # A tool's effective arguments, or a model request with its messages by reference.
    arguments: Mapped[Json | None] = mapped_column(default=None)
    # Each wraps a value as {"value": …}, since null is a result too. `patched` is set only if a hook changed it.
    saved: Mapped[Json | None] = mapped_column(default=None)
    patched: Mapped[Json | None] = mapped_column(default=None)
    error: Mapped[Failure | None] = mapped_column(default=None)
    hooks: Mapped[list[HookRecord]] = mapped_column(Typed(list[HookRecord]), default_factory=list)
    attempts: Mapped[list[Attempt]] = mapped_column(Typed(list[Attempt]), default_factory=list)
    usage: Mapped[Spend | None] = mapped_column(default=None)
    reserved: Mapped[Reservation | None] = mapped_column(default=None)
    planned: Mapped[list[PlannedCall] | None] = mapped_column(Typed(list[PlannedCall]), default=None)
    not_before: Mapped[datetime | None] = mapped_column(default=None)
    # The workflow that is waiting on it, and must be woken by whatever ends the wait.
    waiter: Mapped[str | None] = mapped_column(default=None)
    child_role_id: Mapped[str | None] = mapped_column(default=None)
    approval_id: Mapped[str | None] = mapped_column(default=None)
    effect_id: Mapped[str | None] = mapped_column(default=None)
    question_id: Mapped[str | None] = mapped_column(default=None)
    memory_read: Mapped[dict[str, int] | None] = mapped_column(default=None)
    started_at: Mapped[datetime | None] = mapped_column(default=None)
    finished_at: Mapped[datetime | None] = mapped_column(default=None)

    # Every UPDATE names the revision that it read, so a stale writer changes nothing.
    __mapper_args__: ClassVar[Json] = {"version_id_col": revision, "version_id_generator": False}  # type: ignore[misc]

    @property
    def raw(self) -> Any:
        return self.saved and self.saved["value"]

    @property
    def effective(self) -> Any:
        if self.patched is not None:
            return self.patched["value"]
        return {"error": self.error.model_dump()} if self.error else self.raw


class CardRow(Row, kw_only=True):
    __tablename__ = "cards"
    __table_args__ = (Index(None, "conversation_id", "input_revision"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    conversation_id: Mapped[str] = mapped_column(_part_of("streams.id"))
    run_id: Mapped[str] = mapped_column(unique=True)
    input_revision: Mapped[str]
    version: Mapped[int] = mapped_column(default=0)
    pinned: Mapped[bool] = mapped_column(default=False)
    dismissed: Mapped[bool] = mapped_column(default=False)
    task: Mapped[Task] = mapped_column(Typed(Task))
    ledger: Mapped[Ledger] = mapped_column(Typed(Ledger))
    passages: Mapped[int]

    __mapper_args__: ClassVar[Json] = {"version_id_col": version, "version_id_generator": False}  # type: ignore[misc]


class _Waiting(MappedAsDataclass, kw_only=True, eq=False, repr=False):
    """Something that one operation waits on."""

    id: Mapped[str] = mapped_column(primary_key=True)
    scope_id: Mapped[str] = mapped_column()
    run_id: Mapped[str] = mapped_column(_part_of("runs.id"), index=True)
    # Unique, so that not even a bug can give one call two approvals or two dispatches.
    operation_id: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column()


class ApprovalRow(_Waiting, Row, kw_only=True):
    __tablename__ = "approvals"

    status: Mapped[ApprovalStatus] = mapped_column(SafeText, default="pending", index=True)
    project: Mapped[str]
    role: Mapped[str]
    allow_self: Mapped[bool]
    requester: Mapped[str]
    action: Mapped[Json]
    memory: Mapped[dict[str, int]]
    binding_hash: Mapped[str]
    expires_at: Mapped[datetime]
    decided_by: Mapped[str | None] = mapped_column(default=None)
    decided_at: Mapped[datetime | None] = mapped_column(default=None)
    reason: Mapped[str | None] = mapped_column(default=None)
    used_at: Mapped[datetime | None] = mapped_column(default=None)


class EffectRow(_Waiting, Row, kw_only=True):
    __tablename__ = "effects"

    status: Mapped[EffectStatus] = mapped_column(SafeText, default="dispatching", index=True)
    project: Mapped[str]
    role: Mapped[str]
    requester: Mapped[str]
    tool: Mapped[str]
    arguments: Mapped[Json]
    has_lookup: Mapped[bool]
    receipt: Mapped[Any] = mapped_column(_JSON, nullable=True, default=None)
    error: Mapped[Failure | None] = mapped_column(default=None)
    fresh_write: Mapped[bool] = mapped_column(default=False)
    cancel_requested_after_dispatch: Mapped[bool] = mapped_column(default=False)
    was_in_doubt: Mapped[bool] = mapped_column(default=False)
    resolution: Mapped[Resolution | None] = mapped_column(Typed(Resolution), default=None)
    lookups: Mapped[int] = mapped_column(default=0)
    lookup_problem: Mapped[str | None] = mapped_column(default=None)

    @property
    def awaits_receipt(self) -> bool:
        """Nothing but a person's word, at most, says what became of it."""
        return self.status == "reconciling" or (self.resolution is not None and self.receipt is None)


class QuestionRow(_Waiting, Row, kw_only=True):
    __tablename__ = "questions"
    __table_args__ = (Index(None, "owner", "status"),)

    status: Mapped[str] = mapped_column(default="pending")
    owner: Mapped[str]
    question: Mapped[str]
    options: Mapped[list[str]]
    answer: Mapped[str | None] = mapped_column(default=None)


class MemoryRow(Row, kw_only=True):
    __tablename__ = "memory"

    id: Mapped[str] = mapped_column(primary_key=True)
    scope: Mapped[str] = mapped_column(index=True)
    key: Mapped[str]
    version: Mapped[int]
    value: Mapped[Any] = mapped_column(_JSON, nullable=True, default=None)
    expires_at: Mapped[datetime | None] = mapped_column(default=None)
    forgotten: Mapped[bool]


class ToolsetRow(Row, kw_only=True):
    __tablename__ = "toolsets"

    run_id: Mapped[str] = mapped_column(_part_of("runs.id"), primary_key=True)
    server: Mapped[str] = mapped_column(primary_key=True)
    tools: Mapped[list[ToolDeclaration]] = mapped_column(Typed(list[ToolDeclaration]))


class SkillRow(Row, kw_only=True):
    __tablename__ = "skills"

    name: Mapped[str] = mapped_column(primary_key=True)
    description: Mapped[str]
    digest: Mapped[str]


class SkillFileRow(Row, kw_only=True):
    __tablename__ = "skill_files"

    digest: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class WorkspaceFileRow(Row, kw_only=True):
    """The last recorded save of a path. The content is on the workspace's volume."""

    __tablename__ = "workspace_files"

    scope_id: Mapped[str] = mapped_column(_part_of("streams.id"), primary_key=True)
    workspace: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    # Null once it has been removed.
    content_hash: Mapped[str | None]
    run_id: Mapped[str] = mapped_column(index=True)


class SubscriptionRow(Row, kw_only=True):
    __tablename__ = "subscriptions"

    name: Mapped[str] = mapped_column(primary_key=True)
    patterns: Mapped[list[str]]


class ScheduleRow(Row, kw_only=True):
    __tablename__ = "schedules"

    name: Mapped[str] = mapped_column(primary_key=True)
    schedule: Mapped[Schedule] = mapped_column(Typed(Schedule))
    principal: Mapped[Principal] = mapped_column(Typed(Principal))
    last_firing: Mapped[str | None] = mapped_column(default=None)
    last_run_id: Mapped[str | None] = mapped_column(default=None)
    last_error: Mapped[Failure | None] = mapped_column(default=None)
