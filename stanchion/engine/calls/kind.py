"""What differs between kinds of call. An instance lives for one commit."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

from stanchion.domain.context import EntryKind
from stanchion.domain.declarations import HookPoint, ToolDeclaration
from stanchion.domain.failure import Failure
from stanchion.domain.releases import Release
from stanchion.domain.steps import Step, Verdict
from stanchion.domain.views import Attempt, OperationStatus
from stanchion.engine import operations
from stanchion.engine.host import Host
from stanchion.engine.operations import Stage
from stanchion.engine.work import Examined, Job, Outcome
from stanchion.store import definitions
from stanchion.store.db.transaction import Changes
from stanchion.store.events import streams
from stanchion.store.execution import contexts, runs, toolsets
from stanchion.store.tables import OperationRow, RoleRow, RunRow

MOST_LOST_ATTEMPTS = 3


class Kind(ABC):
    """A stage method returns None to go on, having set the next stage if it is not the usual one."""

    before: ClassVar[HookPoint] = "before_tool"
    after: ClassVar[HookPoint] = "after_tool"

    def __init__(self, db: Changes, host: Host, step: Step, run: RunRow, role: RoleRow, row: OperationRow) -> None:
        self.db, self.host, self.step = db, host, step
        self.run, self.role, self.row = run, role, row
        # Set in the commit that follows that job. It is used there or not at all, so it is never out of date.
        self.examined: Examined | None = None

    @cached_property
    def release(self) -> Release:
        return definitions.load_release(self.db, self.role.release_id)

    @cached_property
    def tools(self) -> dict[str, ToolDeclaration]:
        return toolsets.role_tools(self.db, self.run, self.role)

    @property
    def arguments(self) -> dict[str, Any]:
        assert self.row.arguments is not None
        return self.row.arguments

    @property
    def accounts(self) -> list[RoleRow | RunRow]:
        return operations.accounts_of(self.db, self.run, self.role)

    @property
    def window(self) -> int:
        assert self.role.model is not None
        return self.host.window(self.role.model)

    @property
    def halt(self) -> Failure | None:
        return runs.reason_to_halt(self.db, self.run, self.role)

    @property
    def keeps_losing_workers(self) -> bool:
        """For a job before the call's first attempt, where only a lost worker or vetting leads to another claim."""
        return self.row.epoch > MOST_LOST_ATTEMPTS

    def is_short_of_time(self, requests: int) -> bool:
        """Whether another request might not end in time, to judge by the run's earlier ones."""
        assert self.run.deadline is not None and self.run.limits.seconds is not None
        left = (self.run.deadline - self.db.now).total_seconds()
        return requests > 0 and left < 1.5 * (self.run.limits.seconds - left) / requests

    def can_run_here(self) -> bool:
        return True

    @abstractmethod
    def admit(self) -> None:
        """Take the ticket and make the first validation."""

    def prepare(self) -> Verdict | None:
        return None

    def shown_to_hooks(self, point: HookPoint) -> dict[str, Any]:
        """The fields of `Call` that depend on the kind."""
        shown = {"name": self.row.name, "arguments": self.arguments}
        if point == self.before:
            return shown
        return {**shown, "result": self.row.effective, "failed": bool(self.row.error)}

    @abstractmethod
    def patch_arguments(self, changes: dict[str, Any]) -> None:
        """Apply all of the changes, or none and raise `BadPatch`."""

    @abstractmethod
    def patch_result(self, result: Any) -> None: ...

    def freeze(self) -> None:
        return None

    @abstractmethod
    def attempt(self) -> Job | Verdict | None: ...

    @abstractmethod
    def save(self, outcome: Outcome) -> None: ...

    def recover(self) -> Verdict | None:
        """The attempt in flight was made by a worker that never came back."""
        operations.settle_attempt(self.row, "unknown")
        operations.release(self.db, self.run, self.role, self.row)
        if sum(attempt.status == "unknown" for attempt in self.row.attempts) < MOST_LOST_ATTEMPTS:
            self.row.stage = Stage.ATTEMPT
        else:
            message = f"The call's worker was lost {MOST_LOST_ATTEMPTS} times. It may have taken effect."
            self.fail("failed", Failure(code="worker_lost", message=message))
        return None

    @abstractmethod
    def commit(self) -> None:
        """Write the effective outcome into the context, and whatever follows from it."""

    @abstractmethod
    def verdict(self) -> Verdict: ...

    def plan(self, operation_id: str, **columns: Any) -> OperationRow:
        """Make a further operation of the same role and turn."""
        return operations.create(self.db, self.run, self.role, operation_id, self.row.turn, **columns)

    def begin_attempt(self) -> None:
        attempt = Attempt(number=len(self.row.attempts) + 1, status="running", started_at=self.db.now)
        self.row.attempts = [*self.row.attempts, attempt]
        self.row.stage = Stage.IN_FLIGHT

    def save_raw(self, value: Any, failure: Failure | None = None) -> None:
        operations.settle_attempt(self.row, "failed" if failure else "succeeded", error=failure)
        self.row.saved = {"value": {"error": failure.model_dump()} if failure else value}
        self.row.error, self.row.stage = failure, Stage.AFTER_HOOKS

    def fail(self, status: OperationStatus, failure: Failure) -> None:
        self.row.status, self.row.error, self.row.patched, self.row.stage = status, failure, None, Stage.COMMIT

    def cancel(self, cause: Failure) -> None:
        operations.settle_attempt(self.row, "cancelled")
        operations.settle_hook(self.row, "cancelled")
        self.fail("cancelled", operations.cancellation(self.row, cause))

    def wait(self, seconds: float | None = None) -> Verdict:
        """Come back on a wake-up, after `seconds`, or at the deadline."""
        deadline = runs.deadline_of(self.run, self.role)
        assert deadline is not None
        self.row.waiter = self.step.workflow_id
        left = (deadline - self.db.now).total_seconds()
        return Verdict("wait", seconds=left if seconds is None else min(seconds, left))

    def add_note(self, text: str, *, shared: bool) -> None:
        if not shared:
            self.change_context(EntryKind.NOTE, {"role": "user", "content": text})
        elif text not in self.run.shared_notes:
            self.run.shared_notes = [*self.run.shared_notes, text]

    def change_context(self, kind: EntryKind, body: dict[str, Any]) -> None:
        _, slot = contexts.append(self.db, self.run, self.role, kind, body).key
        change = {"role_id": self.role.id, "operation_id": self.row.id, "kind": kind, "slot": slot}
        streams.emit(self.db, self.run.scope_id, "context.changed", change, self.run.id)
