"""Types the quickstart into a shell. Only the installation, the model's address and the port differ from the page."""

import os
import re
import sys
from pathlib import Path

import pytest

from stanchion.testing import ScriptedModel, call
from tests.support.guides import DOCS, Guide


def looking_up(request):
    return f"It is {request.tool_results[0]}." if request.tool_results else call("order_status", {"order_id": "A17"})


@pytest.mark.timeout(300)
def test_the_quickstart_works_as_it_says(shell, monkeypatch, capsys):
    page = (DOCS / "quickstart.md").read_text()
    _install, review, init, name_a_model, run, dev, sign_in = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    quotes, progress = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    shell.program = ["bash", "-eu", "-c"]
    shell.environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    assert quotes in shell.run(review).stdout
    assert "1 passed" in shell.run(init).stdout
    with ScriptedModel(looking_up) as model:
        in_the_shop = "cd shop\n" + re.sub(r"http://\S+", model.url, name_a_model)
        asked = shell.run(in_the_shop + run)
        assert (progress in asked.stderr, asked.stdout.splitlines()[0]) == (True, "It is shipped.")

        served = shell.start(f"{in_the_shop}exec {dev.strip()} --port 0").wait_for("dev.json")
        url = re.search(r"API +(\S+)", served.stdout)[1]
        exported = shell.run(f"cd shop\n{re.sub(r'http://[0-9.:]+', url, sign_in)}env").stdout
        for name, value in re.findall(r"^(STANCHION_URL|STANCHION_TOKEN)=(.*)", exported, re.MULTILINE):
            monkeypatch.setenv(name, value)
        Guide("quickstart.md").run()

    assert capsys.readouterr().out == "It is shipped.\n"
