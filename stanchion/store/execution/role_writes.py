"""The fixed statements that commit ordinary steps, each guarded by its stream's version.

Most steps change nothing else, and the ORM's lock, load and flush would cost several times what the step does.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import Column, Engine
from sqlalchemy.dialects import postgresql, sqlite

from stanchion.crash_points import crash_point
from stanchion.store.db.columns import UtcTime
from stanchion.store.db.engines import json_text
from stanchion.store.db.transaction import Changes, NeedsDatabase
from stanchion.store.db.wakeups import notices_of
from stanchion.store.tables import EntryRow, EventRow, MessageRow, OperationRow, RoleRow, Row, RunRow

# Values are encoded as for SQLite. PostgreSQL gets them in one JSON document, and casts them.
_SQLITE = sqlite.dialect(json_serializer=json_text)
_POSTGRES = postgresql.dialect()  # type: ignore[no-untyped-call]


class _Write:
    """With `updated`, it changes those columns of a row. Otherwise it adds a row, or replaces one by its id."""

    def __init__(self, table: type[Row], *updated: str) -> None:
        self.table, self.updated = table, frozenset(updated)
        self._name, every = table.__tablename__, table.__table__.columns
        self._columns: list[Any] = [every[name] for name in (*updated, "id")] if updated else list(every)
        self._encoders = [(column.name, _encoder(column)) for column in self._columns]
        self.for_sqlite = self._statement(["?"] * len(self._columns), "", "true")

    def values(self, row: Row) -> list[Any]:
        return [None if (value := getattr(row, name)) is None else encode(value) for name, encode in self._encoders]

    def for_postgres(self, number: int) -> str:
        values = [_cast(f"(line ->> {at})", column) for at, column in enumerate(self._columns, 2)]
        return self._statement(values, "FROM lines", f"line ->> 1 = '{number}'")

    def _statement(self, values: list[str], source: str, condition: str) -> str:
        names = [f'"{column.name}"' for column in self._columns]
        if self.updated:
            *changes, key = (f"{name} = {value}" for name, value in zip(names, values, strict=True))
            return f"UPDATE {self._name} SET {', '.join(changes)} {source} WHERE {condition} AND {key}"
        adding = f"INSERT INTO {self._name} ({', '.join(names)}) SELECT {', '.join(values)} {source} WHERE {condition}"
        replacing = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
        return f"{adding} ON CONFLICT (id) DO UPDATE SET {replacing}" if names[0] == '"id"' else adding


def _encoder(column: Column[Any]) -> Callable[[Any], Any]:
    return column.type.dialect_impl(_SQLITE).bind_processor(_SQLITE) or (lambda value: value)


def _cast(text: str, column: Column[Any]) -> str:
    if isinstance(column.type, UtcTime):
        return f"{text}::timestamp AT TIME ZONE 'UTC'"
    return f"{text}::{column.type.compile(_POSTGRES)}"


_SPENT, _ENDING = ("usage", "reserved"), ("status", "output", "finished_at")
_WRITES = (
    *(_Write(table) for table in (RoleRow, OperationRow, EntryRow, EventRow, MessageRow)),
    _Write(RoleRow, *_SPENT, *_ENDING, "next_slot", "undercount", "invalid_replies", "deadline", "model"),
    # A row takes the first that suffices. A run's start and end have their own, since its status is in many indexes.
    _Write(RunRow, *_SPENT),
    _Write(RunRow, *_SPENT, *_ENDING, "deadline", "stalls_counted_to"),
)
_ADDING = {write.table: number for number, write in enumerate(_WRITES) if not write.updated}

_SQLITE_GUARD = "UPDATE streams SET seq = ?, version = version + 1 WHERE id = ? AND version = ?"
# $1 has each commit's guard. $2 has lines: the number of a commit, that of a write, and the write's values.
# A locked stream is skipped, so that it holds up no other. Its holder has raised its version anyway.
_POSTGRES_COMMIT = f"""
    WITH passed AS (
        SELECT number - 1 AS number, id, (guard ->> 0)::bigint AS seq, version + 1 AS version
        FROM jsonb_array_elements($1::jsonb) WITH ORDINALITY AS guards(guard, number), LATERAL (
            SELECT id, version FROM streams WHERE id = guard ->> 1 AND version = (guard ->> 2)::bigint
            FOR NO KEY UPDATE SKIP LOCKED
        ) AS unchanged
    ), counted AS (
        INSERT INTO streams (id, seq, version) SELECT id, seq, version FROM passed
        ON CONFLICT (id) DO UPDATE SET seq = excluded.seq, version = excluded.version
    ), lines AS (
        SELECT line FROM jsonb_array_elements($2::jsonb) AS line WHERE (line -> 0)::int IN (SELECT number FROM passed)
    ), {", ".join(f"write{number} AS ({write.for_postgres(number)})" for number, write in enumerate(_WRITES))}
    SELECT number, (SELECT count(pg_notify(line ->> 2, line ->> 3)) FROM lines WHERE line ->> 1 = 'notify') FROM passed
