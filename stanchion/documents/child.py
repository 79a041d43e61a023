"""The processes behind `isolated`: a fork server, and the reader that it forks for each file.

Starting Python and importing a format's library cost many times what reading a small file does.

A reader's socket brings one line of JSON, then the file. The answer goes back in small frames of JSON, so that the
caller never decodes much at once. Its first frame is `pid`, and its last is `end` or a refusal.
"""

import base64
import fcntl
import gc
import json
import os
import select
import signal
import socket
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from itertools import chain
from typing import Any

from stanchion.documents.layout.page import Fragment, Scan
from stanchion.documents.reader import read_document, recognise_scans
from stanchion.domain.errors import StanchionError

Frame = tuple[str, Any]

FRAME_LENGTH = struct.Struct("!I")
# Asks for a reader of files with this extension. The reader's socket and lifeline come with it.
FORK_REQUEST = struct.Struct("16p")
FORKED = b"!"
_PASSAGES_PER_FRAME = 500
# Recognition gets the processor time that runs leave over.
_NICENESS = 10


def main() -> None:
    """Serve until the caller closes standard input, or dies."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Then the kernel reaps the readers.
    with socket.socket(fileno=0) as requests:
        while (received := socket.recv_fds(requests, FORK_REQUEST.size, maxfds=2))[0]:
            (extension,), (channel, lifeline) = FORK_REQUEST.unpack(received[0]), received[1]
            _warm_up(extension.decode())
            if os.fork() == 0:
                requests.close()  # Or the caller would not notice that the server has died.
                _answer(channel, lifeline)
                os._exit(0)
            os.close(channel)
            os.close(lifeline)
            with suppress(ConnectionError):  # The caller has died.
                requests.send(FORKED)


@cache
def _warm_up(extension: str) -> None:
    """Load what every reader of the format would. No user's file is ever parsed in the server."""
    with suppress(StanchionError):
        read_document(f"sample{extension}", "Café".encode(), max_unpacked_bytes=1)


def _answer(channel: int, lifeline: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _die_with_caller(lifeline)
    with socket.socket(fileno=channel).makefile("rwb") as caller:
        job, name, options = json.loads(caller.readline())
        for frame in chain([("pid", os.getpid())], _frames(_JOBS[job](name, caller.read(), **options))):
            data = json.dumps(frame).encode()
            caller.write(FRAME_LENGTH.pack(len(data)) + data)
            caller.flush()
        os.read(lifeline, 1)  # The caller kills it by its id, which must not pass to another process first.


def _die_with_caller(lifeline: int) -> None:
    """The kernel sends SIGIO when the caller's end of the lifeline closes.

    On Linux that kills this process even inside native code, where no thread or handler of ours could run. Elsewhere
    SIGPIPE does, at the first frame.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    already_closed = select.poll()
    already_closed.register(lifeline, select.POLLIN)
    if already_closed.poll(0):
        sys.exit(1)


def _frames(job: Iterator[Frame]) -> Iterator[Frame]:
    try:
        yield from job
    except StanchionError as refusal:
        yield type(refusal).__name__, (refusal.code, refusal.message)
    else:
        yield "end", None


def _read(name: str, content: bytes, max_unpacked_bytes: int, recognised: list[dict[str, Any]]) -> Iterator[Frame]:
    gc.disable()  # This process is short-lived, and collecting would only rescan the growing result.
    scans = [Scan(**{**scan, "fragments": [Fragment(**each) for each in scan["fragments"]]}) for scan in recognised]
    reading = read_document(name, content, max_unpacked_bytes=max_unpacked_bytes, recognised=scans)
    for start in range(0, len(reading.passages), _PASSAGES_PER_FRAME):
        yield "passages", [passage.packed() for passage in reading.passages[start : start + _PASSAGES_PER_FRAME]]
    yield "warnings", [(warning.code, warning.message) for warning in reading.warnings]
    yield "scans", reading.scans


def _recognise(name: str, content: bytes, max_unpacked_bytes: int, first: int) -> Iterator[Frame]:
    os.nice(_NICENESS)
    for scan in recognise_scans(name, content, max_unpacked_bytes=max_unpacked_bytes, first=first):
        yield "scan", asdict(scan)


def _draw(name: str, content: bytes, number: int) -> Iterator[Frame]:
    from stanchion.documents.pages import page_image

    media_type, image, pages = page_image(name, content, number)
    yield "page", (media_type, base64.b64encode(image).decode(), pages)


_JOBS: dict[str, Callable[..., Iterator[Frame]]] = {"read": _read, "recognise": _recognise, "draw": _draw}

if __name__ == "__main__":
    main()
