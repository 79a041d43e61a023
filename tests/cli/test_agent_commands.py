"""The commands run in this process, except where a process of their own is the point."""

import json
import re
import runpy
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from stanchion import Agent, App, Deny
from stanchion.testing import ScriptedModel, call, http_error, say
from tests.support.agent_runs import Run
from tests.support.commands import remote
from tests.support.refunds import Case, refund
from tests.support.waiting import wait_until

PLANNER = Path(__file__).parents[2] / "examples" / "planner" / "app.py"
LINES = [{"sku": "D-1", "quantity": 12}, {"sku": "C-2", "quantity": 30}]


def plain_app(**definition):
    app = App()
    app.add(Agent(name="agent", **definition))
    return app


def quoting(request):
    if "update_plan" in request.tool_names:
        if request.tool_results:
            return "9,048.75 euros, on 17 March."
        first, second = (
            call("delegate", {"executor": name, "task": "The order."}) for name in ("warehouse", "accounts")
        )
        return first + second
    if not request.tool_results:
        return call("list_products")
    if len(request.tool_results) == 2:
        return request.tool_results[1]
    if "price_order" in request.tool_names:
        return call("price_order", {"lines": LINES})
    return call("delivery_date", {"lines": LINES, "ordered_on": "2027-03-04"})


def test_the_starter_app_runs_is_stopped_by_ctrl_c_and_can_be_inspected_with_no_server(stanchion, shell):
    assert stanchion("init", shell.folder)[0] == 0
    script = [call("order_status", {"order_id": "A17"}), say("It ", "has").held_until(threading.Event())]
    with ScriptedModel(script) as model:
        settings = {"STANCHION_MODEL": "openai-chat:scripted", "OPENAI_BASE_URL": model.url}
        command = shell.start("run", "support", "Where is A17?", "--app", "app.py", **settings)
        assert model.wait_for_requests(2, timeout=90)[1].tool_results == ["shipped"]
        run_id = command.wait_for("Calling order_status").stderr.partition("Started ")[2].split()[0]
        command.signal(signal.SIGINT).finish()

    assert (command.status, "Stopped the run." in command.stderr) == (130, True)
    assert json.loads(stanchion("inspect", run_id, "--json")[1])["run"]["stop_requested"]
    assert "result: shipped" in stanchion("inspect", run_id)[1]
    status, _, error = stanchion("run", "support", "Where is A17?")
    assert status == 2
    assert "needs the code of cap_refunds, order_status, refund" in error


def test_the_starters_own_test_passes(stanchion, tmp_path):
    stanchion("init", "shop")

    tested = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path / "shop", capture_output=True, text=True)

    assert "1 passed" in tested.stdout


def test_init_overwrites_nothing(stanchion, tmp_path):
    (tmp_path / "test_app.py").write_text("mine")

    status, _, error = stanchion("init", ".")

    assert (status, "test_app.py" in error) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("test_app.py", "mine")]
    assert stanchion("init", "test_app.py")[0] == 2


def test_publish_releases_only_what_changed(stanchion, tmp_path):
    stanchion("init", ".")
    app = tmp_path / "app.py"

    assert stanchion("publish", app)[:2] == (0, "support: release 1 (new)\n")
    assert stanchion("publish", app)[:2] == (0, "support: release 1 (unchanged)\n")
    app.write_text(app.read_text().replace("Help customers", "Help our customers"))
    assert json.loads(stanchion("publish", app, "--json")[1]) == [
        {"kind": "agent", "name": "support", "version": 2, "changed": True, "warnings": []}
    ]
    app.write_text(app.read_text().replace('"idempotent"', '"write"'))
    assert "warning: The tool refund writes, but has no lookup" in stanchion("publish", app)[2]
    app.write_text(app.read_text().replace('"write"', '"idempotent", lookup=print'))
    status, _, error = stanchion("publish", app)
    assert (status, "warning: The tool refund is idempotent, so its lookup is never called" in error) == (0, True)
    status, _, error = stanchion("publish", app, STANCHION_URL="http://127.0.0.1:1")
    assert (status, "STANCHION_DATABASE_URL" in error) == (2, True)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            "tools=['start_backgrund_task'], hooks=['guard']",
            ["a.tools[0]: there is no tool", "Did you mean 'start_background_task'?", "a.hooks[0]: there is no hook"],
        ),
        (
            "instruction='Hi', limits={'loops': 0}",
            ["faulty.py, line 3", "Did you mean 'instructions'?", "limits.loops: Input should be greater than 0"],
        ),
    ],
)
def test_a_faulty_definition_gets_all_its_faults_with_their_places(stanchion, tmp_path, fields, expected):
    (tmp_path / "faulty.py").write_text(
        f"from stanchion import Agent, App\napp = App()\napp.add(Agent(name='a', {fields}))"
    )

    status, output, error = stanchion("publish", "faulty.py")

    assert (status, output) == (2, "")
    assert [part for part in expected if part not in error] == []


