"""Runs every check."""

from typing import Literal

from stanchion.domain.scoring import approvals, budgets, citations, order, steps
from stanchion.domain.scoring.evidence import Evidence
from stanchion.domain.text import counted
from stanchion.domain.views import View

_CHECKS = {
    "order": (order.faults, order.examined),
    "each_step_once": (steps.faults, steps.examined),
    "citations_exist": (citations.faults, citations.examined),
    "approvals_before_effects": (approvals.faults, approvals.examined),
    "budgets_kept": (budgets.faults, budgets.examined),
}
_BEYOND_RULES = {
    "semantic_support": "No rule can tell whether a cited passage means what is claimed.",
    "model_quality": "No rule can tell whether the answer is a good one.",
}


class Check(View):
    name: str
    status: Literal["passed", "failed", "not_scored"]
    # What was examined, or why nothing was.
    detail: str
    faults: list[str] = []


class Score(View):
    run_id: str
    passed: bool
    checks: list[Check]


def score(evidence: Evidence) -> Score:
    checks = []
    for name, (find_faults, examined) in _CHECKS.items():
        faults = list(dict.fromkeys(find_faults(evidence)))
        detail = ", ".join(counted(number, noun) for noun, number in examined(evidence).items())
        checks.append(Check(name=name, status="failed" if faults else "passed", detail=detail, faults=faults))
    checks += [Check(name=name, status="not_scored", detail=why) for name, why in _BEYOND_RULES.items()]
    return Score(run_id=evidence.run.id, passed=not any(check.faults for check in checks), checks=checks)
