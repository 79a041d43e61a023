"""Runs of an agent with an MCP server, at points where the server's tools have not been listed."""

import pytest

from stanchion import Agent, App
from stanchion.domain.checklists import Question
from stanchion.domain.grids import Cell, NewGrid
from stanchion.domain.steps import Step
from stanchion.domain.views import Loss
from stanchion.engine.commands import grids
from stanchion.engine.deletion import erasure, losses, preparation
from stanchion.engine.work import HookAnswer, ListTools, RowRead
from stanchion.review.cell_questions import Draft
from stanchion.store.tables import CardRow, ConversationRow
from tests.support.by_hand import ANA, PlayedTask, follow_file, publish, upload


def host_with(database, *hooks):
    app = App()
    app.mcp("srv", command=["never-started"], effect="read")
    app.hook("before_tool", name="watch")(lambda call: None)
    app.add(Agent(name="clerk", mcp_servers=["srv"], hooks=list(hooks)))
    return publish(app, database)


class PlayedGrid(PlayedTask):
    def _start(self, agent, files):
        self._converse_with(agent)
        wanted = NewGrid(files=files, agent=agent, questions=[Question(key="rent", ask="Rent?")], use_model=False)
        self.card_id = self.write(grids.start_grid, self.host, ANA, self.scope, wanted).id
        return self.write(lambda db: db.get(CardRow, self.card_id).run_id)


@pytest.fixture
def filled(database):
    file = upload(database, "The rent is 900.")
    grid = PlayedGrid(host_with(database), "clerk", files=[file])
    grid.record(grid.claim(grid.next_turn()), RowRead({"rent": Draft(cell=Cell(status="not_found"))}))
    assert grid.claim(grid.next_turn()).ending.status == "succeeded"
    return grid, file


def test_a_conversation_with_a_grid_can_be_deleted(filled, database, write):
    grid, _ = filled

    write(erasure.erase, grid.scope, None)

    assert write(lambda db: db.get(ConversationRow, grid.scope)) is None


def test_a_file_of_a_grid_can_be_deleted(filled, database, write):
    _, file = filled
    assert write(losses.of_file, ANA, file).grid_rows == Loss(total=1, others=0)

    write(preparation.delete_file, ANA, file)
    write(preparation.note_file_changes, [file])

    assert follow_file(database, file)


def test_the_hosts_findings_pass_a_tool_hook_before_the_server_is_asked(database):
    task = PlayedTask(
        host_with(database, "watch"), "clerk", files=[upload(database, "Notice is forty-five (60) days.")]
    )
    turn = task.next_turn()
    checkpoint = Step(task.scope, task.root, task.claim(turn).child_id, 1)

    assert task.record(task.claim(checkpoint), HookAnswer("passed")).next == "done"

    assert isinstance(task.claim(turn).job, ListTools)
    assert [each.kind for each in task.card().task.findings] == ["verified"]
