"""Wakes the readers of a stream when it grows, and of a run when its status changes. A missed wake-up only delays."""

import asyncio
import json
import logging
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Engine, select

from stanchion.store.deltas import CHANNEL as DELTA_CHANNEL
from stanchion.store.deltas import Delta, receive_locally
from stanchion.store.tables import RunRow, StreamRow
from stanchion.store.transaction import Tx

_CHANNEL = "stanchion_events"
_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 5
_KEPT_DELTAS = 256
_STATUS = "status:"
BUSY = ("queued", "running")

log = logging.getLogger(__name__)


def status_of(run_id: str) -> str:
    """What to watch for a run's status. Its stream would wake the reader several times a turn."""
    return _STATUS + run_id


def news_of(db: Tx) -> dict[str, int]:
    grown = {stream_id: db.locked[stream_id].seq for stream_id in db.grown}
    return grown | {status_of(run_id): seq for run_id, seq in db.moved_runs.items()}


class Watch:
    def __init__(self, *, deltas: bool) -> None:
        self._deltas: deque[Delta] = deque(maxlen=_KEPT_DELTAS if deltas else 0)
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()
        self._seq = -1

    async def changed(self, timeout: float) -> bool:
        """Return False if the time ran out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._woken.wait()
        is_woken = self._woken.is_set()
        self._woken.clear()
        return is_woken

    def offer(self, delta: Delta) -> None:
        if self._deltas.maxlen:
            self._deltas.append(delta)
            self.wake()

    def take_deltas(self) -> list[Delta]:
        return [self._deltas.popleft() for _ in range(len(self._deltas))]

    def wake(self, seq: int | None = None) -> None:
        if seq is None or seq > self._seq:
            self._seq = self._seq if seq is None else seq
            self._loop.call_soon_threadsafe(self._woken.set)


class Changes:
    """One thread and one connection serve every reader of a process."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._is_postgres = engine.dialect.name == "postgresql"
        self._watches: defaultdict[str, set[Watch]] = defaultdict(set)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._listening = threading.Event()
        self._thread: threading.Thread | None = None
        self._receiver: threading.Thread | None = None

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    @contextmanager
    def watch(self, stream_id: str, *, deltas: bool = False) -> Iterator[Watch]:
        """Enter before reading, so that nothing is missed between the read and the wait."""
        watch = Watch(deltas=deltas)
        with self._lock:
            self._watches[stream_id].add(watch)
            if self._thread is None:
                self._thread = threading.Thread(target=self._follow, name="stanchion-changes", daemon=True)
                self._thread.start()
            if deltas and not self._is_postgres and self._receiver is None:
                with suppress(OSError):  # Without a temporary folder there are no deltas, but still every event.
                    self._receiver = receive_locally(self._engine, self._offer, self._closed)
        try:
            yield watch
        finally:
            with self._lock:
                self._watches[stream_id].discard(watch)
                if not self._watches[stream_id]:
                    del self._watches[stream_id]

    async def listening(self) -> None:
        """For a process's first reader. Unlike an event, a delta that is sent before LISTEN cannot be read later."""
        if self._is_postgres and not self._listening.is_set():
            await asyncio.to_thread(self._listening.wait, _CONNECT_SECONDS)

    def announce(self, streams: Mapping[str, int | None]) -> None:
        with self._lock:
            for stream_id, seq in streams.items():
                for watch in self._watches.get(stream_id, ()):
                    watch.wake(seq)

    def _offer(self, payload: str) -> None:
        stream_id, delta = json.loads(payload)
        with self._lock:
            for watch in self._watches.get(stream_id, ()):
                watch.offer(delta)

    def notices(self, db: Tx) -> list[tuple[str, str]]:
        """What PostgreSQL should tell other processes, once the transaction has committed."""
        return [(_CHANNEL, f"{seq} {watched}") for watched, seq in news_of(db).items()]

    def close(self) -> None:
        self._closed.set()
        self.announce(dict.fromkeys(self._watched()))
        if self._receiver is not None:
            self._receiver.join()

    def _watched(self) -> list[str]:
        with self._lock:
            return list(self._watches)

    def _follow(self) -> None:
        while not self.closed:
            try:
                self._listen() if self._is_postgres else self._poll()
            except Exception as error:
                log.warning("Cannot follow other processes' events (%s). Trying again.", type(error).__name__)
                self._closed.wait(1)

    def _poll(self) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            watched = self._watched()
            if streams := [each for each in watched if not each.startswith(_STATUS)]:
                with self._engine.connect() as connection:
                    rows = connection.execute(select(StreamRow.id, StreamRow.seq).where(StreamRow.id.in_(streams)))
                    self.announce({row.id: row.seq for row in rows})
            if runs := [each.removeprefix(_STATUS) for each in watched if each.startswith(_STATUS)]:
                with self._engine.connect() as connection:
                    idle = connection.scalars(select(RunRow.id).where(RunRow.id.in_(runs), RunRow.status.not_in(BUSY)))
                    self.announce(dict.fromkeys(map(status_of, idle)))

    def _listen(self) -> None:
        pooled = self._engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        with connection:
            connection.autocommit = True
            connection.execute(f"LISTEN {_CHANNEL}; LISTEN {DELTA_CHANNEL}")
            self._listening.set()
            self.announce(dict.fromkeys(self._watched()))
            while not self.closed:
                for notice in connection.notifies(timeout=0.2):
                    if notice.channel == DELTA_CHANNEL:
                        self._offer(notice.payload)
                        continue
                    seq, _, stream_id = notice.payload.partition(" ")
                    self.announce({stream_id: int(seq)})
