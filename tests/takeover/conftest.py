from contextlib import closing
from functools import cache, partial

import pytest

from stanchion.testing import Stack
from tests.support.takeover import Takeover, shell_for, takeover  # noqa: F401
from tests.takeover.scenarios import SCENARIOS, WINDOW, journalled_app, script
from tests.takeover.traces import Trace


@pytest.fixture
def journal(tmp_path):
    (path := tmp_path / "journal").touch()
    return path


@pytest.fixture
def scene(database_url, start_stack, temporal_address, journal, tmp_path):
    """The scenarios' app and model, with no worker yet."""
    (volume := tmp_path / "workspaces").mkdir()
    start = partial(start_stack, model_window=WINDOW, workspaces=volume)
    with closing(shell_for(tmp_path, temporal_address)) as shell:
        yield Takeover(start, shell, database_url, script, journalled_app, str(journal))


@pytest.fixture(scope="session")
def calm_trace(temporal_address, tmp_path_factory):
    """Takes a scenario's name, and gives the trace of a run that nothing disturbed."""

    @cache
    def trace(scenario):
        (journal := tmp_path_factory.mktemp("calm") / "journal").touch()
        with Stack(journalled_app(journal), script, temporal_address=temporal_address, model_window=WINDOW) as stack:
            calm = Trace(SCENARIOS[scenario](stack), journal)
        assert calm.records["run"]["status"] == "succeeded"
        return calm

    return trace
