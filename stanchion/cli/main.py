"""The `stanchion` command: parses the line, runs a command, and turns a refusal into a message and an exit status."""

import gc
import io
import os
import pkgutil
import resource
import signal
import sys
from collections.abc import Sequence
from typing import Any

from stanchion.cli.display.output import configure_logging, note_error
from stanchion.cli.parsers import build_parser
from stanchion.domain.errors import StanchionError

_FAILED, _WRONG_INPUT = 1, 2
# The most that every macOS allows.
_OPEN_FILES = 10_240


def main(argv: Sequence[str] | None = None) -> int:
    # At the usual 700, the objects of an import or a transaction are still alive, and are looked at again and again.
    gc.set_threshold(20_000)
    _allow_many_open_files()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        parser = build_parser()
        if not (arguments := vars(parser.parse_args(argv))):
            parser.print_help(sys.stderr)
            return _WRONG_INPUT
        configure_logging()
        status = _run(**arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would fail on the same pipe again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except StanchionError as error:
        note_error(f"error: {error}")
        return _WRONG_INPUT if error.status < 500 else _FAILED
    return status


def _allow_many_open_files() -> None:
    """Each model call and stream is a socket, and the usual limit is 256 on macOS and 1,024 on Linux."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _run(function: str, signalled_status: int | None = None, **arguments: Any) -> int:
    outcome = pkgutil.resolve_name(function)(**arguments)
    if isinstance(outcome, int):
        return outcome
    from stanchion.cli.signals import run_until_signalled  # `--help` has no use for an event loop.

    return run_until_signalled(outcome, signalled_status=signalled_status)
