"""The process that `read_isolated` starts.

Standard input holds one line of JSON, then the file. The answer comes in small frames of JSON, so that the parent
never decodes much at once: passages and then warnings, or one refusal.
"""

import fcntl
import gc
import json
import os
import select
import signal
import struct
import sys
from collections.abc import Iterator

from stanchion.documents.reader import read_document
from stanchion.domain.errors import StanchionError

FRAME_LENGTH = struct.Struct("!I")
_PASSAGES_PER_FRAME = 500


def main() -> None:
    _die_with_parent(lifeline=int(sys.argv[1]))
    gc.disable()  # This process is short-lived, and collecting would only rescan the growing result.
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # What a parser prints must not end up among the frames.
        name, max_unpacked_bytes = json.loads(sys.stdin.buffer.readline())
        for frame in _frames(name, sys.stdin.buffer.read(), max_unpacked_bytes):
            data = json.dumps(frame).encode()
            answer.write(FRAME_LENGTH.pack(len(data)) + data)


def _die_with_parent(lifeline: int) -> None:
    """The kernel sends SIGIO when the parent's end of the pipe closes.

    On Linux that kills this process even inside native code, where no thread or handler of ours could run. Elsewhere
    SIGPIPE does, at the first frame.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    already_closed = select.poll()
    already_closed.register(lifeline)
    if already_closed.poll(0):
        sys.exit(1)


def _frames(name: str, content: bytes, max_unpacked_bytes: int) -> Iterator[tuple[str, object]]:
    try:
        reading = read_document(name, content, max_unpacked_bytes=max_unpacked_bytes)
    except StanchionError as refusal:
        yield type(refusal).__name__, (refusal.code, refusal.message)
        return
    for start in range(0, len(reading.passages), _PASSAGES_PER_FRAME):
        batch = reading.passages[start : start + _PASSAGES_PER_FRAME]
        yield "passages", [(passage.index, passage.text, passage.location) for passage in batch]
    yield "warnings", [(warning.code, warning.message) for warning in reading.warnings]


if __name__ == "__main__":
    main()
