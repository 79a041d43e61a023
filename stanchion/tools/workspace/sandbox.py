"""The worker's side of running a script."""

import asyncio
import json
import os
import shutil
import socket
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import IO

from stanchion.descriptors import close_in_forks
from stanchion.domain.errors import Unavailable
from stanchion.domain.text import shorten
from stanchion.shielding import shielded
from stanchion.tools.workspace.script import Ending, Script

_SUPERVISOR = "stanchion.tools.workspace.supervisor"
_BEAT_SECONDS = 0.5


async def run_script(script: Script, lock: IO[bytes]) -> Ending:
    """Takes the held `lock` over. Even when cancelled, this ends only once the script's processes are gone."""
    bwrap = shutil.which("bwrap") if sys.platform == "linux" else None
    if bwrap is None:
        raise Unavailable(
            "sandbox_unavailable",
            "Scripts need Linux and bubblewrap, and bwrap is not on the worker's PATH. "
            "Install bubblewrap 0.8 or later, as with `apt install bubblewrap`.",
        )
    ours, its_end = socket.socketpair()
    close_in_forks(ours)
    _, lifeline = await asyncio.open_unix_connection(sock=ours)
    with closing(lifeline):
        # A copy, since uvloop starts a program by a fork, which closes the lock's own descriptor.
        with its_end, lock, os.fdopen(os.dup(lock.fileno())) as copy:
            supervisor = await _start_supervisor(bwrap, its_end.fileno(), copy.fileno())
        assert supervisor.stdout and supervisor.stderr
        report = asyncio.gather(supervisor.stdout.read(), supervisor.stderr.read(), supervisor.wait())
        try:
            lifeline.write(json.dumps(asdict(script)).encode() + b"\n")
            while not (await asyncio.wait([report], timeout=_BEAT_SECONDS))[0]:
                if not lifeline.is_closing():
                    lifeline.write(b".")
        finally:
            lifeline.close()
            said, complaint, status = await shielded(report)
    if status != 0:
        cause = shorten(complaint.decode(errors="replace").strip().rpartition("\n")[2], 300) or f"status {status}"
        raise Unavailable("script_interrupted", f"The script's supervisor failed ({cause}). It may have run in part.")
    ending = Ending(**json.loads(said))
    if ending.exit_code is None and ending.breach is None:
        raise Unavailable(
            "sandbox_unavailable",
            f"bubblewrap cannot build a sandbox here ({shorten(ending.stderr, 300)}). Run the worker as an ordinary "
            "user who may create user namespaces, with bubblewrap 0.8 or later and util-linux. "
            "See docs/workspaces.md.",
        )
    return ending


async def _start_supervisor(bwrap: str, lifeline: int, lock: int) -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", _SUPERVISOR, str(Path(bwrap).absolute()), str(lock)),  # noqa: ASYNC240
        stdin=lifeline,
        stdout=PIPE,
        stderr=PIPE,
        pass_fds=[lock],
        start_new_session=True,  # So that what pauses or interrupts the worker's group spares it.
    )


def sandbox_problem() -> str | None:
    """Why scripts cannot run here, with the remedy. It finds out by running one."""
    # In a thread, because the caller's may already have an event loop.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as lock, ThreadPoolExecutor(1) as thread:
        workspace, temporary = (tempfile.mkdtemp(dir=folder) for _ in range(2))
        try:
            ending = thread.submit(asyncio.run, run_script(Script("true", 30, workspace, temporary), lock)).result()
        except Unavailable as problem:
            return problem.message
    if ending.exit_code != 0:
        return f"A trial script failed ({ending.breach or shorten(ending.stderr, 300)}). See docs/workspaces.md."
    return None
