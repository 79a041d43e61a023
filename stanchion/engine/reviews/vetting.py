"""Showing the host's own findings to an agent's hooks. Only those that no hook changes or denies are published."""

from collections.abc import Sequence
from typing import Any

from stanchion.domain.builtin_tools import CHECKPOINT
from stanchion.domain.cards import Finding
from stanchion.domain.messages import Reply
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import Verdict
from stanchion.engine import operations
from stanchion.engine.calls.kind import Kind
from stanchion.engine.operations import Stage
from stanchion.store.tables import OperationRow


def has_hooks_to_ask(turn: Kind) -> bool:
    """An `after_tool` hook comes too late to keep anything off a card."""
    return _has_model_hooks(turn) or bool(turn.release.hooks_at(None, "before_tool"))


def _has_model_hooks(turn: Kind) -> bool:
    return bool(turn.release.hooks_at(None, "before_model") or turn.release.hooks_at(None, "after_model"))


def vet(turn: Kind, prefix: str, findings: list[Finding]) -> Verdict | list[Finding]:
    """They go the way of a model's findings: a request, its reply, then the checkpoint. None of these is sent."""
    if _has_model_hooks(turn):
        unsent = {"text": "\n\n".join(map(_as_prose, findings)), "call": as_text(_as_checkpoint(findings))}
        request = {"tools": [CHECKPOINT.name], "unsent": unsent}
        row = _planned(
            turn, f"{prefix}m", kind="model", variant="unsent_request", name=turn.row.name, arguments=request
        )
        if row.finished_at is None:
            return Verdict("compact", child_id=row.id, label="model hooks, on the host's findings")
        may_publish = not row.error and CHECKPOINT.name in (row.arguments or {})["tools"]
        text = Reply.model_validate(row.effective).message.content if may_publish else ""
        findings = [each for each in findings if _as_prose(each) in text]
    if findings and turn.release.hooks_at(None, "before_tool"):
        call = {"name": CHECKPOINT.name, "arguments": _as_checkpoint(findings)}
        row = _planned(turn, f"{prefix}t", kind="tool", variant="unsent_checkpoint", **call)
        if row.finished_at is None:
            return Verdict("compact", child_id=row.id, label="tool hooks, on the host's findings")
        passed = {} if row.error else {each["key"]: each for each in (row.arguments or {}).get("findings", [])}
        findings = [each for each in findings if passed.get(each.key) == _as_draft(each)]
    return findings


def _planned(turn: Kind, operation_id: str, **fields: Any) -> OperationRow:
    """It is made on the first visit, and past admission, since it takes no ticket."""
    if (row := turn.db.session.get(OperationRow, operation_id)) is None:
        row = turn.plan(operation_id, stage=Stage.BEFORE_HOOKS, **fields)
        operations.start(turn.db, turn.run, row)
    return row


def _as_prose(finding: Finding) -> str:
    return "\n".join([finding.text, *(f"[{each.label}] {each.quote}" for each in finding.sources)])


def _as_draft(finding: Finding) -> dict[str, Any]:
    # The tool's schema, which a patch must fit, has no kind `verified`.
    sources = [{"passage": each.label, "quote": each.quote} for each in finding.sources]
    return {"key": finding.key, "kind": "analysis", "text": finding.text, "sources": sources}


def _as_checkpoint(findings: Sequence[Finding]) -> dict[str, Any]:
    return {"checkpoint_id": "host", "focus": "Changes and proofs", "findings": list(map(_as_draft, findings))}
