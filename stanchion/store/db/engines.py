"""Connection pools for SQLite and PostgreSQL."""

import json
import select
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from stanchion.descriptors import close_in_forks
from stanchion.domain.errors import Invalid
from stanchion.domain.text import storable

# A server that ends a session says so. A network that drops it says nothing, and only a ping shows that.
_TRUSTED_SILENCE_SECONDS = 2
# Without these, a statement on a connection that the network has dropped would wait for a quarter of an hour or more.
_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 25_000}
# The SQLSTATE class of errors such as a key that is too long for its index.
_PROGRAM_LIMIT_EXCEEDED = "54"
_LEAVING_NO_TRACE = {"autocommit": True, "prepare_threshold": None}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class _LoneNumber(str):
    """SQLite would turn this text into a number of its own, which rounds it. It leaves bytes alone."""


sqlite3.register_adapter(_LoneNumber, str.encode)


def json_text(value: Any) -> str:
    text = storable(_encode(value))
    may_change = isinstance(value, float) or (isinstance(value, int) and value.bit_length() > 63)
    return _LoneNumber(text) if may_change else text


def open_engine(address: str, connections: int) -> Engine:
    url = _parsed(address)
    make = partial(
        create_engine,
        url,
        json_serializer=json_text,
        hide_parameters=True,
        pool_size=connections,
        # The connection that was used last has its statements prepared.
        pool_use_lifo=True,
    )
    if url.get_backend_name() == "postgresql":
        timeouts = {name: value for name, value in _TIMEOUTS.items() if name not in url.query}
        engine = make(connect_args={**timeouts, "prepare_threshold": 1})
        return _pinging_after_a_rest(_configured_for_postgres(engine))
    return _configured_for_sqlite(make(connect_args={"timeout": 15, "isolation_level": None}))


def for_snapshots(engine: Engine) -> Engine:
    if engine.dialect.name == "sqlite":
        return engine.execution_options(begin="BEGIN")
    return engine.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)


def autocommitting(engine: Engine) -> Engine:
    if engine.dialect.name == "sqlite":
        return engine.execution_options(begin=None)
    return engine.execution_options(isolation_level="AUTOCOMMIT")


def is_outage(engine: Engine, error: Exception) -> bool:
    """Whether the same work may succeed later. The error is SQLAlchemy's or the driver's."""
    driver: Any = engine.dialect.loaded_dbapi
    if isinstance(error, exc.DBAPIError):
        # A session can also end with an error of another class, as when it has idled in a transaction.
        return error.connection_invalidated or (isinstance(error.orig, Exception) and is_outage(engine, error.orig))
    is_past_a_limit = (getattr(error, "sqlstate", None) or "").startswith(_PROGRAM_LIMIT_EXCEEDED)
    return isinstance(error, (driver.OperationalError, driver.InterfaceError)) and not is_past_a_limit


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


def _configured_for_postgres(engine: Engine) -> Engine:
    keeps_sessions = False

    @event.listens_for(engine, "do_connect")
    def check_pooler(dialect: Any, _: Any, arguments: Any, options: dict[str, Any]) -> None:
        nonlocal keeps_sessions
        if not keeps_sessions:
            # Nothing is prepared or set, since it would be left in a session that others share.
            _require_sessions(partial(dialect.connect, *arguments, **options | _LEAVING_NO_TRACE))
            keeps_sessions = True

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        close_in_forks(connection)
        # A paused worker must not hold a conversation's lock against the one that takes over.
        # PgBouncer would refuse this as a start-up option.
        connection.execute("SET idle_in_transaction_session_timeout = '15s'")
        connection.commit()

    @event.listens_for(engine, "handle_error")
    def note_disconnect(context: Any) -> None:
        # A session that ends during `executemany` can look open, and would then fail its rollback with a traceback.
        error = context.original_exception
        if isinstance(error, engine.dialect.loaded_dbapi.OperationalError) and "pipeline mode" in str(error):
            context.is_disconnect = True

    return engine


def _require_sessions(connect: Callable[[], Any]) -> None:
    """A pooler in transaction mode gives two clients the same backend, or one client several."""

    def backend(connection: Any) -> int:
        return int(connection.execute("SELECT pg_backend_pid()").fetchone()[0])

    with closing(connect()) as first:
        # A pooler greets its clients with a made-up process id.
        if backend(first) == first.info.backend_pid:
            return
        with closing(connect()) as second:
            seen = {(client, backend(client)) for client in (first, first, second, second) * 4}
    if not len(seen) == len({pid for _, pid in seen}) == 2:
        raise Invalid(
            "transaction_pooling",
            "STANCHION_DATABASE_URL leads to a pooler in transaction or statement mode. Stanchion needs sessions of "
            "its own, for LISTEN and for the lock that shows that a worker lives. Use the database's direct address or "
            "its session pooler, or set pool_mode = session in PgBouncer.",
        )


def _pinging_after_a_rest(engine: Engine) -> Engine:
    """`pool_pre_ping` would add a round trip to every transaction, also on a connection that has just answered."""

    @event.listens_for(engine, "checkin")
    def note_time(_: Any, record: Any) -> None:
        record.info["used_at"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping(connection: Any, record: Any, _: Any) -> None:
        rest = time.monotonic() - record.info.get("used_at", time.monotonic())
        if rest > _TRUSTED_SILENCE_SECONDS or _has_spoken_unasked(connection):
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error:
                raise exc.InvalidatePoolError from None

    return engine


def _has_spoken_unasked(connection: Any) -> bool:
    readable = select.poll()
    readable.register(connection, select.POLLIN)
    return bool(readable.poll(0))


def _configured_for_sqlite(engine: Engine) -> Engine:
    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer that began as a reader could not wait for the lock, and would fail at once.
        if statement := connection.get_execution_options().get("begin", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)

    return engine