def test_the_planner_example_quotes_and_inspect_draws_it_alike_from_the_api_and_the_database(stanchion, start_stack):
    stack = start_stack(runpy.run_path(str(PLANNER))["app"], quoting)

    status, output, _ = stanchion("run", "quotes", "12 desks and 30 chairs", **remote(stack))

    answer, _, summary = output.splitlines()
    assert (status, answer) == (0, "9,048.75 euros, on 17 March.")
    assert summary.endswith("8 loops · 6 tool calls · 80 tokens in, 40 out")
    date, price = stack.model.requests[-1].tool_results
    assert (date, json.loads(price)["total"]) == ("2027-03-17", "9048.75")
    assert "260.00" not in json.dumps([request.json for request in stack.model.requests])
    run_id = summary.split()[0]
    tree = stanchion("inspect", run_id, **remote(stack))[1]
    assert tree == stanchion("inspect", run_id, STANCHION_DATA=stack.settings.data)[1]
    depths = [
        tree[: tree.index(text)].rpartition("\n")[2].index("── ") // 4
        for text in (
            "quotes · succeeded",
            "delegate {",
            "warehouse · succeeded",
            "list_products {}",
            "hook hide_purchase",
        )
    ]
    assert depths == [0, 1, 2, 3, 4]
    for place in ({"STANCHION_URL": stack.url}, {"STANCHION_DATA": stack.settings.data}):
        assert stanchion("inspect", run_id, **place, STANCHION_TOKEN=stack.token("ben"))[:2] == (2, "")


def test_a_failed_run_exits_1_and_inspect_shows_why_as_plain_text(stanchion, start_stack):
    app = plain_app(tools=["pay"], hooks=["refuse"])
    app.tool(name="pay")(lambda: None)
    app.hook("before_tool", name="refuse", version="2")(lambda call: Deny("[bold]no\x1b[2J"))
    stack = start_stack(app, [http_error(429, "Slow down"), call("pay"), http_error(400, "No such model")])

    status, output, progress = stanchion("run", "agent", "Pay.", "--json", **remote(stack))

    run = json.loads(output)
    assert (status, run["error"]["code"]) == (1, "model_error")
    assert re.search(r"Trying again at \d+:\d+:\d+\. .*HTTP 429 \(Slow down\)", progress)
    tree = stanchion("inspect", run["id"], **remote(stack))[1]
    assert "hook refuse@2 denied: [bold]no[2J" in tree
    assert "No such model" in tree


def test_run_follows_the_card_of_its_files_and_refuses_an_unreadable_one(stanchion, start_stack, tmp_path):
    stack = start_stack(plain_app(), model="offline")
    (tmp_path / "plan.md").write_text("The launch date is 3 March 2027.\n")
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")

    status, output, _ = stanchion("run", "agent", "When?", "--file", "plan.md", "--json", **remote(stack))

    run = json.loads(output)
    assert (status, run["status"], run["card"]["task"]["execution_state"]) == (0, "succeeded", "completed")
    status, _, error = stanchion("run", "agent", "When?", "--file", "plan.md", "--file", "broken.pdf", **remote(stack))
    assert (status, "broken.pdf" in error) == (2, True)


@pytest.mark.parametrize("by", ["root", "operator"])
def test_stop_ends_a_run_through_the_api_or_the_database(stanchion, start_stack, by):
    stack = start_stack(plain_app(), [say("Never ", "finished").held_until(threading.Event())])
    run = Run(stack, agent="agent", user="ana")
    stack.model.wait_for_requests(1)
    place = remote(stack, by, roles=["admin"]) if by == "root" else {"STANCHION_DATA": stack.settings.data}

    assert stanchion("stop", run.id, **place)[0] == 0

    assert run.ended()["status"] == "stopped"
    assert stanchion("stop", run.id, **place)[:2] == (0, f"{run.id} is stopped.\n")
    assert [stop["by"] for stop in run.records("stop.requested")] == [by]
    status, _, error = stanchion("stop", "run_0", **place)
    assert (status, "no run run_0" in error) == (2, True)


def test_inspect_shows_that_a_writes_result_came_from_no_attempt_of_its_own(stanchion, refunds, ledger):
    ledger.mishaps.append("lose_answer")
    ledger.lookups = "blind"
    case = Case(refunds([refund(), "done"], approval=None))
    effect = case.effect(status="reconciling")
    wait_until(lambda: case.operations("tool")[0]["attempts"][0]["status"] == "unknown")
    ledger.lookups = "honest"
    case.client.reconcile_effect(effect["id"])
    assert case.ended()["status"] == "succeeded"

    tree = stanchion("inspect", case.id, **remote(case.stack, "tester"))[1]

    assert re.search(r"attempt 1: .*response\. It may have taken effect.*\n.*result: ", tree)
