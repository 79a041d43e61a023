"""Reads a document in a process of its own, so that a slow or crashing parser cannot take its caller with it."""

import asyncio
import base64
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, closing, suppress
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import psutil

from stanchion import stalls
from stanchion.descriptors import close_in_forks
from stanchion.documents import child
from stanchion.documents.reader import known_extension
from stanchion.documents.refusals import damaged
from stanchion.domain.errors import Invalid, NotFound, TooLarge, Unavailable, Unsupported
from stanchion.domain.passages import Passage, Reading, ReadingWarning
from stanchion.shielding import shielded

MAX_READERS = 4
MAX_SECONDS = 300.0
# A reader that has had less of that time on a processor was held up by the machine.
_FAIR_SHARE = 0.8
_CHUNK_BYTES = 1024 * 1024
_REFUSALS = {refusal.__name__: refusal for refusal in (Invalid, NotFound, TooLarge, Unavailable, Unsupported)}

RecognisedPage = dict[str, Any]

_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


class ReaderCrashed(Invalid):
    pass


class PageImage(NamedTuple):
    media_type: str
    content: bytes
    pages: int


async def read_isolated(
    name: str, content: bytes, *, max_unpacked_bytes: int, recognised: Sequence[RecognisedPage] = ()
) -> Reading:
    """The same result and refusals as `read_document`."""
    passages: list[Passage] = []
    rest: dict[str, Any] = {}
    frames = _frames("read", name, content, max_unpacked_bytes=max_unpacked_bytes, recognised=recognised)
    async with _slot(), aclosing(frames):
        async for kind, items in frames:
            if kind == "passages":
                passages += [Passage.unpacked(index, item) for index, item in enumerate(items, len(passages) + 1)]
            else:
                rest[kind] = items
    return Reading(passages, [ReadingWarning(*item) for item in rest["warnings"]], rest["scans"])


async def recognise_isolated(
    name: str, content: bytes, *, max_unpacked_bytes: int, first: int = 0
) -> AsyncGenerator[RecognisedPage, None]:
    """Each scanned page from position `first` on. It takes no slot, so that uploads never wait behind it."""
    frames = _frames("recognise", name, content, max_unpacked_bytes=max_unpacked_bytes, first=first)
    async with aclosing(frames):
        async for _, scan in frames:
            yield scan


async def draw_isolated(name: str, content: bytes, number: int) -> PageImage:
    async with _slot():
        [(_, (media_type, image, pages))] = [frame async for frame in _frames("draw", name, content, number=number)]
    return PageImage(media_type, base64.b64decode(image), pages)


def _slot() -> asyncio.Semaphore:
    return _slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_READERS))


async def _frames(job: str, name: str, content: bytes, **options: object) -> AsyncGenerator[child.Frame, None]:
    extension = known_extension(name)
    try:
        async with _reader(extension, json.dumps([job, name, options]), content) as receive:
            while (frame := await receive())[0] != "end":
                if frame[0] in _REFUSALS:
                    raise _REFUSALS[frame[0]](*frame[1])
                yield frame
    except TimeoutError:
        raise TooLarge(
            "too_large", f"{name} took more than {MAX_SECONDS:g} seconds to read. Split it into smaller files."
        ) from None
    except (asyncio.IncompleteReadError, ConnectionError):
        raise damaged(name, "its reader crashed or ran out of memory", ReaderCrashed) from None


@asynccontextmanager
async def _reader(extension: str, request: str, content: bytes) -> AsyncIterator[Callable[[], Awaitable[child.Frame]]]:
    channel, lifeline = await asyncio.to_thread(_fork_server.fork, extension)
    with lifeline:
        answer, sending = await asyncio.open_unix_connection(sock=channel)
        with closing(sending):
            async with stalls.Timeout(MAX_SECONDS):
                await _send(sending, request, content)
                _, pid = await _receive(answer)
            try:
                yield partial(_receive_within_limit, answer, pid)
            finally:
                if not answer.at_eof():
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
                    with suppress(ConnectionError):
                        await answer.read()  # Its slot is free once it has gone.


async def _send(reader: StreamWriter, request: str, content: bytes) -> None:
    reader.write(f"{request}\n".encode())
    for start in range(0, len(content), _CHUNK_BYTES):
        reader.write(content[start : start + _CHUNK_BYTES])
        await reader.drain()
    reader.write_eof()


async def _receive(answer: StreamReader) -> child.Frame:
    (length,) = child.FRAME_LENGTH.unpack(await answer.readexactly(child.FRAME_LENGTH.size))
    kind, items = json.loads(await answer.readexactly(length))
    return kind, items


async def _receive_within_limit(answer: StreamReader, pid: int) -> child.Frame:
    """A reader yields the processor to all else, so on a busy machine it has more time for as long as it gets any."""
    began = used = _processor_seconds(pid)
    frame = asyncio.create_task(_receive(answer))
    try:
        while True:
            with suppress(TimeoutError):
                async with stalls.Timeout(MAX_SECONDS):
                    return await shielded(frame)
            before, used = used, _processor_seconds(pid)
            if used <= before or used - began >= MAX_SECONDS * _FAIR_SHARE:
                raise TimeoutError
    finally:
        frame.cancel()
        await asyncio.wait([frame])


def _processor_seconds(pid: int) -> float:
    with suppress(psutil.NoSuchProcess):
        return sum(psutil.Process(pid).cpu_times()[:2])
    return 0


class _ForkServer:
    """It starts on first use, and again if it has died. That of `multiprocessing` would import the caller's script."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._requests: socket.socket

    def fork(self, extension: str) -> tuple[socket.socket, socket.socket]:
        """Return the reader's socket and its lifeline."""
        (channel, its_channel), (lifeline, its_lifeline) = socket.socketpair(), socket.socketpair()
        close_in_forks(lifeline)
        with self._lock, its_channel, its_lifeline:
            ends = [its_channel.fileno(), its_lifeline.fileno()]
            if not (self._process and self._ask(extension, ends)):
                self._start()
                self._ask(extension, ends)
        return channel, lifeline

    def _ask(self, extension: str, ends: list[int]) -> bool:
        """Return False if the server has died. On macOS, a socket that is closed before it is received is lost."""
        with suppress(ConnectionError):
            socket.send_fds(self._requests, [child.FORK_REQUEST.pack(extension.encode())], ends)
            return self._requests.recv(1) == child.FORKED
        return False

    def _start(self) -> None:
        if self._process:
            self._requests.close()
            self._process.wait()
        self._requests, its_end = socket.socketpair()
        close_in_forks(self._requests)
        with its_end:
            self._process = subprocess.Popen(
                # -P: a file such as json.py in the working folder must not be imported.
                [sys.executable, "-P", "-m", child.__name__],
                stdin=its_end.fileno(),
                stdout=2,  # What a parser prints must not end up in the caller's output.
                start_new_session=True,  # Ctrl-C is the caller's to handle.
            )


_fork_server = _ForkServer()
