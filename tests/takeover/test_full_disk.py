"""The database's disk fills under a worker and an API that stay up."""

import random
import sqlite3
from contextlib import closing, contextmanager
from threading import Event
from types import SimpleNamespace

import psycopg
import pytest
from sqlalchemy import Pool, event

from stanchion.domain.errors import Unavailable
from stanchion.engine.state import RoleStates
from stanchion.testing import Stack, say
from tests.support.agent_runs import Run, app_with, outcome
from tests.support.postgres import postgres_server
from tests.support.refunds import refusal
from tests.support.waiting import wait_until

# PostgreSQL would compress a text that repeats, and find room for it in a page that it has.
LONG_TEXT = random.Random(0).randbytes(120_000).hex(" ", 4)


@contextmanager
def sqlite_disk(folder):
    """SQLite's limit on pages gives the error of a full disk."""
    is_full, path = Event(), folder / "stanchion.db"

    def limit(connection, *_):
        if isinstance(connection, sqlite3.Connection):
            # A limit below the present size means the present size.
            connection.execute(f"PRAGMA max_page_count = {1 if is_full.is_set() else 2**30}").close()

    event.listen(Pool, "checkout", limit)
    try:
        yield SimpleNamespace(url=f"sqlite:///{path}", fill=is_full.set, free=is_full.clear, error="disk is full")
    finally:
        event.remove(Pool, "checkout", limit)
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert file.execute("PRAGMA foreign_key_check").fetchall() == []


@contextmanager
def postgres_disk(_):
    """A small file system that only the server sees, and that it fills and clears itself."""
    with postgres_server(disk_megabytes=96) as server, psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        yield SimpleNamespace(
            url=f"{server}/postgres",
            fill=lambda: admin.execute("COPY (SELECT WHERE false) TO PROGRAM '! cat /dev/zero > filler'"),
            free=lambda: admin.execute("COPY (SELECT WHERE false) TO PROGRAM 'rm filler'"),
            error="No space left on device",
        )


@pytest.fixture
def errors(monkeypatch):
    """Those of the steps' commits that failed."""
    errors, commit = [], RoleStates.commit

    async def noting(states, step, work):
        try:
            return await commit(states, step, work)
        except Unavailable as error:
            errors.append(error)
            raise

    monkeypatch.setattr(RoleStates, "commit", noting)
    return errors


@pytest.mark.parametrize("open_disk", [sqlite_disk, pytest.param(postgres_disk, marks=pytest.mark.matrix)])
def test_a_full_disk_refuses_new_work_holds_finished_work_and_damages_nothing(
    open_disk, temporal_address, tmp_path, errors
):
    release = Event()
    script = [say(LONG_TEXT).held_until(release)]
    with (
        open_disk(tmp_path) as disk,
        Stack(app_with(), script, temporal_address=temporal_address, database_url=disk.url) as stack,
    ):
        run = Run(stack)
        stack.model.wait_for_requests(1)
        before = run.events()

        disk.fill()
        assert refusal(run.send, LONG_TEXT[:60_000]) == (503, "database_unavailable")
        assert refusal(run.client.upload_file, ("plan.md", LONG_TEXT.encode())) == (503, "database_unavailable")
        errors.clear()
        release.set()
        assert disk.error in str(wait_until(lambda: errors)[0])
        assert (run.now()["status"], run.events()) == ("running", before)
        disk.free()

        assert (outcome(run.ended()), run.attempts()) == (("succeeded", LONG_TEXT), [["succeeded"]])
        assert [message["kind"] for message in run.messages()] == ["question", "answer"]
        assert (run.client.list_files()["items"], run.events()[-1]["seq"]) == ([], len(run.events()))
