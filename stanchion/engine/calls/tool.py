"""A call that a model made."""

from functools import partial
from typing import Any

from stanchion.domain import budget, builtin_tools, prompts
from stanchion.domain.arguments import parse_arguments
from stanchion.domain.budget import Spend
from stanchion.domain.context import EntryKind
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.evidence import file_labels
from stanchion.domain.failure import DEADLINE_EXCEEDED, Failure
from stanchion.domain.hooks import BadPatch
from stanchion.domain.releases import Release
from stanchion.domain.saved import result_without_text
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import Verdict
from stanchion.domain.text import clip_to_bytes, clip_to_tokens
from stanchion.domain.workspaces import WorkspaceRef
from stanchion.engine import endings, operations
from stanchion.engine.calls.kind import Kind
from stanchion.engine.gate import pass_gate
from stanchion.engine.operations import Stage
from stanchion.engine.past_runs import rehearsal
from stanchion.engine.work import GivenFile, Job, Outcome, RunTool, StoreChange, ToolAnswer
from stanchion.store.actions import approvals
from stanchion.store.db.transaction import Changes
from stanchion.store.execution import workspaces
from stanchion.store.reviews import cards, sources
from stanchion.store.tables import ApprovalRow, OperationRow, RoleRow, RunRow

_MATERIAL_TOOLS = (builtin_tools.SEARCH_MATERIAL, builtin_tools.READ_MATERIAL)
_READERS = (*_MATERIAL_TOOLS, builtin_tools.READ_RESULT)
_ACTIVITY = {
    builtin_tools.SEARCH_MATERIAL.name: ("Searching the material", "Searched the material"),
    builtin_tools.READ_MATERIAL.name: ("Reading on in the material", "Read on in the material"),
}


