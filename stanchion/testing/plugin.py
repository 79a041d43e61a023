"""Pytest fixtures. Enable them with `pytest_plugins = ["stanchion.testing.plugin"]` in conftest.py."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from stanchion.settings import Settings
from stanchion.testing.stack import Stack


@pytest.fixture(scope="session")
def temporal_address(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """One real Temporal server for the whole session. Override this fixture to use a server of your own."""
    from stanchion.stack.temporal_server import TUNING, TemporalServer, find_or_install_temporal

    program = asyncio.run(find_or_install_temporal(Settings()))
    # Each stack has task queues of its own, and the server would set up four partitions for each.
    unsplit = {f"matching.numTaskqueue{kind}Partitions=1": "--dynamic-config-value" for kind in ("Read", "Write")}
    # Its data need not outlast a power cut.
    unsynced = {setting.replace("synchronous=FULL", "synchronous=OFF"): flag for setting, flag in TUNING.items()}
    with TemporalServer(program, tmp_path_factory.mktemp("temporal"), tuning=unsynced | unsplit) as server:
        asyncio.run(server.connect())
        yield server.address


@pytest.fixture
def start_stack(temporal_address: str) -> Iterator[Callable[..., Stack]]:
    """Takes the arguments of `Stack`, and returns one that runs until the test ends."""
    with ExitStack() as stacks:

        def start(*arguments: Any, **options: Any) -> Stack:
            options.setdefault("temporal_address", temporal_address)
            return stacks.enter_context(Stack(*arguments, **options))

        yield start
