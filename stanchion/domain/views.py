"""Records as the API returns them and as events carry them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from stanchion.domain.agents import Agent, RoleLimits
from stanchion.domain.approvals import ApprovalStatus
from stanchion.domain.budget import Spend
from stanchion.domain.cards import Citation, Task
from stanchion.domain.checklists import Question
from stanchion.domain.effects import EffectStatus
from stanchion.domain.evidence import Sighting
from stanchion.domain.failure import Failure
from stanchion.domain.flows.definition import Flow
from stanchion.domain.forks import ForkPoint, Sent
from stanchion.domain.grids import Cell
from stanchion.domain.hooks import HookRecord
from stanchion.domain.passages import ReadingStatus, ReadingWarning
from stanchion.domain.signatures import Edit, Signature, Tally

RunStatus = Literal[
    "queued", "running", "awaiting_user", "reconciling", "succeeded", "failed", "stopped", "interrupted"
]
OPEN_STATUSES = ("queued", "running", "awaiting_user", "reconciling")
# Those of them in which it waits for no person.
BUSY_STATUSES = ("queued", "running")
OperationStatus = Literal["pending", "running", "succeeded", "failed", "denied", "invalid", "cancelled"]
OperationKind = Literal["model", "compaction", "tool", "delegation"]
DefinitionStatus = Literal["draft", "published", "deleting"]
QuestionStatus = Literal["pending", "answered", "cancelled"]

Item = TypeVar("Item")


class View(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True, validate_by_name=True)


class Page(View, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Event(View):
    """Something that happened. An event `X.…` has its record in `data["X"]`."""

    seq: int
    type: str
    at: datetime
    run_id: str | None
    data: dict[str, Any]


class Events(View):
    events: list[Event]


class AgentView(Agent):
    """The draft, and the number of the release that runs."""

    release: int | None
    status: DefinitionStatus
    draft_version: int = 1


class FlowView(Flow):
    """The draft, and the number of the release that runs."""

    release: int | None
    status: DefinitionStatus
    draft_version: int = 1


class DefinitionSummary(View):
    name: str
    # An agent's. A flow has none.
    mode: Literal["react", "plan"] | None = None
    release: int | None
    status: DefinitionStatus


class ReleaseView(View):
    version: int
    created_at: datetime
    warnings: list[str] = []


class WholeRelease(ReleaseView):
    definition: Agent | Flow


class Catalog(View):
    """The names that a definition may use."""

    tools: list[str]
    hooks: list[str]
    skills: list[str]
    mcp_servers: list[str]


class FileView(View):
    id: str
    name: str
    version: int
    content_hash: str
    size: int
    status: ReadingStatus = "ready"
    parser_revision: str | None = None
    # How many of its pages are pictures, and how many of those have been recognised.
    scans: int = 0
    scans_done: int = 0
    passages: int
    warnings: list[ReadingWarning]
    error: Failure | None = None
    # An answer that an earlier release stored for a repeated upload lacks it.
    owner: str | None = None
    project: str | None
    # The first version that the project can read.
    open_from: int | None = None
    created_at: datetime


class ConversationView(View):
    id: str
    agent: str
    project: str
    shared: bool
    owner: str
    title: str
    status: Literal["active", "deleting"]
    created_at: datetime


class MessageView(View):
    id: str
    conversation_id: str
    seq: int
    role: Literal["user", "assistant"]
    kind: Literal["question", "supplement", "answer", "report"]
    text: str
    files: list[str]
    run_id: str | None
    card_id: str | None
    seen: bool
    created_at: datetime


class Posted(View):
    message_id: str
    run_id: str
    disposition: Literal["started", "supplement"]
    card_id: str | None


class Card(View):
    id: str
    version: int
    pinned: bool
    dismissed: bool
    body: str
    task: Task


class Cards(View):
    cards: list[Card]
    replay_seq: int


class GridRowView(View):
    # From 1.
    position: int
    # None if the upload was refused.
    file_id: str | None
    file_name: str
    version: int
    cells: dict[str, Cell]
    # The file has a newer version than the one that was read.
    outdated: bool = False
    # What of the file was not read, or may have been misread.
    warnings: list[str] = []
    hidden: bool = False


class LearntView(View):
    version: int
    key: str
    examples: int
    created_at: datetime


class ChecklistView(View):
    """Its examples and learnt versions are those whose files the reader can read."""

    name: str
    owner: str
    project: str | None
    questions: list[Question]
    examples: int
    learnt: list[LearntView]


class ExampleView(View):
    file_id: str
    key: str
    answer: str | None
    quotes: list[str]
    by: str | None


class Sharing(View):
    """A conversation's cards as the members of its project would see them, and the files that they rest on."""

    cards: list[Card]
    files: list[FileView]


class RunView(View):
    id: str
    status: RunStatus
    agent: str
    release: int
    kind: Literal["foreground", "task", "flow"]
    conversation_id: str | None
    workflow_id: str
    output: Any
    citations: list[Citation]
    error: Failure | None
    usage: Spend
    limits: RoleLimits
    stop_requested: bool
    forked_from: ForkPoint | None = None
    # Whether it is of a kind that can be forked once it has ended.
    forkable: bool = False
    # Its text is withheld, because the reader cannot read one of its sources.
    hidden: bool = False
    created_at: datetime
    deadline: datetime | None
    finished_at: datetime | None


class FlowRunSummary(RunView):
    input_preview: str = ""


