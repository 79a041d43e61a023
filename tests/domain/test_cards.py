from itertools import product
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stanchion.domain.cards import ExecutionState, Finding, card_body, check_transition
from stanchion.domain.errors import Conflict
from tests.support.tasks import resolver, task

STATES = get_args(ExecutionState)
ENDED = ("completed", "failed", "interrupted")


def finding(**fields):
    source = resolver({"s1.1": "The fee is $500."})("s1.1")
    return Finding(id="1", key="fee", revision=1, kind="analysis", sources=[source], **fields)


def test_exactly_the_legal_moves_are_allowed():
    illegal = {*product(ENDED, STATES), ("running", "queued"), ("awaiting_user", "queued")}
    illegal |= {("queued", "completed"), ("queued", "awaiting_user"), ("awaiting_user", "completed")}

    for old, new in product(STATES, STATES):
        if (old, new) in illegal:
            with pytest.raises(Conflict, match=f"is {old}"):
                check_transition(task(execution_state=old), new)
        else:
            check_transition(task(execution_state=old), new)


@pytest.mark.parametrize("state", STATES)
def test_a_task_with_no_current_finding_says_so_and_an_ended_one_shows_no_work(state):
    body = card_body(task(execution_state=state, focus="Reading", findings=[finding(text="Old", status="retracted")]))

    assert "nothing to show" in body.lower() or "No findings yet" in body
    assert "Old" not in body
    assert ("Reading" in body) == (state not in ENDED)


@given(st.text(alphabet="a“”() \n\r\u2028"))
def test_a_models_words_never_get_a_line_that_could_pass_for_a_quote(words):
    shown = task(focus=words, next_step=words, findings=[finding(text=words, impact=words, assumptions=words)])

    quotes = [line for line in card_body(shown).splitlines() if line.lstrip().startswith("“")]

    assert quotes == ["  “The fee is $500.” (plan.md, Schedule)"]
