"""Writes a small transaction's changes at its commit, straight through the driver.

The ORM's own flush plans afresh each time, and cost more than all the rest of a turn. It still serves large
transactions, and queries that need earlier changes. Foreign keys are checked at commit, so order does not matter here.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnDefault, Dialect, PoolProxiedConnection
from sqlalchemy.orm.attributes import get_history, instance_state
from sqlalchemy.orm.exc import StaleDataError

from stanchion.crash_points import crash_point
from stanchion.store import statements
from stanchion.store.statements import Shape
from stanchion.store.tables import Row, StreamRow
from stanchion.store.transaction import Outdated, Tx

Notices = Sequence[tuple[str, str]]

_MOST_ROWS = 16
_STALE = "A row changed, or went, after it was read."


class _Change(NamedTuple):
    shape: Shape
    parameters: list[Any]


def write_out(db: Tx, notices: Notices) -> None:
    """`notices` are PostgreSQL notifications, as channel and payload. The session is left empty."""
    new, dirty = db.new_rows(), db.changed_rows()
    if db.deleted or len(new) + len(dirty) > _MOST_ROWS:
        db.take_in_rows()
        db.flush()
        new, dirty = db.new_rows(), db.changed_rows()
    dialect = db.engine.dialect
    # Reading a row that a lock has expired would flush the new ones, which would then be inserted twice.
    with db.no_autoflush:
        changes = [_insertion(dialect, row) for row in new]
        changes += filter(None, (_alteration(dialect, row) for row in dirty))
    db.expunge_all()
    # In one order, so that the same changes make the same prepared statement.
    changes.sort(key=attrgetter("shape"))
    if db.presumed is not None:
        return _lock_write_and_commit(db, db.presumed, changes, notices)
    changes += [_change(dialect, StreamRow, {"seq": db.locked[each].seq}, {"id": each}) for each in sorted(db.grown)]
    driver = db.connection().connection.driver_connection
    if dialect.name == "sqlite":
        _write_to_sqlite(driver, changes)
    elif changes:
        _write_to_postgres(driver, changes, notices, first_decides=False)
    return _pass_fault_point(db)


def _lock_write_and_commit(db: Tx, stream_id: str, changes: list[_Change], notices: Notices) -> None:
    """The transaction has asked the database nothing, so it needs only the driver, and on PostgreSQL one statement."""
    lock = db.locked[stream_id]
    taken = {"seq": lock.seq, "holds": lock.holds}
    gate = _change(db.engine.dialect, StreamRow, taken, {"id": stream_id, "holds": lock.holds - 1})
    # The pool rolls back whatever is not committed here.
    with closing(db.engine.raw_connection()) as pooled:
        driver: Any = pooled.driver_connection
        if db.engine.dialect.name == "postgresql":
            _pass_fault_point(db)
            with _autocommitting(pooled):
                has_lock = _write_to_postgres(driver, [gate, *changes], notices, first_decides=True)
        else:
            driver.execute("BEGIN IMMEDIATE")
            if has_lock := driver.execute(statements.for_sqlite(gate.shape), gate.parameters).rowcount:
                _write_to_sqlite(driver, changes)
                _pass_fault_point(db)
                driver.commit()
    if not has_lock:
        raise Outdated


@contextmanager
def _autocommitting(pooled: PoolProxiedConnection) -> Iterator[None]:
    driver: Any = pooled.driver_connection
    try:
        driver.autocommit = True
        yield
    finally:
        if driver.closed:
            pooled.invalidate()
        else:
            driver.autocommit = False


def _pass_fault_point(db: Tx) -> None:
    if db.subject is not None:
        crash_point("in_commit", db.subject)


def _write_to_postgres(driver: Any, changes: list[_Change], notices: Notices, *, first_decides: bool) -> bool:
    import psycopg

    statement = statements.for_postgres(
        tuple(each.shape for each in changes), len(notices), first_decides=first_decides
    )
    parameters = [value for each in changes for value in each.parameters] + [part for each in notices for part in each]
    try:
        return psycopg.RawCursor(driver).execute(statement.encode(), parameters, prepare=True).rowcount == 1
    except psycopg.errors.DivisionByZero:
        raise StaleDataError(_STALE) from None


def _write_to_sqlite(driver: Any, changes: list[_Change]) -> None:
    for shape, parameters in changes:
        if not driver.execute(statements.for_sqlite(shape), parameters).rowcount:
            raise StaleDataError(_STALE)


def _insertion(dialect: Dialect, row: Row) -> _Change:
    given = vars(row)
    values = {name: given.get(name, default) for name, default in defaults_of(type(row)).items()}
    return _change(dialect, type(row), {name: value for name, value in values.items() if value is not None}, {})


def _alteration(dialect: Dialect, row: Row) -> _Change | None:
    state = instance_state(row)
    given = vars(row)
    if not (values := {name: given[name] for name in sorted(defaults_of(type(row)).keys() - state.unmodified)}):
        return None
    conditions = {column.name: getattr(row, column.name) for column in state.mapper.primary_key}
    if (version := state.mapper.version_id_col) is not None:
        history = get_history(row, version.name)
        conditions[version.name] = (history.deleted or history.unchanged or [getattr(row, version.name)])[0]
    return _change(dialect, type(row), values, conditions)


def _change(dialect: Dialect, table: type[Row], values: Mapping[str, Any], conditions: Mapping[str, Any]) -> _Change:
    encoders = _encoders(dialect, table)
    parameters = [encoders[name](value) for part in (values, conditions) for name, value in part.items()]
    return _Change(Shape(table.__tablename__, tuple(values), tuple(conditions)), parameters)


@cache
def defaults_of(table: type[Row]) -> dict[str, Any]:
    """Every column, with what a new row holds in it unless it was given a value."""
    columns = table.__table__.columns
    return {each.name: each.default.arg if isinstance(each.default, ColumnDefault) else None for each in columns}


@cache
def _encoders(dialect: Dialect, table: type[Row]) -> dict[str, Callable[[Any], Any]]:
    return {
        column.name: column.type.dialect_impl(dialect).bind_processor(dialect) or (lambda value: value)
        for column in table.__table__.columns
    }
