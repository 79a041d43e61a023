"""The running of transactions, off the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from datetime import UTC, datetime
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Engine, exc

from stanchion.crash_points import crash_point
from stanchion.domain.errors import Unavailable
from stanchion.domain.text import shorten
from stanchion.store.db import engines, schema
from stanchion.store.db.deltas import DeltaSender
from stanchion.store.db.transaction import AUTOCOMMITTED, Changes, Clock, Tx
from stanchion.store.db.wakeups import Wakeups, news_of
from stanchion.store.events import streams

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_READERS, _POSTGRES_WRITERS = 4, 8


class Database:
    def __init__(self, url: str, clock: Clock = lambda: datetime.now(UTC)) -> None:
        self.clock = clock
        self.engine = engines.open_engine(url, _READERS + _POSTGRES_WRITERS + 1)
        is_sqlite = self.engine.dialect.name == "sqlite"
        self._snapshots, self._autocommitting = engines.for_snapshots(self.engine), engines.autocommitting(self.engine)
        # SQLite has one writer. Queueing here is fair, and much quicker than its busy handler's sleeps.
        self._writers = ThreadPoolExecutor(1 if is_sqlite else _POSTGRES_WRITERS, "stanchion-write")
        self._readers = ThreadPoolExecutor(_READERS, "stanchion-read")
        self.wakeups = Wakeups(self._snapshots)
        self.deltas = DeltaSender(self._autocommitting)

    async def write(
        self, work: Callable[Concatenate[Tx, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def run() -> Result:
            with self.transaction(self._engine_for(work)) as db:
                return work(db, *args, **kwargs)

        return await self.as_writer(run)

    async def as_writer(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._writers, copy_context().run, work)

    async def read(
        self, work: Callable[Concatenate[Tx, Arguments], Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        def run() -> Result:
            with self.snapshot(self._engine_for(work)) as db:
                return work(db, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._readers, copy_context().run, run)

    def _engine_for(self, work: Callable[..., object]) -> Engine | None:
        return self._autocommitting if work in AUTOCOMMITTED else None

    @contextmanager
    def transaction(self, engine: Engine | None = None) -> Iterator[Tx]:
        with self.outages_explained(), Tx(engine or self.engine, self.clock) as db:
            yield db
            for step in db.before_commit:
                step()
            db.flush()
            streams.write_counts(db)
            for point in db.fault_points:
                crash_point(*point)
            db.commit()
        self.follow_commit(db)

    def follow_commit(self, committed: Changes) -> None:
        for step in committed.after_commit:
            step()
        self.wakeups.announce(news_of(committed))

    @contextmanager
    def snapshot(self, engine: Engine | None = None) -> Iterator[Tx]:
        with self.outages_explained(), Tx(engine or self._snapshots, self.clock) as db:
            yield db
            # After a rollback, psycopg would prepare all of the connection's statements again.
            db.expunge_all()
            db.commit()

    def migrate(self) -> None:
        with self.outages_explained(exc.DatabaseError), self.engine.begin() as connection:
            schema.upgrade(connection)

    def require_current_schema(self) -> None:
        with self.outages_explained(exc.DatabaseError), self._snapshots.connect() as connection:
            schema.require_current(connection)

    def close(self) -> None:
        self.wakeups.close()
        self._writers.shutdown()
        self._readers.shutdown()
        self.engine.dispose()

    @contextmanager
    def outages_explained(self, *also: type[exc.DBAPIError]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not (isinstance(error, also) or engines.is_outage(self.engine, error)):
                raise
            place = self.engine.url.set(query={}).render_as_string(hide_password=True)
            cause = shorten(str(getattr(error, "orig", error)), 200)
            raise Unavailable(
                "database_unavailable",
                f"The database at {place} cannot be used: {cause}. "
                "Check that it is running and has room, and that STANCHION_DATABASE_URL is right.",
            ) from error
