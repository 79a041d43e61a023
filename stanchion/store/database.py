"""Connections, and the running of transactions off the event loop."""

import asyncio
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from datetime import UTC, datetime
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from stanchion.crash_points import crash_point
from stanchion.domain.errors import Invalid, Unavailable
from stanchion.domain.text import shorten, storable
from stanchion.store import schema
from stanchion.store.changes import Changes, news_of
from stanchion.store.deltas import DeltaSender
from stanchion.store.tables import OutboxRow
from stanchion.store.transaction import Clock, Tx
from stanchion.store.writeout import write_out

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_READERS, _POSTGRES_WRITERS = 4, 8


class Database:
    def __init__(self, url: str, clock: Clock = lambda: datetime.now(UTC)) -> None:
        self.clock = clock
        self.engine = _engine(_parsed(url))
        is_sqlite = self.engine.dialect.name == "sqlite"
        self._snapshots = self.engine.execution_options(
            **({"begin": "BEGIN"} if is_sqlite else {"isolation_level": "REPEATABLE READ"})
        )
        # SQLite has one writer. Queueing here is fair, and much quicker than its busy handler's sleeps.
        self._writers = ThreadPoolExecutor(1 if is_sqlite else _POSTGRES_WRITERS, "stanchion-write")
        self._readers = ThreadPoolExecutor(_READERS, "stanchion-read")
        self.changes = Changes(self._snapshots)
        self.deltas = DeltaSender(self.engine)

    async def write(
        self, work: Callable[Concatenate[Tx, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return (await self.write_with_letters(lambda db: work(db, *args, **kwargs)))[0]

    async def write_with_letters(self, work: Callable[[Tx], Result]) -> tuple[Result, list[OutboxRow]]:
        """Also return what the transaction put in the outbox, to be handed over without waiting for a sweep."""

        def run() -> tuple[Result, list[OutboxRow]]:
            with self.transaction() as db:
                return work(db), db.letters

        return await asyncio.get_running_loop().run_in_executor(self._writers, copy_context().run, run)

    async def read(
        self, work: Callable[Concatenate[Tx, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def run() -> Result:
            with self.snapshot() as db:
                return work(db, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    @contextmanager
    def transaction(self) -> Iterator[Tx]:
        with self._outages_explained(), Tx(self.engine, self.clock) as db:
            yield db
            for step in db.before_commit:
                step()
            write_out(db, self.changes.notices(db))
            if db.subject is not None:
                crash_point("in_commit", db.subject)
            db.commit()
        for step in db.after_commit:
            step()
        self.changes.announce(news_of(db))

    @contextmanager
    def snapshot(self) -> Iterator[Tx]:
        with self._outages_explained(), Tx(self._snapshots, self.clock) as db:
            yield db

    def migrate(self) -> None:
        with self._outages_explained(exc.DatabaseError), self.engine.begin() as connection:
            schema.upgrade(connection)

    def require_current_schema(self) -> None:
        with self._outages_explained(exc.DatabaseError), self._snapshots.connect() as connection:
            schema.require_current(connection)

    def close(self) -> None:
        self.changes.close()
        self._writers.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    @contextmanager
    def _outages_explained(self, *also: type[exc.DBAPIError]) -> Iterator[None]:
        outages: tuple[type[exc.DBAPIError], ...] = (exc.OperationalError, exc.InterfaceError, *also)
        try:
            yield
        except outages as error:
            place = self.engine.url.set(query={}).render_as_string(hide_password=True)
            raise Unavailable(
                "database_unavailable",
                f"The database at {place} cannot be used: {shorten(str(error.orig), 200)}. "
                "Check that it is running and has room, and that STANCHION_DATABASE_URL is right.",
            ) from error


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise Invalid(
        "invalid_database_url",
        "STANCHION_DATABASE_URL is not usable. Write postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH.",
    )


def _json(value: Any) -> str:
    return storable(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _engine(url: URL) -> Engine:
    make = partial(
        create_engine, url, json_serializer=_json, hide_parameters=True, pool_size=_READERS + _POSTGRES_WRITERS + 1
    )
    if url.get_backend_name() == "postgresql":
        # A paused worker must not hold a conversation's lock against the one that takes over.
        options = f"{url.query.get('options', '')} -c idle_in_transaction_session_timeout=15s"
        return make(connect_args={"connect_timeout": 5, "options": options}, pool_pre_ping=True)
    engine = make(connect_args={"timeout": 15, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer that began as a reader could not wait for the lock, and would fail at once.
        connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN IMMEDIATE"))

    return engine
