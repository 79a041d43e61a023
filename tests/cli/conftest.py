import sys
from contextlib import closing

import pytest

from stanchion.cli.main import main
from tests.support.commands import Shell


@pytest.fixture
def shell(tmp_path):
    """Closing it checks that no process is left behind."""
    (tmp_path / "plan.md").write_text("# Schedule\n\nThe launch date is 3 March 2027.\n")
    (tmp_path / "minutes.txt").write_text("The launch date is 17 March 2027.\n")
    with closing(Shell(tmp_path)) as shell:
        yield shell


@pytest.fixture
def stanchion(tmp_path, monkeypatch, capsys):
    """Runs a command in this process. Gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("stanchion.cli.main.configure_logging", lambda: None)

    def stanchion(*arguments, **environment):
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, str(value))
            status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return stanchion
