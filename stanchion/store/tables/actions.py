"""What stands between a call and the outside world."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, MappedAsDataclass, mapped_column

from stanchion.domain.approvals import Approval, ApprovalStatus
from stanchion.domain.effects import EffectStatus
from stanchion.domain.evidence import Sighting
from stanchion.domain.failure import Failure
from stanchion.domain.forks import Sent
from stanchion.domain.signatures import Edit, Signature
from stanchion.domain.views import Resolution
from stanchion.store.db.columns import SafeText, Typed
from stanchion.store.tables.base import JSON_OR_NULL, Json, Row, part_of


class _Waiting(MappedAsDataclass, kw_only=True, eq=False, repr=False):
    """Something that one operation waits on."""

    id: Mapped[str] = mapped_column(primary_key=True)
    scope_id: Mapped[str] = mapped_column()
    run_id: Mapped[str] = mapped_column(part_of("runs.id"), index=True)
    # Unique, so that not even a bug can give one call two dispatches.
    operation_id: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column()


class ApprovalRow(_Waiting, Row, kw_only=True):
    __tablename__ = "approvals"
    __table_args__ = (UniqueConstraint("operation_id", "version"),)

    # Each edit gives the call one more version.
    operation_id: Mapped[str] = mapped_column()
    version: Mapped[int]
    status: Mapped[ApprovalStatus] = mapped_column(SafeText, default="pending", index=True)
    project: Mapped[str]
    rules: Mapped[list[Approval]] = mapped_column(Typed(list[Approval]))
    # The first rule's user role, and whether any rule lets the requester sign.
    role: Mapped[str]
    allow_self: Mapped[bool]
    requester: Mapped[str]
    action: Mapped[Json]
    memory: Mapped[dict[str, int]]
    evidence: Mapped[list[Sighting]] = mapped_column(Typed(list[Sighting]))
    # The version of each file in the evidence.
    files: Mapped[dict[str, int]]
    # In a fork, the calls of this tool that its relatives had dispatched.
    already_sent: Mapped[list[Sent] | None] = mapped_column(Typed(list[Sent]), default=None)
    binding_hash: Mapped[str]
    decisions: Mapped[list[Signature]] = mapped_column(Typed(list[Signature]), default_factory=list)
    edit: Mapped[Edit | None] = mapped_column(Typed(Edit), default=None)
    replaced_by: Mapped[str | None] = mapped_column(default=None)
    expires_at: Mapped[datetime]
    decided_by: Mapped[str | None] = mapped_column(default=None)
    decided_at: Mapped[datetime | None] = mapped_column(default=None)
    reason: Mapped[str | None] = mapped_column(default=None)
    used_at: Mapped[datetime | None] = mapped_column(default=None)


class ApprovalUserRoleRow(Row, kw_only=True):
    """Each user role in an approval's rules, by which its deciders find it."""

    __tablename__ = "approval_roles"

    approval_id: Mapped[str] = mapped_column(part_of("approvals.id"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)


class EffectRow(_Waiting, Row, kw_only=True):
    __tablename__ = "effects"

    status: Mapped[EffectStatus] = mapped_column(SafeText, default="dispatching", index=True)
    project: Mapped[str]
    # The user role that may resolve it.
    role: Mapped[str]
    requester: Mapped[str]
    tool: Mapped[str]
    arguments: Mapped[Json]
    has_lookup: Mapped[bool]
    receipt: Mapped[Any] = mapped_column(JSON_OR_NULL, nullable=True, default=None)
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
    answered_at: Mapped[datetime | None] = mapped_column(default=None)


class NoticeRow(Row, kw_only=True):
    """One person's copy of a notice. It goes with its run, or with its effect."""

    __tablename__ = "notices"

    id: Mapped[str] = mapped_column(primary_key=True)
    recipient: Mapped[str] = mapped_column(index=True)
    scope_id: Mapped[str]
    run_id: Mapped[str] = mapped_column(part_of("runs.id"), index=True)
    seq: Mapped[int] = mapped_column(BigInteger)
    code: Mapped[str]
    message: Mapped[str]
    effect_id: Mapped[str | None] = mapped_column(part_of("effects.id"), index=True)
    card_id: Mapped[str | None]
    created_at: Mapped[datetime]
    read_at: Mapped[datetime | None] = mapped_column(default=None)

    @property
    def conversation_id(self) -> str | None:
        return None if self.scope_id == self.run_id else self.scope_id


class MemoryRow(Row, kw_only=True):
    __tablename__ = "memory"

    id: Mapped[str] = mapped_column(primary_key=True)
    scope: Mapped[str] = mapped_column(index=True)
    key: Mapped[str]
    version: Mapped[int]
    value: Mapped[Any] = mapped_column(JSON_OR_NULL, nullable=True, default=None)
    expires_at: Mapped[datetime | None] = mapped_column(default=None)
    forgotten: Mapped[bool]
    # That of the run which wrote it.
    basis: Mapped[dict[str, int]] = mapped_column(default_factory=dict)
