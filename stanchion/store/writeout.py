"""Writes a small transaction's changes at its commit, with statements that are built once.

The ORM's own flush plans afresh each time, and cost more than all the rest of a turn. It still serves large
transactions, and queries that need earlier changes. Foreign keys are checked at commit, so order does not matter here.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Insert, Select, Text, Update, bindparam, func, insert, inspect, literal_column, select, update
from sqlalchemy.orm.exc import StaleDataError

from stanchion.store.tables import Row, StreamRow
from stanchion.store.transaction import Tx

_MOST_ROWS = 16


class _Shape(NamedTuple):
    table: type[Row]
    columns: tuple[str, ...]
    # The columns that find the row to update. An insert has none.
    conditions: tuple[str, ...] = ()


class _Change(NamedTuple):
    shape: _Shape
    values: list[Any]


def write_out(db: Tx, notices: Sequence[tuple[str, str]]) -> None:
    """`notices` are PostgreSQL notifications, as channel and payload. The session is left empty."""
    if db.deleted or len(db.new) + len(db.dirty) > _MOST_ROWS:
        db.flush()
    # Reading a row that a lock has expired would flush the new ones, which would then be inserted twice.
    with db.no_autoflush:
        changes = [*map(_insertion, db.new), *filter(None, map(_alteration, db.dirty))]
    counter = _Shape(StreamRow, ("seq",), ("id",))
    changes += [_Change(counter, [db.locked[stream_id].seq, stream_id]) for stream_id in sorted(db.grown)]
    db.expunge_all()
    if not changes:
        return
    connection = db.connection()
    if connection.dialect.name == "postgresql":
        values = {name: value for at, change in enumerate(changes) for name, value in _named(change, at).items()}
        values |= {f"notice_{at}_{part}": text for at, notice in enumerate(notices) for part, text in enumerate(notice)}
        statement = _all_at_once(tuple(change.shape for change in changes), len(notices))
        written = connection.execute(statement, values).one()[: len(changes)]
    else:
        written = tuple(connection.execute(_statement(each.shape, 0), _named(each, 0)).rowcount for each in changes)
    if not all(written):
        raise StaleDataError("A row changed, or went, after it was read.")


def _insertion(row: Row) -> _Change:
    columns = column_names(type(row))
    return _Change(_Shape(type(row), columns), [getattr(row, name) for name in columns])


def _alteration(row: Row) -> _Change | None:
    state = inspect(row)
    unchanged = state.unmodified
    if not (columns := tuple(name for name in column_names(type(row)) if name not in unchanged)):
        return None
    conditions = {column.name: getattr(row, column.name) for column in state.mapper.primary_key}
    if (version := state.mapper.version_id_col) is not None:
        history = state.attrs[version.name].history
        conditions[version.name] = (history.deleted or history.unchanged or [getattr(row, version.name)])[0]
    values = [*(getattr(row, name) for name in columns), *conditions.values()]
    return _Change(_Shape(type(row), columns, tuple(conditions)), values)


@lru_cache
def column_names(table: type[Row]) -> tuple[str, ...]:
    return tuple(table.__table__.columns.keys())


def _named(change: _Change, position: int) -> dict[str, Any]:
    return {f"v{position}_{at}": value for at, value in enumerate(change.values)}


@lru_cache(maxsize=2048)
def _statement(shape: _Shape, position: int) -> Insert | Update:
    table = Row.metadata.tables[shape.table.__tablename__]
    names = [*shape.columns, *shape.conditions]
    slots = [bindparam(f"v{position}_{at}", type_=table.c[name].type) for at, name in enumerate(names)]
    values = dict(zip(shape.columns, slots, strict=False))
    if not shape.conditions:
        return insert(table).values(values)
    found = zip(shape.conditions, slots[len(shape.columns) :], strict=True)
    return update(table).values(values).where(*(table.c[name] == slot for name, slot in found))


@lru_cache(maxsize=512)
def _all_at_once(shapes: tuple[_Shape, ...], notices: int) -> Select[Any]:
    """One round trip, which answers with the number of rows that each change wrote."""
    writes = (_statement(shape, at).returning(literal_column("1")).cte(f"w{at}") for at, shape in enumerate(shapes))
    counts = [select(func.count()).select_from(write).scalar_subquery() for write in writes]
    parts = ((bindparam(f"notice_{at}_{part}", type_=Text) for part in range(2)) for at in range(notices))
    return select(*counts, *(func.pg_notify(*notice) for notice in parts))
