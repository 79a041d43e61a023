"""Child processes that cannot outlive this one."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stanchion.descriptors import close_in_forks

# The shell leaves a watcher behind and becomes the program. The watcher reads a pipe that only we hold, so it wakes
# when we close the pipe or die, even by SIGKILL, and then signals its own process group.
_TETHER = 'exec 3<&0; (read _ <&3; kill -s "$0" 0) & exec "$@" </dev/null 3<&-'


@contextmanager
def tethered(
    command: Sequence[str | Path], log: Path, *, stop_signal: str = "KILL", **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `command` until the block ends. It has its own session, so Ctrl-C lets us finish with it first."""
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["/bin/sh", "-c", _TETHER, stop_signal, *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        ) as process,
    ):
        assert process.stdin
        close_in_forks(process.stdin)
        yield process


def last_line(log: Path) -> str:
    return log.read_text(errors="replace").strip().rpartition("\n")[2]
