"""Wakes the readers of a stream when it grows, and of a run when it stops being busy. A missed wake-up only delays."""

import asyncio
import json
import logging
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Engine, select

from stanchion.domain.views import BUSY_STATUSES
from stanchion.store.db.deltas import CHANNEL as DELTA_CHANNEL
from stanchion.store.db.deltas import Delta, receive_locally
from stanchion.store.db.transaction import Changes
from stanchion.store.tables import RunRow, StreamRow

_EVENTS_CHANNEL = "stanchion_events"
# Apart, so that a process whose readers only wait for runs to end does not hear of every commit.
_STATUS_CHANNEL = "stanchion_statuses"
_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 5
_KEPT_DELTAS = 256
_STATUS = "status:"

log = logging.getLogger(__name__)


def status_of(run_id: str) -> str:
    """What to watch for a run's status. Its stream would wake the reader several times a turn."""
    return _STATUS + run_id


def news_of(db: Changes) -> dict[str, int]:
    grown = {stream_id: db.locked[stream_id].seq for stream_id in db.grown}
    return grown | {status_of(run_id): seq for run_id, seq in db.idle_runs.items()}


def notices_of(db: Changes) -> list[tuple[str, str]]:
    """What PostgreSQL should tell other processes once the changes have committed: each a channel and a payload."""
    return [(_channel_of(watched), f"{seq} {watched}") for watched, seq in news_of(db).items()]


def _channel_of(watched: str) -> str:
    return _STATUS_CHANNEL if watched.startswith(_STATUS) else _EVENTS_CHANNEL


class Watch:
    def __init__(self, *, deltas: bool) -> None:
        self._deltas: deque[Delta] = deque(maxlen=_KEPT_DELTAS if deltas else 0)
        self._loop = asyncio.get_running_loop()
        self._woken = asyncio.Event()
        self._is_waking, self._seq = False, -1

    async def changed(self, timeout: float) -> bool:
        """Return False if the time ran out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._woken.wait()
        is_woken = self._woken.is_set()
        if is_woken:
            self.forget_wakeups()
        return is_woken

    def forget_wakeups(self) -> None:
        """For a reader that is about to read."""
        self._woken.clear()
        self._is_waking = False

    def offer(self, delta: Delta) -> None:
        if self._deltas.maxlen:
            self._deltas.append(delta)
            self.wake()

    def take_deltas(self) -> list[Delta]:
        return [self._deltas.popleft() for _ in range(len(self._deltas))]

    def wake(self, seq: int | None = None) -> None:
        if seq is None or seq > self._seq:
            self._seq = self._seq if seq is None else seq
            # Each call costs the committing thread a system call, for every reader.
            if not self._is_waking:
                self._is_waking = True
                self._loop.call_soon_threadsafe(self._woken.set)


class Wakeups:
    """For each channel, one thread and one connection serve every reader of a process."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._is_postgres = engine.dialect.name == "postgresql"
        self._watches: defaultdict[str, set[Watch]] = defaultdict(set)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._listening = threading.Event()
        self._followed: set[str] = set()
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
            if (channel := _channel_of(stream_id)) not in self._followed:
                self._followed.add(channel)
                threading.Thread(target=self._follow, args=[channel], name="stanchion-changes", daemon=True).start()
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

    def close(self) -> None:
        self._closed.set()
        self.announce(dict.fromkeys(self._watched()))
        if self._receiver is not None:
            self._receiver.join()

    def _watched(self) -> list[str]:
        with self._lock:
            return list(self._watches)

    def _follow(self, channel: str) -> None:
        while not self.closed:
            try:
                self._listen(channel) if self._is_postgres else self._poll(channel)
            except Exception as error:
                if not self._closed.wait(1):
                    log.warning("Cannot follow other processes' events (%s). Trying again.", type(error).__name__)

    def _poll(self, channel: str) -> None:
        look = self._look_at_streams if channel == _EVENTS_CHANNEL else self._look_at_runs
        while not self._closed.wait(_POLL_SECONDS):
            if ids := [each.removeprefix(_STATUS) for each in self._watched() if _channel_of(each) == channel]:
                with self._engine.connect() as connection:
                    look(connection, ids)

    def _look_at_streams(self, connection: Connection, ids: list[str]) -> None:
        rows = connection.execute(select(StreamRow.id, StreamRow.seq).where(StreamRow.id.in_(ids)))
        self.announce({row.id: row.seq for row in rows})

    def _look_at_runs(self, connection: Connection, ids: list[str]) -> None:
        idle = connection.scalars(select(RunRow.id).where(RunRow.id.in_(ids), RunRow.status.not_in(BUSY_STATUSES)))
        self.announce(dict.fromkeys(map(status_of, idle)))

    def _listen(self, channel: str) -> None:
        pooled = self._engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        with connection:
            connection.autocommit = True
            connection.execute(f"LISTEN {channel}")
            if channel == _EVENTS_CHANNEL:
                connection.execute(f"LISTEN {DELTA_CHANNEL}")
                self._listening.set()
            self.announce(dict.fromkeys(self._watched()))
            while not self.closed:
                for notice in connection.notifies(timeout=0.2):
                    if notice.channel == DELTA_CHANNEL:
                        self._offer(notice.payload)
                        continue
                    seq, _, stream_id = notice.payload.partition(" ")
                    self.announce({stream_id: int(seq)})
