"""One `dev`, whose app is edited as it runs."""

import json
import signal
from contextlib import closing

import pytest

from stanchion import Agent, App, Client
from stanchion.testing import ScriptedModel, call
from tests.support.commands import Shell
from tests.support.waiting import wait_until

APP = """
import json
import time
from pathlib import Path

from shop import prices
from stanchion import Agent, App, Approval

LEDGER = Path("ledger.json")
PAID = json.loads(LEDGER.read_text())


def lifespan():
    yield  # Opens.


app = App(lifespan=lifespan)
app.skills("skills")


@app.tool(effect="read")
def price() -> int:
    import late

    return prices.PRICE + late.TAX


@app.tool(effect="write")
def pay() -> int:
    Path("sent").touch()
    while not Path("answered").exists():
        time.sleep(0.02)
    LEDGER.write_text(json.dumps([*PAID, prices.PRICE]))
    return prices.PRICE


@app.tool(effect="write", approval=Approval(allow_self=True, role="admin"))
def refund() -> int:
    return prices.PRICE


def divide():
    return 1 / 0


app.tool(effect="read", name="bad_read")(divide)
app.tool(effect="write", name="bad_write")(divide)
TOOLS = ["price", "pay", "refund", "bad_read", "bad_write"]
app.add(Agent(name="desk", instructions=Path("prompt.md").read_text(), tools=TOOLS, skills=["tone"]))
"""
FILES = {
    "app.py": APP,
    "shop/prices.py": "PRICE = 10\n",
    "late.py": "TAX = 0\n",
    "prompt.md": "Be brief.",
    "ledger.json": "[]",
    "skills/tone/SKILL.md": "---\nname: tone\ndescription: How to write.\n---\nPlainly.\n",
}


def reply(request):
    return str(request.tool_results[-1]) if request.tool_results else call(request.user_texts[-1])


class Desk:
    def __init__(self, shell, model):
        self.shell, self.model = shell, model
        for name, text in FILES.items():
            self.write(name, text)
        self.dev = shell.dev("app.py")
        self.client = Client(shell.dev_json()["url"], shell.dev_json()["token"])

    def write(self, name, text):
        (path := self.shell.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (whole := path.with_name(f".{path.name}")).write_text(text)
        whole.replace(path)

    def said(self, words):
        return (self.dev.stdout + self.dev.stderr).count(words)

    def save(self, name, text, answer="Reloaded"):
        before = self.said(answer)
        self.write(name, text)
        wait_until(lambda: self.said(answer) > before or self.dev.process.poll() is not None, 30)
        assert self.dev.process.poll() is None, self.dev.stderr

    def start(self, tool, **message):
        return self.client.send_message(self.client.create_conversation("desk")["id"], tool, **message)["run_id"]

    def ask(self, tool, **message):
        return self.client.get_run(self.start(tool, **message), wait=60)

    def release(self):
        return self.client.get_agent("desk")["release"]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, temporal_address):
    folder = tmp_path_factory.mktemp("reloading")
    with ScriptedModel(reply) as model:
        settings = {"STANCHION_MODEL": "openai-chat:scripted", "OPENAI_BASE_URL": model.url}
        settings |= {"TEMPORAL_ADDRESS": temporal_address, "STANCHION_TASK_QUEUE": folder.name}
        with closing(Shell(folder, **settings, STANCHION_DRAIN_SECONDS="0", PYTHONDONTWRITEBYTECODE="")) as shell:
            desk = Desk(shell, model)
            with desk.client:
                yield desk
            desk.dev.signal(signal.SIGTERM)
            assert desk.dev.process.wait(60) == 0


