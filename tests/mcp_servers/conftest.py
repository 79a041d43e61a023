import pytest

from tests.support.mcp_runs import Awkward, app_using, obedient


@pytest.fixture
def awkward(tmp_path):
    return Awkward(tmp_path)


@pytest.fixture
def serve(start_stack):
    """A stack with one server, `srv`, and a model that makes the call it is told to."""
    return lambda **server: start_stack(app_using(**server), obedient)
