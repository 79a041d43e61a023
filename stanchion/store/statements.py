"""The SQL text of row changes, made once for each shape of change. Every name in it is one of our own tables'."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count, repeat
from typing import NamedTuple


class Shape(NamedTuple):
    """Its parameters are the values of its columns, and then those of its conditions."""

    table: str
    columns: tuple[str, ...]
    # The columns that find the row to update. An insert has none.
    conditions: tuple[str, ...] = ()


@lru_cache(maxsize=1024)
def for_sqlite(shape: Shape) -> str:
    return _write(shape, repeat("?"))


@lru_cache(maxsize=512)
def for_postgres(shapes: tuple[Shape, ...], notices: int, *, first_decides: bool) -> str:
    """One statement for all the changes, and then for each notice's channel and payload.

    If the first decides and finds no row, nothing is written and no row is returned. Any other update that finds no
    row divides by zero, which undoes the whole statement even outside a transaction.
    """
    marks = (f"${number}" for number in count(1))
    parts = [f"gate AS ({_write(shapes[0], marks)} RETURNING 1)" if first_decides else "gate AS (SELECT)"]
    results = []
    for at, shape in enumerate(shapes[first_decides:]):
        parts.append(f"w{at} AS ({_write(shape, marks, ' FROM gate')} RETURNING 1)")
        if shape.conditions:
            results.append(f"1 / (SELECT count(*) FROM w{at})")
    results += [f"pg_notify({next(marks)}, {next(marks)})" for _ in range(notices)]
    return f"WITH {', '.join(parts)} SELECT {', '.join(['1', *results])} FROM gate"


def _write(shape: Shape, marks: Iterator[str], source: str = "") -> str:
    if not shape.conditions:
        names = ", ".join(f'"{name}"' for name in shape.columns)
        return f"INSERT INTO {shape.table} ({names}) SELECT {', '.join(next(marks) for _ in shape.columns)}{source}"
    values = ", ".join(f'"{name}" = {next(marks)}' for name in shape.columns)
    conditions = " AND ".join(f'"{name}" = {next(marks)}' for name in shape.conditions)
    return f"UPDATE {shape.table} SET {values}{source} WHERE {conditions}"