def test_an_edit_to_a_module_a_prompt_or_a_skill_takes_effect(desk):
    desk.save("shop/prices.py", "PRICE = 20\n")
    assert desk.ask("price")["output"] == "20"
    desk.save("late.py", "TAX = 1\n")
    assert desk.ask("price")["output"] == "21"
    desk.save("late.py", "TAX = 0\n")

    release = desk.release()
    desk.save("prompt.md", "Be very brief.")
    desk.save("skills/tone/examples.md", "A new file.")
    assert desk.release() == release + 2
    assert desk.ask("price")["output"] == "20"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def divide():", "def divide(:", "SyntaxError"),
        ('TOOLS = ["price"', 'TOOLS = ["prize"', "Did you mean 'price'"),
        ("yield  # Opens.", "yield {}['no database']", "lifespan raised KeyError"),
    ],
)
def test_a_broken_app_is_reported_and_the_earlier_one_goes_on(desk, old, new, cause):
    before = desk.ask("price")["output"]

    desk.save("app.py", APP.replace(old, new).replace("late.TAX", "1000"), "The earlier app goes on")

    assert desk.said(cause) == 1
    assert desk.ask("price")["output"] == before


def test_a_missing_module_is_noticed_once_it_is_there_and_then_mended(desk):
    desk.save("app.py", f"import extra\n{APP}", "No module named 'extra'")
    desk.save("extra.py", "raise SystemExit('not yet')", "not yet")
    desk.save("extra.py", "")


def test_a_write_in_flight_finishes_first_and_a_waiting_approval_survives(desk):
    desk.save("shop/prices.py", "PRICE = 30\n")
    waiting, paying = desk.ask("refund"), desk.start("pay")
    wait_until((desk.shell.folder / "sent").exists)
    reloads = desk.said("Reloaded")

    desk.save("shop/prices.py", "PRICE = 40\n", "changed.")
    later = desk.start("price")
    assert desk.client.get_run(later, wait=1)["status"] == "queued"
    assert desk.said("Reloaded") == reloads
    desk.write("answered", "")

    assert [desk.client.get_run(each, wait=60)["output"] for each in (paying, later)] == ["30", "40"]
    assert json.loads((desk.shell.folder / "ledger.json").read_text()) == [30]
    [approval] = desk.client.list_approvals(status="pending")["items"]
    desk.client.decide_approval(approval["id"], "approve", approval["binding_hash"])
    assert wait_until(lambda: desk.client.get_run(waiting["id"])["output"]) == "40"
    assert desk.said("Reloaded") == reloads + 1


def test_a_run_whose_tool_has_other_parameters_now_is_named(desk):
    waiting = desk.ask("refund")["id"]

    desk.save("app.py", APP.replace("def refund()", "def refund(cents: int = 0)"))

    assert desk.said(f"or stop: {waiting}") == 1
    desk.client.stop_run(waiting)


@pytest.mark.parametrize("tool", ["bad_read", "bad_write"])
def test_a_traceback_is_shown_to_the_developer_and_never_to_the_model(desk, stanchion, tool):
    run = desk.ask(tool)

    drawn = stanchion("inspect", run["id"], STANCHION_DATA=desk.shell.data)[1]

    assert "in divide" in drawn and "return 1 / 0" in drawn and "user_code" not in drawn
    assert "1 / 0" not in repr(desk.model.requests) and "ZeroDivisionError" in repr(desk.model.requests)
    assert "1 / 0" not in json.dumps(desk.client.list_run_events(run["id"]))


def test_a_traceback_is_hidden_with_its_run(desk):
    file = desk.client.upload_file(("notes.txt", b"A note."))["id"]
    flow = {"name": "check", "start": "read", "nodes": {"read": {"tool": "bad_read"}}}
    desk.client.create_flow(flow)
    desk.client.release_flow("check")
    run = desk.client.get_run(desk.client.start_flow("check", files=[file])["run_id"], wait=60)["id"]
    assert "1 / 0" in json.dumps(desk.client.list_operations(run))

    desk.client.delete_file(file)

    assert "1 / 0" not in json.dumps(desk.client.list_operations(run))


def test_no_other_worker_keeps_a_traceback(start_stack):
    app = App()
    app.tool(effect="read", name="divide")(lambda: 1 / 0)
    app.add(Agent(name="desk", tools=["divide"]))
    client = start_stack(app, reply).client()
    run = client.get_run(client.send_message(client.create_conversation("desk")["id"], "divide")["run_id"], wait=60)

    [attempt] = client.list_operations(run["id"])["items"][1]["attempts"]
    assert (attempt["error"]["code"], attempt["traceback"]) == ("tool_exception", None)