""".encode()


class GuardedCommit:
    """Changes under one stream's lock, and the columns that they changed in rows that were there before."""

    def __init__(self, changes: Changes, changed: dict[Row, set[str]]) -> None:
        """Raises NeedsDatabase if the fixed statements cannot write them."""
        [(stream_id, lock)] = changes.locked.items()
        self.changes, self.guard = changes, [lock.seq, stream_id, lock.version - 1]
        if any(row.__class__ not in _ADDING for row in changes.rows):
            raise NeedsDatabase
        writes = {row: _updating(row, columns) for row, columns in changed.items()}
        writes |= {row: _ADDING[row.__class__] for row in changes.rows}
        self.lines = [(number, _WRITES[number].values(row)) for row, number in writes.items()]


def _updating(row: Row, columns: set[str]) -> int:
    for number, write in enumerate(_WRITES):
        if write.table is row.__class__ and columns <= write.updated:
            return number
    raise NeedsDatabase


def commit_unchanged(engine: Engine, commits: Sequence[GuardedCommit]) -> list[GuardedCommit]:
    """Write those whose stream nobody has locked since its state was loaded, in one transaction, and return them."""
    for commit in commits:
        for point in commit.changes.fault_points:
            crash_point(*point)
    driver: Any = engine.dialect.loaded_dbapi
    # One step's refused value must not fail the others. None is written then, and each goes to a transaction.
    refusals = driver.DataError, driver.IntegrityError, OverflowError
    # The pool rolls back whatever is not committed here.
    with closing(engine.raw_connection()) as pooled, suppress(*refusals):
        if engine.dialect.name == "sqlite":
            return _commit_to_sqlite(pooled.driver_connection, commits)
        return _commit_to_postgres(pooled, commits)
    return []


def _commit_to_sqlite(connection: Any, commits: Sequence[GuardedCommit]) -> list[GuardedCommit]:
    connection.execute("BEGIN IMMEDIATE")
    passed = [commit for commit in commits if connection.execute(_SQLITE_GUARD, commit.guard).rowcount]
    rows = defaultdict(list)
    for commit in passed:
        for number, values in commit.lines:
            rows[number].append(values)
    for number, own in rows.items():
        connection.executemany(_WRITES[number].for_sqlite, own)
    connection.commit()
    return passed


def _commit_to_postgres(pooled: Any, commits: Sequence[GuardedCommit]) -> list[GuardedCommit]:
    from psycopg import RawCursor

    parameters = json.dumps([commit.guard for commit in commits]), json.dumps(list(_lines_of(commits)))
    connection = pooled.driver_connection
    try:
        connection.autocommit = True
        passed = RawCursor(connection).execute(_POSTGRES_COMMIT, parameters, prepare=True).fetchall()
    finally:
        if connection.closed:
            pooled.invalidate()
        else:
            connection.autocommit = False
    return [commits[number] for number, _ in passed]


def _lines_of(commits: Sequence[GuardedCommit]) -> Iterator[list[Any]]:
    for at, commit in enumerate(commits):
        yield from ([at, number, *values] for number, values in commit.lines)
        yield from ([at, "notify", *notice] for notice in notices_of(commit.changes))
