"""What Ctrl-C says while the API is slow to answer."""

import asyncio

import pytest

from stanchion import AsyncClient
from stanchion.cli import following
from stanchion.stack.ports import listen, url_of


def test_a_stop_that_gets_no_answer_says_so_while_it_waits_and_when_it_gives_up(monkeypatch, capsys):
    monkeypatch.setattr(following, "_QUIET_STOP_SECONDS", 0)
    monkeypatch.setattr(following, "_STOP_SECONDS", 0.1)

    async def interrupt(url):
        async with AsyncClient(url, "token") as client, following.stopped_if_interrupted(client, "flow", "run_1"):
            raise asyncio.CancelledError

    with listen(0) as silent, pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupt(url_of(silent)))

    assert capsys.readouterr().err.splitlines() == [
        "Stopping the flow. Ctrl-C again may leave it running.",
        "The flow could not be stopped, and may go on as run_1.",
    ]
