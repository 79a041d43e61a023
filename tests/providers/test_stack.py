import re
import subprocess
import sys
from pathlib import Path

from stanchion.testing import Stack

GUIDE = Path(__file__).parents[2] / "docs" / "testing.md"


def test_the_guide_runs_as_a_project_of_its_own(tmp_path):
    conftest, example = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    (tmp_path / "conftest.py").write_text(conftest)
    (tmp_path / "test_example.py").write_text(example)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "1 passed" in done.stdout


def test_stacks_are_apart_from_each_other_and_the_environment(temporal_address, monkeypatch, tmp_path):
    monkeypatch.setenv("STANCHION_DATABASE_URL", f"sqlite:///{tmp_path / 'real.db'}")
    with (
        Stack(temporal_address=temporal_address, worker=False, max_upload_bytes=7) as one,
        Stack(temporal_address=temporal_address, worker=False) as two,
    ):
        made = one.client("ana").create_conversation("reviewer")
        assert [each["id"] for each in one.client("ana").list_conversations()["items"]] == [made["id"]]
        assert one.client("ben").list_conversations()["items"] == []
        assert two.client("ana").list_conversations()["items"] == []
    assert one.settings.max_upload_bytes == 7
    assert one.settings.task_queue != two.settings.task_queue
    assert not one.settings.data.exists()
    assert not (tmp_path / "real.db").exists()
