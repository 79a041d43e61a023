"""Rows that will not change again, compressed a few hundred at a time.

A pack is zlib-compressed JSON: `{"numbers": [1, …], "columns": {name: [value, …]}}`. Times are in ISO 8601, and a
JSON column is kept as its text. A column that is added later reads as its default. To drop, rename or reshape one, a
migration must rewrite the packs too.
"""

import json
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from sqlalchemy import JSON, ColumnElement, Text, bindparam, cast, select

from stanchion.store.cache import RecentValues
from stanchion.store.columns import Typed, UtcTime
from stanchion.store.tables import EventRow, OperationRow, PackRow, RunRow
from stanchion.store.transaction import Tx

Packed = TypeVar("Packed", EventRow, OperationRow)

# The name of a stream's list of events. A run's list of operations has the run's id.
EVENTS = "events"
MOST_ROWS = 500
_ENOUGH_CHARACTERS = 500_000
_PACKS_AT_HAND = 16
# Parallel roles can give two operations one `seq`, so it takes the id to make the order the same every time.
OPERATION_ORDER = OperationRow.seq, OperationRow.position, OperationRow.id

_OF_LIST = PackRow.stream_id == bindparam("stream"), PackRow.list_name == bindparam("name")
_ENDS = select(PackRow.last).where(*_OF_LIST).order_by(PackRow.last)
_NEXT = select(PackRow.content).where(*_OF_LIST, PackRow.last > bindparam("after")).order_by(PackRow.last).limit(1)


def columns_to_pack(table: type[Packed]) -> list[ColumnElement[Any]]:
    return [cast(each, Text) if isinstance(each.type, JSON | Typed) else each for each in table.__table__.columns]


def make(
    table: type[Packed], stream_id: str, name: str, numbered: Iterable[tuple[int, Sequence[Any]]]
) -> PackRow | None:
    """Of as many rows as fit. Each has a number that rises through its list, and the values of `columns_to_pack`."""
    rows: dict[int, Sequence[Any]] = {}
    size = 0
    for number, row in numbered:
        rows[number] = row
        size += sum(len(value) for value in row if isinstance(value, str))
        if size >= _ENOUGH_CHARACTERS:
            break
    if not rows:
        return None
    columns = dict(zip(table.__table__.columns.keys(), zip(*rows.values(), strict=True), strict=True))
    text = json.dumps({"numbers": list(rows), "columns": columns}, default=datetime.isoformat, ensure_ascii=False)
    return PackRow(stream_id=stream_id, list_name=name, last=max(rows), content=zlib.compress(text.encode()))


class Pack(Generic[Packed]):
    """Its rows are made when asked for, and belong to no session."""

    def __init__(self, table: type[Packed], content: bytes) -> None:
        document = json.loads(zlib.decompress(content))
        self._table: type[Packed] = table
        self._columns: dict[str, list[Any]] = document["columns"]
        self.numbers: list[int] = document["numbers"]

    def numbers_where(self, column: str, value: str) -> list[int]:
        return [number for number, held in zip(self.numbers, self._columns[column], strict=True) if held == value]

    def __getitem__(self, number: int) -> Packed:
        read, at = _readers(self._table), bisect_left(self.numbers, number)
        values: dict[str, Any] = {
            name: None if column[at] is None else read[name](column[at]) for name, column in self._columns.items()
        }
        return self._table(**values)


@cache
def _readers(table: type[EventRow | OperationRow]) -> dict[str, Callable[[Any], Any]]:
    return {column.name: _reader(column) for column in table.__table__.columns}


def _reader(column: ColumnElement[Any]) -> Callable[[Any], Any]:
    if isinstance(typed := column.type, Typed):
        return lambda text: typed.record(json.loads(text))
    if isinstance(column.type, JSON):
        return json.loads
    return datetime.fromisoformat if isinstance(column.type, UtcTime) else lambda value: value


def _holding(db: Tx, table: type[Packed], stream_id: str, name: str, after: int) -> Pack[Packed] | None:
    content = db.stored(_NEXT, stream=stream_id, name=name, after=after).scalar()
    return None if content is None else Pack(table, content)


def events_after(db: Tx, stream_id: str, after: int, run_id: str | None = None) -> Iterator[EventRow]:
    while pack := _holding(db, EventRow, stream_id, EVENTS, after):
        wanted = pack.numbers if run_id is None else pack.numbers_where("run_id", run_id)
        yield from (pack[seq] for seq in wanted if seq > after)
        after = pack.numbers[-1]


def event_at(db: Tx, stream_id: str, seq: int) -> EventRow | None:
    """A page of a project's events refers to the same few packs again and again."""
    at_hand: RecentValues[Pack[EventRow]] = db.info.setdefault(EVENTS, RecentValues(_PACKS_AT_HAND))
    pack = at_hand.get(stream_id)
    if pack is None or not pack.numbers[0] <= seq <= pack.numbers[-1]:
        if (pack := _holding(db, EventRow, stream_id, EVENTS, seq - 1)) is None:
            return None
        at_hand.put(stream_id, pack)
    return pack[seq]


class Operations:
    """A run's packed operations as a list, in `OPERATION_ORDER`. Packs are read as they are reached."""

    def __init__(self, db: Tx, run: RunRow) -> None:
        self._ends = db.stored(_ENDS, stream=run.scope_id, name=run.id).scalars().all()
        self._pack = lru_cache(2)(lambda last: _holding(db, OperationRow, run.scope_id, run.id, last - 1))

    def __len__(self) -> int:
        return self._ends[-1] if self._ends else 0

    def __getitem__(self, index: int) -> OperationRow:
        pack = self._pack(self._ends[bisect_left(self._ends, index + 1)])
        assert pack is not None
        return pack[index + 1]

    def __iter__(self) -> Iterator[OperationRow]:
        return map(self.__getitem__, range(len(self)))

    def count_before(self, seq: int) -> int:
        return bisect_left(self, seq, key=lambda each: each.seq)
