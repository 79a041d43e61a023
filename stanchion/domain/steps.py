"""What workflows and activities say to each other: ids and small decisions, never content.

These are recorded in histories, so fields may be added, with defaults, but not renamed or removed. A history leaves
out what holds its default, so a default may not change either.
"""

from dataclasses import dataclass, field
from typing import Literal

AGENT_RUN = "AgentRun"
DELEGATION_BATCH = "DelegationBatch"
APPROVAL = "Approval"
EFFECT_RECONCILIATION = "EffectReconciliation"
FLOW_RUN = "FlowRun"
NOTIFICATION = "Notification"
SCHEDULED_START = "ScheduledStart"
DELETION = "Deletion"
FILE_READING = "FileReading"
WAKE = "wake"

# How long a dead worker goes unnoticed in a workflow task.
WORKFLOW_TASK_SECONDS = 4
# Of the workflows' code. One that began on an earlier revision goes on in `workflows/revision_1.py`.
REVISION = 2

TAKE_SLOT = "take_slot"
TAKE_STEPS = "take_steps"
CALL_MODEL = "call_model"
CALL_TOOL = "call_tool"
CALL_TOOLS_AND_MODEL = "call_tools_and_model"
COMPACT = "compact_context"
REPORT = "report_task"
AWAIT_DECISION = "await_decision"
ADVANCE_FLOW = "advance_flow"
NOTIFY = "notify"
START_SCHEDULED = "start_scheduled_run"
DELETE = "delete"
LOOK_UP = "look_up_receipt"
READ_FILE = "read_file"


@dataclass(frozen=True)
class RoleRef:
    # The conversation or flow run whose lock covers the role.
    scope_id: str
    role_id: str
    is_task: bool = False
    turn: int = 1
    revision: int = 1


@dataclass(frozen=True)
class ApprovalRef:
    approval_id: str


@dataclass(frozen=True)
class EffectRef:
    effect_id: str
    # One look-up that a person asked for, beside those that go on by themselves.
    once: bool = False


@dataclass(frozen=True)
class DeletionRef:
    kind: str
    name: str
    # Further files that one command changed. A workflow for each of a thousand would hold up everyone's runs.
    more: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ReadingRef:
    file_id: str
    version: int
    parser_revision: str


@dataclass(frozen=True)
class NotificationRef:
    stream_id: str
    seq: int
    subscriber: str


@dataclass(frozen=True)
class ScheduleRef:
    name: str
    firing_id: str = ""


@dataclass(frozen=True)
class FlowRef:
    run_id: str
    # Visits that the workflow gave up on, and that nothing else will finish.
    unfinished: list[str] = field(default_factory=list)
    # Visits that the workflow, or one above it, is making.
    in_hand: list[str] = field(default_factory=list)
    revision: int = 1


@dataclass(frozen=True)
class PlannedVisit:
    role_id: str
    node: str
    # Empty for an agent node.
    operation_id: str = ""
    slots: int = 1
    takes_files: bool = False
    shares_activity: bool = False
    quick: bool = False  # Revision 1 only.


@dataclass(frozen=True)
class Step:
    scope_id: str
    role_id: str
    operation_id: str
    turn: int
    # The workflow to wake, should the operation have to wait. The activity fills it in.
    workflow_id: str = ""
    # The child workflow that led to this step has closed, so nothing will finish what it left open.
    child_closed: bool = False
    # Names the activity's attempt, and begins with its worker's id. The activity fills it in.
    holder: str = ""
    # The approval whose workflow that child was, if it was one.
    approval_id: str = ""
    calls_first: int = 0  # Revision 1 only.


@dataclass(frozen=True)
class PlannedCall:
    operation_id: str
    # A tool's declared name. A name that a model made up is content, and stays in SQL.
    label: str
    # It waits for one of the batch's slots, in a child workflow.
    delegates: bool = False
    # False for a write, and for whatever waits for a person or a child.
    shares_activity: bool = False
    quick: bool = False  # Revision 1 only.


@dataclass(frozen=True)
class Batch:
    """The calls of a turn that have yet to be made. After them comes the model's next turn."""

    scope_id: str
    role_id: str
    turn: int
    calls: list[PlannedCall] = field(default_factory=list)
    parallel: bool = False
    slots: int = 1
    # If not, only delegations take a slot.
    all_take_slots: bool = False
    # The child workflow that was making the calls has closed without finishing them.
    child_closed: bool = False

    @property
    def shares_activity(self) -> bool:
        """Its calls are made one after another, and none needs an activity of its own."""
        return all(call.shares_activity for call in self.calls) and not (self.parallel and len(self.calls) > 1)

    @property
    def next_turn(self) -> Step:
        operation_id = model_operation_id(self.role_id, self.turn + 1)
        return Step(self.scope_id, self.role_id, operation_id, self.turn + 1, child_closed=self.child_closed)

    @property
    def next_step(self) -> Step:
        return self.step_of(self.calls[0]) if self.calls else self.next_turn

    def step_of(self, call: PlannedCall) -> Step:
        return Step(self.scope_id, self.role_id, call.operation_id, self.turn)


@dataclass(frozen=True)
class Ending:
    """A workflow's result: how its run, its role in a run or its approval ended."""

    status: str
    # The code of the error, if there was one.
    error: str = ""


@dataclass(frozen=True)
class Verdict:
    """What the workflow does next.

    done: the operation is committed. ended: the role is over, or winding down. wait: come back after `seconds` or a
    signal. elsewhere: come back on another worker. compact, delegate, needs_approval: run `child_id`, then
    come back. `compact` serves any model call that a turn needs first.
    """

    next: Literal["done", "ended", "wait", "elsewhere", "compact", "delegate", "needs_approval"]
    seconds: float = 0
    child_id: str = ""
    label: str = ""
    # Where the role stands.
    batch: Batch | None = None
    # The steps that the activity took, for those who read a history.
    steps: list[str] = field(default_factory=list)
    # The visits of a flow to make, and whether others can begin at once too.
    visits: list[PlannedVisit] = field(default_factory=list)
    has_more: bool = False
    # Those of the workflow's `in_hand` that are over.
    ended_visits: list[str] = field(default_factory=list)
    # A role that has no ending to give was deleted.
    ending: Ending = Ending("deleted")
    ended_run_id: str = ""
    quick_calls: list[str] = field(default_factory=list)  # Revision 1 only.


def model_operation_id(role_id: str, turn: int) -> str:
    return f"{role_id}.{turn}"


def call_operation_id(turn_id: str, position: int) -> str:
    return f"{turn_id}.{position}"


def batch_workflow_id(role_id: str, turn: int) -> str:
    return f"{model_operation_id(role_id, turn)}.batch"


def reading_queue(task_queue: str) -> str:
    """Files are read on a queue of their own, so that a pile of scans takes no slot from a run."""
    return f"{task_queue}-reading"
