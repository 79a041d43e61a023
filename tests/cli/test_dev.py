import json
import signal
import stat

import httpx2
import pytest

from stanchion import Client
from tests.support.waiting import wait_until

FILES = ("plan.md", "minutes.txt")
HELD_APP = """
import time
from pathlib import Path

from stanchion import App


def lifespan():
    print("Opening", flush=True)
    while not Path("open").exists():
        time.sleep(0.02)
    yield


app = App(lifespan=lifespan)
"""


def conversations(dev):
    with Client(dev["url"], dev["token"]) as client:
        return client.list_conversations()["items"]


def temporal_servers(shell):
    return [process for process in shell.processes() if process.name() == "temporal"]


def test_dev_announces_itself_serves_reviews_and_ends_cleanly(shell, stanchion):
    dev = shell.dev()
    announced = shell.dev_json()

    assert set(announced) == {"url", "token", "temporal_address", "temporal_ui"}
    assert stat.S_IMODE((shell.data / "dev.json").stat().st_mode) == 0o600
    assert announced["token"] not in dev.stdout + dev.stderr
    assert httpx2.get(f"{announced['temporal_ui']}/api/v1/namespaces", timeout=60).json()["namespaces"]

    reviews = [shell.start("review", *FILES) for _ in range(2)]
    assert [review.finish().status for review in reviews] == [0, 0]
    assert len(conversations(announced)) == 2

    status, _, error = stanchion("dev")
    assert status == 2
    assert announced["url"] in error

    assert dev.signal(signal.SIGTERM).finish().status == 0
    assert not (shell.data / "dev.json").exists()
    assert wait_until(lambda: not shell.processes(), seconds=5)


def test_after_sigkill_no_orphan_stays_and_the_data_and_token_are_still_good(shell, stanchion):
    dev = shell.dev()
    before = shell.dev_json()

    dev.process.kill()
    wait_until(lambda: not shell.processes(), seconds=5)

    assert shell.dev_json() == before
    assert stanchion("review", *FILES)[0] == 0
    shell.dev()
    assert len(conversations(shell.dev_json() | {"token": before["token"]})) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_the_start_leaves_no_child(shell, number):
    dev = shell.start("dev", "--port", 0)
    wait_until(lambda: temporal_servers(shell))

    assert dev.signal(number).finish().status == 0
    assert wait_until(lambda: not shell.processes(), seconds=5)


def test_dev_fails_when_its_temporal_server_dies(shell):
    dev = shell.dev()
    [server] = temporal_servers(shell)

    server.kill()

    assert dev.finish().status == 1
    assert "The embedded Temporal server stopped" in dev.stderr


def test_dev_and_a_worker_name_the_cause_when_temporal_dies_as_they_start(shell):
    (shell.folder / "app.py").write_text(HELD_APP)
    dev = shell.start("dev", "app.py", "--port", 0).wait_for("Opening")
    [server] = temporal_servers(shell)
    port = server.cmdline()[server.cmdline().index("--port") + 1]
    worker = shell.start("worker", "app.py", TEMPORAL_ADDRESS=f"127.0.0.1:{port}").wait_for("Opening")

    server.kill()
    (shell.folder / "open").touch()

    assert (dev.finish().status, worker.finish().status) == (1, 1)
    assert "The embedded Temporal server stopped" in dev.stderr
    assert "The worker cannot take work from Temporal" in worker.stderr
    assert "\x1b" not in dev.stdout + dev.stderr


def test_with_an_address_dev_starts_no_temporal_and_a_separate_worker_does_the_work(shell, temporal_address):
    shell.environment |= {"TEMPORAL_ADDRESS": temporal_address, "STANCHION_TASK_QUEUE": shell.folder.name}
    shell.dev("--no-worker")
    review = shell.start("review", *FILES).wait_for("Queued")

    shell.start("worker")

    assert review.finish().status == 0
    assert temporal_servers(shell) == []
    assert shell.dev_json()["temporal_address"] == temporal_address


@pytest.mark.parametrize("empty_database_url", ["postgresql"], indirect=True)
def test_api_and_worker_serve_a_remote_review_on_postgresql(shell, stanchion, temporal_address, empty_database_url):
    deployment = {
        "TEMPORAL_ADDRESS": temporal_address,
        "STANCHION_TASK_QUEUE": shell.folder.name,
        "STANCHION_DATABASE_URL": empty_database_url,
    }
    status, _, error = stanchion("api", "--port", 0, **deployment)
    assert status != 0
    assert "stanchion migrate" in error

    assert stanchion("migrate", **deployment)[0] == 0
    api = shell.start("api", "--port", 0, **deployment)
    worker = shell.start("worker", "--health-port", 0, **deployment)
    [token] = stanchion("token", "create", "ana", "--role", "reviewer", **deployment)[1].splitlines()
    remote = {"STANCHION_URL": api.wait_for("is ready").stdout.split()[-1], "STANCHION_TOKEN": token}

    health = worker.wait_for("is ready").stdout.splitlines()[0].split()[-1]
    assert httpx2.get(health).status_code == 200
    wait_until(lambda: httpx2.get(health.replace("healthz", "readyz")).status_code == 200)
    assert httpx2.get(health.replace("healthz", "openapi.json")).status_code == 404
    assert "17 March 2027" in stanchion("review", *FILES, **remote)[1]
    assert not shell.data.exists()

    listing = stanchion("token", "list", "--json", **deployment)[1]
    assert [(each["name"], each["roles"]) for each in json.loads(listing)] == [("ana", ["reviewer"])]
    assert token not in listing
    assert stanchion("token", "revoke", "ana", **deployment)[0] == 0
    status, _, error = stanchion("review", *FILES, **remote)
    assert status == 2
    assert "STANCHION_TOKEN" in error

    for process in (api, worker):
        process.signal(signal.SIGTERM)
    assert (api.finish().status, worker.finish().status) == (0, 0)
