"""The process that runs one script, and holds the workspace's lock until all of the script's processes are gone.

It is not part of the worker, so that the caps hold, and the lock is freed, when the worker is paused or killed.
"""

import fcntl
import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import psutil

from stanchion.tools.workspace import bubblewrap, leftovers, linux, tree
from stanchion.tools.workspace.script import Breach, Caps, Ending, Script

_LIFELINE = 0
_POLL_SECONDS = 0.1
_STORAGE_POLL_SECONDS = 1


class Sandbox:
    def __init__(self, bwrap: str, script: Script, lock: int) -> None:
        self._script, self._caps = script, script.caps
        # A workspace that is over its caps must still take the script that clears it.
        size, count = self._storage()
        self._most_bytes, self._most_files = max(size, self._caps.storage_bytes), max(count, self._caps.files)
        # Bubblewrap ties itself to its parent only once it has started. This kills its process group when the pipe
        # closes, however early. The child below holds the pipe open until it has joined the group.
        self._guard = subprocess.Popen(["/bin/sh", "-c", "read _; kill -9 0"], stdin=subprocess.PIPE, process_group=0)
        (status, status_end), (out, out_end), (err, err_end) = os.pipe(), os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.setpgid(0, self._guard.pid)
                for source, target in [(os.open(os.devnull, os.O_RDONLY), 0), (out_end, 1), (err_end, 2)]:
                    os.dup2(source, target)
                bubblewrap.become(bwrap, script, status=status_end, lock=lock)
            except OSError as error:
                print(error, file=sys.stderr, flush=True)
            finally:
                os._exit(1)
        for end in (status_end, out_end, err_end):
            os.close(end)
        self._bwrap, self._status = psutil.Process(pid), os.fdopen(status)
        self.output = {out: bytearray(), err: bytearray()}
        self._init: int | None = None
        if first_report := self._status.readline():
            with suppress(ProcessLookupError):
                self._init = linux.pidfd_open(json.loads(first_report)["child-pid"])

    def watch(self) -> Breach | None:
        """Return when the script has ended or must be."""
        started = heard = polled = weighed = time.monotonic()
        exited = linux.pidfd_open(self._bwrap.pid)
        streams = set(self.output)
        while True:
            ready, _, _ = select.select([_LIFELINE, exited, *streams], [], [], _POLL_SECONDS)
            now = time.monotonic()
            for stream in streams.intersection(ready):
                self.output[stream] += (chunk := os.read(stream, 65536))
                if not chunk:
                    streams.remove(stream)
            if sum(map(len, self.output.values())) > self._caps.output_bytes:
                return "output"
            if exited in ready and not set(self.output).intersection(ready):
                return "storage" if self._is_too_full() else None
            if _LIFELINE in ready:
                if not os.read(_LIFELINE, 4096):
                    return "abandoned"
                heard = now
            if now - heard > self._caps.silence_seconds:
                return "abandoned"
            if now - started > self._script.seconds:
                return "time"
            if now - polled >= _POLL_SECONDS:
                if breach := self._overuse():
                    return breach
                polled = time.monotonic()
            if now - weighed >= _STORAGE_POLL_SECONDS:
                if self._is_too_full():
                    return "storage"
                weighed = time.monotonic()

    def end(self) -> int | None:
        """Kill what is left, wait until it is gone, and return the script's exit code if it has one."""
        if self._init is not None:
            # The first process of a PID namespace takes all the others with it, and is the last to go.
            with suppress(ProcessLookupError):
                linux.pidfd_kill(self._init)
            select.select([self._init], [], [])
        os.waitpid(self._bwrap.pid, 0)
        self._guard.communicate()
        reports = map(json.loads, self._status)
        return next((report["exit-code"] for report in reports if "exit-code" in report), None)

    def _overuse(self) -> Breach | None:
        processes = self._bwrap.children(recursive=True)
        if len(processes) > self._caps.processes:
            return "processes"
        memory = 0
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                memory += process.memory_info().rss
        return "memory" if memory > self._caps.memory_bytes else None

    def _storage(self) -> tuple[int, int]:
        sizes: list[int] = []
        for folder in (self._script.workspace, self._script.temporary):
            with suppress(PermissionError):
                sizes += (found.st_size for _, found in tree.files_in(Path(folder)))
        return sum(sizes), len(sizes)

    def _is_too_full(self) -> bool:
        size, count = self._storage()
        return size > self._most_bytes or count > self._most_files


def supervise(bwrap: str, script: Script, lock: int) -> Ending:
    workspace = Path(script.workspace)
    bubblewrap.hand_over(script)
    before = _stamps(workspace)
    leftovers.marker_of(workspace).touch()
    sandbox = Sandbox(bwrap, script, lock)
    try:
        breach = sandbox.watch()
    finally:
        exit_code = sandbox.end()
    links_removed = leftovers.clear(workspace, Path(script.temporary))
    stdout, stderr = (stream.decode(errors="replace") for stream in sandbox.output.values())
    return Ending(None if breach else exit_code, breach, stdout, stderr, _changes(workspace, before), links_removed)


def _stamps(workspace: Path) -> dict[str, tuple[int, int, int]]:
    files = tree.lasting_files_in(workspace)
    return {path: (found.st_ino, found.st_size, found.st_ctime_ns) for path, found in files.items()}


def _changes(workspace: Path, before: dict[str, tuple[int, int, int]]) -> dict[str, str | None]:
    after = _stamps(workspace)
    changes: dict[str, str | None] = dict.fromkeys(sorted(before.keys() - after.keys()))
    for path in sorted(after):
        if after[path] != before.get(path):
            with tree.open_file(workspace, path.split("/")) as file:
                changes[path] = tree.hash_of(file)
    return changes


def main(bwrap: str, lock: int) -> None:
    fields = json.loads(sys.stdin.buffer.readline())
    ending = supervise(bwrap, Script(**fields | {"caps": Caps(**fields["caps"])}), lock)
    # Before the report, which a paused worker does not read.
    fcntl.flock(lock, fcntl.LOCK_UN)
    json.dump(asdict(ending), sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
