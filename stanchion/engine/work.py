"""What a transaction hands to a worker to do outside it, and what comes back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from stanchion.domain.access import Principal
from stanchion.domain.approvals import Approval
from stanchion.domain.cards import Finding
from stanchion.domain.checklists import Question
from stanchion.domain.declarations import HookDeclaration, ServerDeclaration, ToolDeclaration
from stanchion.domain.evidence import Sighting
from stanchion.domain.failure import Failure
from stanchion.domain.hooks import Call, HookOutcome
from stanchion.domain.messages import ModelFailure, ModelRequest, Reply
from stanchion.domain.skills import SkillPin
from stanchion.domain.steps import Step, Verdict
from stanchion.domain.workspaces import WorkspaceRef
from stanchion.engine.walk import Walk
from stanchion.review.cell_questions import Draft
from stanchion.review.survey.report import Report

if TYPE_CHECKING:
    from stanchion.engine.calls.kind import Kind


class Superseded(Exception):
    """Another worker has claimed the operation, or its run has ended."""


class StillRunning(Exception):
    """An earlier attempt is doing the operation's job, in a worker that lives."""


@dataclass(frozen=True)
class Claim:
    walk: Walk
    run_id: str
    epoch: int
    revision: int
    # As it stood then. It can only move later.
    deadline: datetime | None
    # The tool's name, or the kind of model call.
    subject: str

    @property
    def step(self) -> Step:
        return self.walk.step


@dataclass(frozen=True)
class BeginHook:
    """A job with nothing to do, which is its own outcome. The commit after it marks the hook as running."""

    hook: HookDeclaration


@dataclass(frozen=True)
class RunHook:
    hook: HookDeclaration
    call: Call
    # For a hook with no timeout of its own.
    timeout: float
    # Run in turn, with no commit between them, for as long as each passes.
    then: tuple[HookDeclaration, ...] = ()


@dataclass(frozen=True)
class AskModel:
    request: ModelRequest
    first_output_seconds: float
    silence_seconds: float
    attempt: int
    # Whether its text may go to readers as it comes.
    is_live: bool


@dataclass(frozen=True)
class Examine:
    tool: ToolDeclaration
    arguments: dict[str, Any]
    operation_id: str
    role_id: str
    # The rules to meet if none of the tool's own applies.
    at_least: list[Approval] = field(default_factory=list)


@dataclass(frozen=True)
class GivenFile:
    name: str
    content_hash: str
    blob_id: str
    # The blob that holds its passages, or why it has none.
    reading: str | Failure


@dataclass(frozen=True)
class RunTool:
    tool: ToolDeclaration
    arguments: dict[str, Any]
    timeout: float
    operation_id: str
    role_id: str
    run_id: str
    principal: Principal
    project: str
    approved_by: str | None
    # How much of a result the model will be shown.
    room_tokens: int
    epoch: int
    workspace: WorkspaceRef
    skills: list[SkillPin]
    # How long past its timeout a write, once sent, is still waited for.
    late_seconds: float = 0
    # For its `File` parameters, by label.
    files: Mapping[str, GivenFile] = field(default_factory=dict)


@dataclass(frozen=True)
class ListTools:
    servers: list[ServerDeclaration]
    principal: Principal


@dataclass(frozen=True)
class SurveyMaterial:
    run_id: str
    goal: str
    # By source, how many tokens of it the rules read.
    shares: Mapping[int, int]
    # Whether answers may come from beyond those.
    may_search: bool
    # If not, changes and proofs are only leads.
    host_publishes: bool
    most_leads: int


@dataclass(frozen=True)
class LearnChecklist:
    principal: Principal
    checklist_id: str
    questions: list[Question]


@dataclass(frozen=True)
class FillRow:
    principal: Principal
    card_id: str
    position: int
    questions: list[Question]
    checklist_id: str | None
    learnt: Mapping[str, int]
    # How much of the file a model is shown for each question. None if there is no model.
    passage_tokens: int | None


GridJob = LearnChecklist | FillRow
Job = GridJob | SurveyMaterial | ListTools | BeginHook | RunHook | AskModel | Examine | RunTool


@dataclass(frozen=True)
class Work:
    claim: Claim
    job: Job


@dataclass(frozen=True)
class HookAnswer:
    outcome: HookOutcome
    reason: str | None = None
    patch: dict[str, Any] | None = None
    # How many of the job's hooks passed before the one that gave this.
    passed_first: int = 0


@dataclass(frozen=True)
class ModelAnswer:
    """A reply, a failure, or None if the call was interrupted."""

    result: Reply | ModelFailure | None
    had_output: bool
    fragment: str = ""


@dataclass(frozen=True)
class Examined:
    # Those that apply.
    rules: list[Approval] = field(default_factory=list)
    evidence: list[Sighting] = field(default_factory=list)
    # The version of each file in the evidence.
    files: dict[str, int] = field(default_factory=dict)
    refusal: Failure | None = None


@dataclass(frozen=True)
class ToolAnswer:
    value: Any = None
    failure: Failure | None = None
    # Workspace files that the call saved, with their hashes, or removed.
    files: Mapping[str, str | None] = field(default_factory=dict)
    traceback: str | None = None

    @classmethod
    def of(cls, result: Any) -> "ToolAnswer":
        return cls(failure=result) if isinstance(result, Failure) else cls(result)


@dataclass(frozen=True)
class StoreChange:
    """A built-in tool's whole effect. It commits with the tool's raw result, and so happens exactly once."""

    apply: Callable[["Kind", dict[str, Any]], Any]


@dataclass(frozen=True)
class Interrupted:
    """The job was given up because its run is stopping or out of time."""


@dataclass(frozen=True)
class ToolLists:
    by_server: dict[str, list[ToolDeclaration]] | Failure


@dataclass(frozen=True)
class Surveyed:
    # None if the rules failed.
    report: Report | None
    findings: list[Finding] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    # By source, how many passages the rules read.
    read: Mapping[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Taught:
    # By question. None if the learning failed.
    versions: dict[str, int] | None


@dataclass(frozen=True)
class RowRead:
    drafts: dict[str, Draft] | Failure
    # The files of the examples in the drafts, with their versions.
    examples: dict[str, int] = field(default_factory=dict)


Outcome = (
    Taught
    | RowRead
    | Surveyed
    | ToolLists
    | BeginHook
    | HookAnswer
    | ModelAnswer
    | Examined
    | ToolAnswer
    | StoreChange
    | Interrupted
)


# A job to do, a step to claim, or the end of the activity.
Progress = Work | Walk | Verdict
