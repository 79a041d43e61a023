import asyncio
import hashlib
import os
import socket
import tempfile
from dataclasses import replace

import psutil
import pytest

from stanchion.domain.errors import Unavailable
from stanchion.tools.workspace import tree
from stanchion.tools.workspace.sandbox import run_script, sandbox_problem
from stanchion.tools.workspace.script import MB, Caps, Script
from tests.support.sandbox import Sleepers, ensure_bubblewrap
from tests.support.waiting import wait_until


class Box:
    def __init__(self, folder):
        self.workspace, self.temporary = folder / "workspace", folder / "temporary"
        self.workspace.mkdir()
        self.temporary.mkdir()

    async def start(self, command, seconds=60, **caps):
        script = Script(command, seconds, str(self.workspace), str(self.temporary))
        with tempfile.TemporaryFile() as lock:
            return await run_script(replace(script, caps=Caps(**{"silence_seconds": 60, **caps})), lock)

    def run(self, command, **caps):
        return asyncio.run(self.start(command, **caps))


@pytest.fixture
def box(tmp_path):
    ensure_bubblewrap()
    return Box(tmp_path)


def test_a_script_reports_its_output_its_exit_code_and_only_the_files_it_changed(box):
    for name in ("kept", "gone", "grown"):
        (box.workspace / name).write_text("a")

    ending = box.run("cat kept; rm gone; printf b >> grown; touch tmp/x /tmp/y; printf 'no\\xff' >&2; exit 3")

    assert (ending.exit_code, ending.breach, ending.stdout, ending.stderr) == (3, None, "a", "no\ufffd")
    assert ending.files == {"gone": None, "grown": f"sha256:{hashlib.sha256(b'ab').hexdigest()}"}
    assert sorted(each.name for each in box.temporary.iterdir()) == ["x", "y"]


def test_a_script_has_no_secrets_no_other_files_and_no_network(box, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    (tmp_path / "beside").write_text("sk-secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        ending = box.run(
            f"env; cat /proc/[0-9]*/environ {tmp_path}/beside ../beside; "
            f"(: > /dev/tcp/127.0.0.1/{server.getsockname()[1]}) && echo connected; "
            "for place in / /usr /dev; do test -w $place && echo writable; done; test $(id -u) = 0 && echo root"
        )

    assert "HOME=/tmp" in ending.stdout
    assert not [word for word in ("sk-secret", "connected", "writable", "root") if word in ending.stdout]
    assert "Connection refused" in ending.stderr


def test_what_a_script_leaves_in_the_background_is_gone_when_it_ends(box):
    sleepers = Sleepers()

    ending = box.run(f"setsid {sleepers.command} & until grep -q ^sleep /proc/$!/comm; do :; done; echo started")

    assert (ending.exit_code, ending.stdout, sleepers.alive()) == (0, "started\n", [])


@pytest.mark.parametrize(
    ("command", "caps", "breach"),
    [
        ("trap '' TERM; while :; do sleep 0.1; done", {"seconds": 1}, "time"),
        ("for n in $(seq 12); do SLEEP & done; wait", {"processes": 10}, "processes"),
        (
            "for n in 1 2 3 4; do (head -c 20M /dev/zero; SLEEP) | tail & done; wait",
            {"memory_bytes": 64 * MB},
            "memory",
        ),
        ("yes | head -c 5M; SLEEP", {"output_bytes": 10_000}, "output"),
        ("touch /tmp/{1..30}; SLEEP", {"files": 20}, "storage"),
    ],
)
def test_a_script_past_a_cap_is_killed_with_all_its_processes(box, command, caps, breach):
    sleepers = Sleepers()

    ending = box.run(f"setsid SLEEP & {command}".replace("SLEEP", sleepers.command), **caps)

    assert (ending.breach, ending.exit_code, sleepers.alive()) == (breach, None, [])
    assert len(ending.stdout) < 100_000


def test_the_kernel_refuses_a_huge_allocation_and_a_huge_file_and_bounds_forks(box):
    ending = box.run(
        "head -c 3M /dev/zero > big; dd if=/dev/zero of=/dev/null bs=100M count=1; ulimit -Hu",
        file_bytes=MB,
        memory_bytes=64 * MB,
        processes=10,
    )

    assert (box.workspace / "big").stat().st_size == MB
    assert "memory exhausted" in ending.stderr
    assert ending.stdout == "20\n"


def test_a_workspace_that_is_too_full_can_still_be_cleared(box):
    assert box.run("head -c 3M /dev/zero > a; cp a b", storage_bytes=MB).breach == "storage"

    ending = box.run("rm a", storage_bytes=MB)

    assert (ending.exit_code, ending.files) == (0, {"a": None})


def test_cancelling_returns_only_once_the_processes_are_gone(box):
    sleepers = Sleepers()

    async def cancel_midway():
        running = asyncio.create_task(box.start(f"setsid {sleepers.command} & {sleepers.command}"))
        await asyncio.to_thread(wait_until, lambda: len(sleepers.alive()) == 2)
        running.cancel()
        await asyncio.wait([running])
        return running.cancelled(), sleepers.alive()

    assert asyncio.run(cancel_midway()) == (True, [])


def test_a_script_dies_with_its_supervisor(box):
    sleepers = Sleepers()

    async def kill_midway():
        running = asyncio.create_task(box.start(sleepers.command))
        [sleeper] = await asyncio.to_thread(wait_until, sleepers.alive)
        next(each for each in sleeper.parents() if each.ppid() == psutil.Process().pid).kill()
        await running

    with pytest.raises(Unavailable, match="may have run in part"):
        asyncio.run(kill_midway())
    wait_until(lambda: not sleepers.alive())


def test_links_and_pipes_do_not_outlast_a_script_and_closed_folders_are_reopened(box):
    ending = box.run("mkdir d; echo a > d/f; ln -s .. d/link; mkfifo pipe; touch $'\\xff'; chmod 0 d/f d .")

    assert (ending.links_removed, list(ending.files)) == (2, ["d/f"])
    assert [each.name for each in (box.workspace / "d").iterdir()] == ["f"]


def test_a_folder_that_a_running_script_swaps_for_a_link_never_leads_outside(box, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "f").write_text("outside")
    swapping = f"mkdir a; printf inside > a/f; ln -s {outside} b; until test -e stop; do for x in a b; do "
    swapping += "mv -T $x d; mv -T d $x; done; done"
    seen = []

    def read_until_both_were_met():
        try:
            with tree.open_file(box.workspace, ["d", "f"]) as file:
                seen.append(file.read().decode())
        except OSError as error:
            seen.append(type(error).__name__)
        assert all(found.st_size != len("outside") for _, found in tree.files_in(box.workspace))
        return min(seen.count("inside"), seen.count("NotADirectoryError")) >= 5

    async def race():
        running = asyncio.create_task(box.start(swapping))
        await asyncio.to_thread(wait_until, read_until_both_were_met)
        (box.workspace / "stop").touch()
        await running

    asyncio.run(race())

    assert "outside" not in seen


def test_the_check_passes_here_and_names_the_remedy_where_the_sandbox_fails(box, tmp_path, monkeypatch):
    assert sandbox_problem() is None

    broken = tmp_path / "broken" / "bin" / "bwrap"
    broken.parent.mkdir(parents=True)
    broken.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{broken.parent}{os.pathsep}{os.environ['PATH']}")
    assert "No permissions to create new namespace" in (problem := sandbox_problem())
    assert "user namespaces" in problem

    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install bubblewrap" in sandbox_problem()