class RoleView(View):
    id: str
    run_id: str
    parent_id: str | None
    name: str
    executor: str | None
    step: int | None
    status: RunStatus
    model: str | None
    task: str
    plan: list[Any]
    output: Any
    error: Failure | None
    usage: Spend
    limits: RoleLimits
    created_at: datetime
    finished_at: datetime | None


class Attempt(View):
    """One try at a call. `unknown` means that its worker was lost before it saved an outcome."""

    number: int
    status: Literal["running", "succeeded", "failed", "cancelled", "unknown"]
    started_at: datetime
    error: Failure | None = None
    fragment: str | None = None
    # Of a tool that raised under `stanchion dev`.
    traceback: str | None = None


class OperationSummary(View):
    """An operation without its content, as events carry it."""

    id: str
    role_id: str
    kind: OperationKind
    name: str
    turn: int
    position: int | None
    status: OperationStatus
    # Set while a model call waits for its next attempt.
    retry_at: datetime | None = None


class OperationView(OperationSummary):
    run_id: str
    call_id: str | None
    epoch: int
    raw_arguments: str | None
    arguments: dict[str, Any] | None
    raw: Any
    effective: Any
    error: Failure | None
    hooks: list[HookRecord]
    attempts: list[Attempt]
    usage: Spend | None
    child_role_id: str | None
    # In a grid, the files that its text derives from, with their versions.
    basis: dict[str, int] | None = None
    approval_id: str | None
    effect_id: str | None
    # As it stands now. The rest is what the run was told at the time, which later news may have overruled.
    effect_status: EffectStatus | None = None
    started_at: datetime | None
    finished_at: datetime | None


class RunRecord(View):
    run: RunView
    roles: list[RoleView]
    operations: list[OperationView]


class BatchView(View):
    id: str
    role_id: str
    turn: int
    status: Literal["open", "settled"]
    operations: list[OperationSummary]


class EntryView(View):
    """One change to a role's context. Edits and summaries leave the entries that they replace in place."""

    run_id: str
    slot: int
    kind: str
    body: dict[str, Any]


class Forked(View):
    conversation_id: str
    run_id: str
    # Of the workspace, since they have changed or gone.
    missing_files: list[str]


class Stop(View):
    id: str
    status: RunStatus
    stop_requested: bool


class Action(View):
    tool: str
    arguments: dict[str, Any]


class ApprovalView(View):
    id: str
    run_id: str
    operation_id: str
    status: ApprovalStatus
    action: Action
    requester: str
    project: str
    role: str
    allow_self: bool
    binding_hash: str
    expires_at: datetime
    decided_by: str | None
    decided_at: datetime | None
    reason: str | None
    # Events that an earlier release stored lack these six.
    evidence: list[Sighting] = []
    tallies: list[Tally] = []
    decisions: list[Signature] = []
    version: int = 1
    edit: Edit | None = None
    replaced_by: str | None = None
    # In a fork, the calls of this tool that its relatives had dispatched.
    already_sent: list[Sent] | None = None
    hidden: bool = False
    created_at: datetime

    def without_quotes(self) -> "ApprovalView":
        return self.model_copy(update={"evidence": [each.without_quote() for each in self.evidence]})


class Resolution(View):
    outcome: Literal["happened", "did_not_happen"]
    note: str
    by: str
    at: datetime


class EffectView(View):
    id: str
    run_id: str
    operation_id: str
    tool: str
    arguments: dict[str, Any]
    requester: str
    role: str
    status: EffectStatus
    receipt: Any
    fresh_write: bool
    cancel_requested_after_dispatch: bool
    error: Failure | None
    resolution: Resolution | None
    has_lookup: bool
    awaits_receipt: bool
    lookups: int
    lookup_problem: str | None
    hidden: bool = False
    created_at: datetime


class QuestionView(View):
    id: str
    run_id: str
    status: QuestionStatus
    question: str
    options: list[str]
    answer: str | None
    # Events that an earlier release stored lack these four. In a flow, `agent` is the flow's name.
    agent: str | None = None
    conversation_id: str | None = None
    answered_by: str | None = None
    answered_at: datetime | None = None
    created_at: datetime


class NoticeView(View):
    """Something that one person must know. `seq` is the number of its event."""

    id: str
    run_id: str
    conversation_id: str | None
    seq: int
    code: str
    message: str
    effect_id: str | None
    card_id: str | None
    created_at: datetime
    read_at: datetime | None


class MemoryView(View):
    scope: str
    key: str
    value: Any
    version: int
    expires_at: datetime | None


class Deleting(View):
    status: Literal["deleting"] = "deleting"


class Loss(View):
    total: int = 0
    # How many of them are not the caller's own.
    others: int = 0


class Losses(View):
    conversations: Loss = Loss()
    runs: Loss = Loss()
    memory_entries: Loss = Loss()
    workspace_files: Loss = Loss()
    grid_rows: Loss = Loss()
    examples: Loss = Loss()
    schedules: Loss = Loss()


class SignedIn(View):
    token: str


class Me(View):
    name: str
    roles: list[str]
    projects: list[str]
    model: str
    temporal_ui: str | None
    temporal_namespace: str
    max_upload_bytes: int


class Started(View):
    run_id: str


class VisitView(View):
    id: str
    node: str = Field(validation_alias="name")
    step: int
    item_index: int | None
    status: RunStatus
    error: Failure | None


class FlowInput(View):
    """The fields that a flow reads of its input, those that it tests with `has`, and whether it takes it whole."""

    required: list[str]
    optional: list[str]
    whole: bool
    # Whether it reads `files`.
    files: bool = False


class FlowGraph(View):
    run_id: str
    flow: Flow
    input: Any
    state: dict[str, Any]
    visits: list[VisitView]
