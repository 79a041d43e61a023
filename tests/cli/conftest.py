from contextlib import closing

import pytest

from tests.support.commands import Shell


@pytest.fixture
def shell(tmp_path):
    """Closing it checks that no process is left behind."""
    (tmp_path / "plan.md").write_text("# Schedule\n\nThe launch date is 3 March 2027.\n")
    (tmp_path / "minutes.txt").write_text("The launch date is 17 March 2027.\n")
    with closing(Shell(tmp_path)) as shell:
        yield shell
