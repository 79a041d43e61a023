"""A record with its ids and states, and none of the text that may derive from a closed source."""

from typing import Any, TypeVar

from stanchion.domain import views
from stanchion.domain.cards import Citation, Finding, Result, Source, Task
from stanchion.domain.failure import Failure

HIDDEN = "Hidden, because it rests on a file that was deleted or that you cannot read."

AnyView = TypeVar("AnyView", bound=views.View)
Quote = TypeVar("Quote", Source, Citation)


def _error(error: Failure | None) -> Failure | None:
    return error and Failure(code=error.code, message=HIDDEN)


def _quote(quote: Quote) -> Quote:
    return quote.model_copy(update={"file_name": "", "location": "", "quote": "", "content_hash": ""})


def _finding(finding: Finding) -> Finding:
    kept = finding.model_dump(include={"id", "revision", "kind", "status"})
    return Finding(**kept, key=finding.id, text="", sources=[_quote(source) for source in finding.sources])


def hidden_task(task: Task) -> Task:
    written_by_a_model = task.parent_run_id is not None and task.source_message_id is None
    blanks: dict[str, Any] = {
        "basis": "unavailable",
        "title": "A task with a closed source",
        "goal": "" if written_by_a_model else task.goal,
        "files": {},
        "phase": None,
        "findings": [_finding(finding) for finding in task.findings],
        "result": task.result and Result(conclusion=""),
        "error": _error(task.error),
    }
    return task.model_copy(update=blanks | dict.fromkeys(("focus", "remaining", "next_step"), ""))


def without_text(view: AnyView) -> AnyView:
    blanks = _blanks(view)
    if hasattr(view, "error"):
        blanks["error"] = _error(view.error)
    return view.model_copy(update=blanks)


def _blanks(view: views.View) -> dict[str, Any]:
    match view:
        case views.RunView():
            return {"hidden": True, "output": None, "citations": [_quote(each) for each in view.citations]}
        case views.MessageView() if view.role == "assistant":
            return {"text": HIDDEN}
        case views.RoleView():
            return {"task": HIDDEN, "plan": [], "output": None}
        case views.EntryView():
            return {"body": {"content": HIDDEN}}
        case views.OperationView():
            return {
                **dict.fromkeys(("raw_arguments", "arguments", "raw", "effective")),
                "hooks": [hook.model_copy(update={"reason": None, "patch": None}) for hook in view.hooks],
                "attempts": [
                    each.model_copy(update={"error": _error(each.error), "fragment": None}) for each in view.attempts
                ],
            }
        case views.ApprovalView():
            return {"action": views.Action(tool=view.action.tool, arguments={}), "reason": None}
        case views.EffectView():
            return {"arguments": {}, "receipt": None, "lookup_problem": None}
        case views.QuestionView():
            return {"question": HIDDEN, "options": [], "answer": None}
    return {}
