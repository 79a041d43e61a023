"""Whether each passage that an answer cites had been shown to its model."""

import re
from collections.abc import Iterator
from typing import Any

from stanchion.domain.material import labels_in
from stanchion.domain.schemas import as_text
from stanchion.domain.scoring.evidence import Evidence, named
from stanchion.domain.views import RoleView

# In JSON, the `n` of an escaped line break would join the label that follows it.
_ESCAPE = re.compile(r"\\[nrt]")


def faults(evidence: Evidence) -> Iterator[str]:
    for role in _answers(evidence):
        shown = {citation.label for citation in evidence.run.citations if citation.given}
        if evidence.run.kind == "flow":
            shown.update(_labels(role.task))
        for call in evidence.calls_beneath[role.id]:
            # A refusal may repeat the very label that the model made up.
            if call.kind == "tool" and call.status == "succeeded":
                shown.update(_labels(call.effective))
        for label in _labels(role.output):
            if label not in shown:
                yield f"{named(role)} cites {label}, which it was never shown."


def _answers(evidence: Evidence) -> list[RoleView]:
    """The roles whose answer is the run's or enters its state, and not an executor's, which only its planner reads."""
    return [role for role in evidence.roles if role.model and not role.executor and role.status == "succeeded"]


def _labels(value: Any) -> list[str]:
    return labels_in(_ESCAPE.sub(" ", as_text(value)))


def examined(evidence: Evidence) -> dict[str, int]:
    return {"citation": sum(len(_labels(role.output)) for role in _answers(evidence))}
