"""A lock that a worker holds for as long as its process exists. A stall does not release it, and a death does."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Protocol

from sqlalchemy import Engine, func, select

from stanchion.locks import try_lock
from stanchion.store.db.transaction import Tx


class Presence(Protocol):
    def hold(self) -> str:
        """Take the lock, or take it again if it was lost. Return what names this run of the database server."""

    def release(self) -> None: ...

    def is_held_by(self, db: Tx, worker_id: str) -> bool: ...

    def forget(self, worker_id: str) -> None:
        """Remove what a lost worker left behind."""


def presence_of(engine: Engine, worker_id: str) -> Presence:
    if engine.dialect.name == "postgresql":
        return _SessionLock(engine, worker_id)
    return _FileLock(Path(f"{engine.url.database}-workers"), worker_id)


class _SessionLock:
    def __init__(self, engine: Engine, worker_id: str) -> None:
        self._engine, self._key = engine, _key_of(worker_id)
        self._session: Any = None

    def hold(self) -> str:
        if self._session is not None:
            with suppress(self._engine.dialect.loaded_dbapi.Error):
                return self._lock()
            self.release()
        pooled = self._engine.raw_connection()
        self._session = pooled.driver_connection
        pooled.detach()
        self._session.autocommit = True
        return self._lock()

    def _lock(self) -> str:
        # It is not waited for, since a session of ours that was cut off may still hold it.
        taking = "SELECT extract(epoch FROM pg_postmaster_start_time()), pg_try_advisory_lock(%s)"
        return str(self._session.execute(taking, [self._key]).fetchone()[0])

    def release(self) -> None:
        if self._session is not None:
            self._session.close()
            self._session = None

    def is_held_by(self, db: Tx, worker_id: str) -> bool:
        return not db.scalar(select(func.pg_try_advisory_xact_lock_shared(_key_of(worker_id))))

    def forget(self, worker_id: str) -> None:
        pass


def _key_of(worker_id: str) -> int:
    return int.from_bytes(hashlib.sha256(worker_id.encode()).digest()[:8], signed=True)


class _FileLock:
    def __init__(self, folder: Path, worker_id: str) -> None:
        self._folder, self._id = folder, worker_id
        self._file: IO[bytes] | None = None

    def hold(self) -> str:
        if self._file is None or not (self._folder / self._id).exists():
            self.release()
            self._folder.mkdir(exist_ok=True)
            self._file = (self._folder / self._id).open("ab")
        try_lock(self._file)
        return ""

    def release(self) -> None:
        if self._file is not None:
            self.forget(self._id)
            self._file.close()
            self._file = None

    def is_held_by(self, db: Tx, worker_id: str) -> bool:
        with suppress(FileNotFoundError), (self._folder / worker_id).open("rb") as file:
            return not try_lock(file, shared=True)
        return False

    def forget(self, worker_id: str) -> None:
        (self._folder / worker_id).unlink(missing_ok=True)
