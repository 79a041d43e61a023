"""What goes into a turn's request, and what a turn costs."""

from sqlalchemy import event

from stanchion.domain.context import Context
from stanchion.store.operations.work import ToolAnswer
from tests.support.agent_runs import app_with, echo
from tests.support.by_hand import PlayedRun, publish

ECHO = ("echo", {})


def take_turn(run, result):
    run.record(run.claim(*run.calls(ECHO)), ToolAnswer(result))


def test_a_late_turn_reads_no_more_of_the_context_than_an_early_one(database, monkeypatch):
    run = PlayedRun(publish(app_with(echo, limits={"loops": 300}), database, model_window=10**7), "helper")
    folded, extended = [], Context.extended

    def counting(context, entries):
        folded.extend(entries := list(entries))
        return extended(context, entries)

    def cost_of_a_turn():
        statements = []
        event.listen(database.engine, "before_cursor_execute", note := lambda *_: statements.append(1))
        folded.clear()
        take_turn(run, "A large result. " * 1000)
        event.remove(database.engine, "before_cursor_execute", note)
        return len(statements), len(folded)

    monkeypatch.setattr(Context, "extended", counting)
    costs = [cost_of_a_turn() for _ in range(200)]

    # The least of ten, since a cache that lapses adds a statement now and then.
    for measure in zip(*costs, strict=True):
        assert 0 < min(measure[-10:]) <= min(measure[:10])