class ToolCall(Kind):
    @property
    def tool(self) -> ToolDeclaration:
        return self.tools[self.row.name]

    def can_run_here(self) -> bool:
        tool = None if self.row.error else self.tools.get(self.row.name)
        return tool is None or tool.origin == "builtin" or self.host.holds_tool(tool)

    def admit(self) -> None:
        if spent := [each for each in self.accounts if budget.tickets_left([each], "tool_calls") < 1]:
            failure = budget.out_of_tickets(spent[-1], "tool_calls")
            # A task still has its last turn, in which to answer with what it has.
            if self.run.kind != "task" or spent[-1] is not self.run:
                operations.halt(self.db.session, self.run, spent[-1], failure)
            elif self.role.parent_id is not None:
                operations.halt(self.db.session, self.run, self.role, failure)
            return self.fail("failed", failure)
        operations.charge(self.db, self.run, self.role, Spend(tool_calls=1))
        if self.row.error or self.row.name not in self.tools:
            unknown = Failure(code="unknown_tool", message=prompts.unknown_tool(self.row.name, list(self.tools)))
            return self.fail("invalid", self.row.error or unknown)
        self.row.variant = (
            "question" if self.tool is builtin_tools.ASK_USER else "write" if self.tool.effect == "write" else None
        )
        self.row.arguments, faults = parse_arguments(self.row.raw_arguments or "", self.tool.arguments_schema)
        if faults:
            return self._refuse(faults)
        self.row.arguments = self.host.with_defaults(self.tool, self.arguments)
        return None

    def _refuse(self, faults: str) -> None:
        self.fail("invalid", Failure(code="invalid_arguments", message=f"{faults}. Correct that and call it again."))

    def patch_arguments(self, changes: dict[str, Any]) -> None:
        arguments = {**self.arguments, **changes}
        if faults := self.tool.arguments_schema.faults(arguments):
            raise BadPatch(f"The patched arguments break the tool's schema: {faults}")
        self.row.arguments = self.host.with_defaults(self.tool, arguments)

    def patch_result(self, result: Any) -> None:
        if not (self.host.rehearsal and rehearsal.has_patch_already(self, self.host.rehearsal)):
            self.row.patched = {"value": result}

    def freeze(self) -> None:
        if self.host.rehearsal:
            rehearsal.answer(self, self.host.rehearsal)

    def attempt(self) -> Job | Verdict | None:
        pause = pass_gate(self, self.tool)
        return pause if pause or self.row.stage != Stage.ATTEMPT else self.send()

    def send(self) -> Job | Verdict:
        self.begin_attempt()
        self._show_activity(finished=False)
        assert self.row.room_tokens is not None
        room = min(self.row.room_tokens, self.host.settings.max_shown_result_bytes // 4)
        return tool_job(self.db, self.release, self.run, self.role, self.row, self.tool, room)

    def save(self, outcome: Outcome) -> None:
        if isinstance(outcome, StoreChange):
            if halt := self.halt:
                return self.cancel(halt)
            outcome = ToolAnswer.of(outcome.apply(self, self.arguments))
        assert isinstance(outcome, ToolAnswer)
        self.keep_traceback(outcome)
        if outcome.files:
            workspaces.record_changes(self.db.session, self.run, self.role, self.row.id, outcome.files)
        return self.save_raw(outcome.value, outcome.failure)

    def keep_traceback(self, answer: ToolAnswer) -> None:
        """With the attempt and not the failure, since a model is shown that."""
        if answer.traceback:
            operations.settle_attempt(self.row, "running", traceback=answer.traceback)

    def recover(self) -> Verdict | None:
        if self.tool.repeatable:
            return super().recover()
        operations.settle_attempt(self.row, "unknown")
        message = "Its worker was lost while it ran. It may have taken effect, and was not sent again."
        self.save_raw(None, Failure(code="outcome_unknown", message=message))
        return None

    def commit(self) -> None:
        if self.host.rehearsal:
            rehearsal.note_refusal(self, self.host.rehearsal)
        if self.row.slot is not None:
            self._answer_the_model()
        else:
            self._end_visit()

    def _end_visit(self) -> None:
        """A flow's tool node has no model to tell: the outcome is the node's own."""
        failure = self.row.error
        endings.end_role(self.db, self.run, self.role, output=None if failure else self.row.effective, error=failure)

    def _answer_the_model(self) -> None:
        was_edited = self._was_edited()
        self._put_changed_arguments_in_context(was_edited)
        text = as_text(self.row.effective)
        assert self.row.room_tokens is not None
        shown = clip_to_tokens(clip_to_bytes(text, self.host.settings.max_shown_result_bytes), self.row.room_tokens)
        # The built-in readers fit their results to the room themselves, and say how to read on.
        fits_itself = self.tools.get(self.row.name) in _READERS and self.row.patched is None
        is_cut = len(shown) < len(text) and not fits_itself
        if self.tools.get(self.row.name) in _MATERIAL_TOOLS:
            sources.note_given(self.run, shown if is_cut else text)
        text = shown + prompts.result_cut(self.row.id, len(shown), len(text)) if is_cut else text
        if was_edited:
            outcome = text if is_cut else self.row.effective
            text = as_text({"arguments_as_corrected_by_an_approver": self.arguments, "result": outcome})
        result = operations.answer_call(self.db, self.run, self.role, self.row, text, cut=is_cut)
        operations.store_text_once(result, self.row, result_without_text)
        self.db.after_commit.append(partial(self.host.contexts.extend, self.role.id, result))
        if self.row.attempts:
            self._show_activity(finished=True)

    def _was_edited(self) -> bool:
        if self.row.approval_id is None:
            return any(hook.before_edit for hook in self.row.hooks)
        return any(each.replaced_by and each.edit for each in approvals.versions_of(self.db.session, self.row.id))

    def _put_changed_arguments_in_context(self, was_edited: bool) -> None:
        patches = (hook.patch for hook in self.row.hooks if hook.outcome == "patched" and hook.patch)
        if was_edited or any("arguments" in patch for patch in patches):
            assert self.row.slot is not None and self.row.position is not None
            reply = self.run.number, self.row.slot - self.row.position - 1
            edit = {"target": reply, "position": self.row.position, "arguments": as_text(self.arguments)}
            self.change_context(EntryKind.EDIT, edit)

    def _show_activity(self, *, finished: bool) -> None:
        # A checkpoint shows itself, and a refused one must leave no trace.
        if self.run.kind == "task" and self.tool is not builtin_tools.CHECKPOINT:
            labels = _ACTIVITY.get(self.row.name, (f"Calling {self.row.name}", f"Called {self.row.name}"))
            cards.show_activity(self.db.session, self.run, self.row.name, labels[finished])

    def verdict(self) -> Verdict:
        if (halt := self.halt) == DEADLINE_EXCEEDED:
            # Its other calls are now skipped, so it must end even if another worker's stall moves the deadline.
            self.role.halt = halt
        return Verdict("ended" if halt else "done")


def tool_job(
    db: Changes, release: Release, run: RunRow, role: RoleRow, row: OperationRow, tool: ToolDeclaration, room: int
) -> RunTool:
    return RunTool(
        tool=tool,
        arguments=row.arguments or {},
        timeout=tool.timeout or release.agent.timeouts.tool_seconds,
        operation_id=row.id,
        role_id=row.role_id,
        run_id=run.id,
        principal=run.principal,
        project=run.project,
        approved_by=db.session.get_one(ApprovalRow, row.approval_id).decided_by if row.approval_id else None,
        room_tokens=room,
        epoch=row.epoch,
        workspace=WorkspaceRef(run.scope_id, role.workspace, run.id),
        skills=release.skills_of(role.executor),
        files=_given_files(db, run, set(file_labels(row.arguments or {}, tool.file_parameters).values())),
    )


def _given_files(db: Changes, run: RunRow, labels: set[str]) -> dict[str, GivenFile]:
    """A label stands for one version for good, so a retry gets the same bytes."""
    named = [source for _, source in sources.readings_of(db.session, run) if source.label in labels] if labels else []
    return {
        each.label: GivenFile(
            each.file.name, each.file.content_hash, each.file.blob_id, each.reading.error or each.reading.blob_id or ""
        )
        for each in named
    }
