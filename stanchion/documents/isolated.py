"""Reads a document in a child process, so that a slow or crashing parser cannot take its caller with it."""

import asyncio
import json
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakKeyDictionary

from stanchion.documents import child
from stanchion.documents.reader import format_of
from stanchion.documents.refusals import damaged
from stanchion.domain.errors import Invalid, TooLarge, Unsupported
from stanchion.domain.passages import Passage, Reading, ReadingWarning

MAX_READERS = 4
MAX_SECONDS = 300.0
_CHUNK_BYTES = 1024 * 1024
_REFUSALS = {refusal.__name__: refusal for refusal in (Invalid, TooLarge, Unsupported)}

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


async def read_isolated(name: str, content: bytes, *, max_unpacked_bytes: int) -> Reading:
    """The same result and refusals as `read_document`."""
    format_of(name)
    async with _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_READERS)):
        try:
            async with asyncio.timeout(MAX_SECONDS), _reader_process() as process:
                await _send(process, json.dumps([name, max_unpacked_bytes]), content)
                return await _receive(process)
        except TimeoutError:
            raise TooLarge(
                "too_large", f"{name} took more than {MAX_SECONDS:g} seconds to read. Split it into smaller files."
            ) from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise damaged(name, "its reader crashed or ran out of memory") from None


@asynccontextmanager
async def _reader_process() -> AsyncIterator[Process]:
    lifeline, held_end = os.pipe()
    try:
        process = await asyncio.create_subprocess_exec(
            # -P: a file such as json.py in the working folder must not be imported.
            *(sys.executable, "-P", "-m", child.__name__, str(lifeline)),
            stdin=PIPE,
            stdout=PIPE,
            pass_fds=[lifeline],
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                # Not process.kill(), which may reap the child behind asyncio's back.
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
            await process.communicate()
    finally:
        os.close(lifeline)
        os.close(held_end)


async def _send(process: Process, request: str, content: bytes) -> None:
    assert process.stdin is not None
    process.stdin.write(f"{request}\n".encode())
    for start in range(0, len(content), _CHUNK_BYTES):
        process.stdin.write(content[start : start + _CHUNK_BYTES])
        await process.stdin.drain()
    process.stdin.close()


async def _receive(process: Process) -> Reading:
    assert process.stdout is not None
    passages: list[Passage] = []
    while True:
        (length,) = child.FRAME_LENGTH.unpack(await process.stdout.readexactly(child.FRAME_LENGTH.size))
        kind, items = json.loads(await process.stdout.readexactly(length))
        if kind == "passages":
            passages += (Passage(*item) for item in items)
        elif kind == "warnings":
            return Reading(passages, [ReadingWarning(*item) for item in items])
        else:
            raise _REFUSALS[kind](*items)
