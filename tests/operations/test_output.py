import json
from contextlib import closing

from tests.support.commands import Shell


def test_letters_that_the_locale_lacks_are_escaped_and_not_lost(tmp_path):
    (tmp_path / "note.txt").write_text("Zoë signs on Monday.", encoding="utf-8")

    with closing(Shell(tmp_path, PYTHONIOENCODING="ascii")) as shell:
        assert r"Zo\xeb signs" in shell.run("read", "note.txt").stdout


def test_a_server_that_cannot_start_says_why_in_its_json_log(tmp_path):
    with closing(Shell(tmp_path, STANCHION_LOG_FORMAT="json")) as shell:
        worker = shell.run("worker")

    line = json.loads(worker.stderr)
    assert (worker.status, line["level"]) == (2, "ERROR")
    assert "There is no database" in line["message"]
