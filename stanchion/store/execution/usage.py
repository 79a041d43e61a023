"""The runs that a person may list, and their totals."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Select,
    SQLColumnExpression,
    Text,
    cast,
    func,
    select,
    tuple_,
    type_coerce,
)

from stanchion.domain.access import ADMIN, Principal
from stanchion.domain.usage import Grouping, ListedRun, RunFilter, UsageTotal, UsageTotals
from stanchion.domain.views import Page
from stanchion.store.db.pages import Paging, invalid_cursor
from stanchion.store.db.transaction import Tx
from stanchion.store.execution.audit import IS_KNOWN_OUTSIDE
from stanchion.store.tables import RunRow

# A place in the order of runs: a time, and an id for runs of the same time.
_Place = tuple[datetime, str]
_ORDER = RunRow.created_at, RunRow.id
_CURSOR = re.compile(r"([0-9]{1,17})-(\w+)")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
# PostgreSQL prefers an index in the table's own order, and counts on meeting matches soon. Where there are none, it
# reads it all. If pages cost nothing for this transaction, the index with every filter is always the cheapest.
_PLAN_BY_ROWS_READ = select(*(func.set_config(cost, "0", True) for cost in ("random_page_cost", "seq_page_cost")))


def list_runs(db: Tx, principal: Principal, wanted: RunFilter, paging: Paging) -> Page[ListedRun]:
    passed = [_place_of(paging.cursor)] if paging.cursor else []
    after, before = ([], passed) if paging.newest_first else (passed, [])
    order = [column.desc() if paging.newest_first else column.asc() for column in _ORDER]
    runs = select(RunRow).where(*_conditions(principal, wanted, after, before)).order_by(*order)
    if _is_postgres(db):
        db.execute(_PLAN_BY_ROWS_READ)
    rows = db.scalars(runs.limit(paging.limit + 1)).all()
    # Held, so that deciding what to hide need not load each again.
    db.rows += rows
    listed = map(ListedRun.model_validate, rows[: paging.limit])
    items = [run if run.owner == principal.name else run.for_another_person() for run in listed]
    return Page(items=items, next_cursor=_cursor_of(items[-1]) if len(rows) > paging.limit else None)


def total_runs(db: Tx, principal: Principal, wanted: RunFilter, by: Grouping) -> UsageTotals:
    spend = type_coerce(RunRow.usage, JSON)
    tokens = cast(spend["input_tokens"].as_string(), BigInteger) + cast(spend["output_tokens"].as_string(), BigInteger)
    cost = spend["cost_usd"].as_float()
    keys: dict[Grouping, SQLColumnExpression[Any]] = {"agent": RunRow.agent, "user": RunRow.owner, "day": _day(db)}
    totals: Select[*tuple[Any, ...]] = select(
        keys[by].label("key"),
        func.count().label("runs"),
        func.count().filter(RunRow.status == "failed").label("failed"),
        func.coalesce(func.sum(tokens), 0).label("tokens"),
        func.count().filter(tokens > 0, cost.is_(None)).label("unpriced_runs"),
        func.coalesce(func.sum(cost), 0).label("priced_cost_usd"),
    )
    items = []
    for row in db.execute(totals.where(*_conditions(principal, wanted, [], [])).group_by("key")):
        priced = round(row.priced_cost_usd, 10)
        costs = {"priced_cost_usd": priced, "cost_usd": None if row.unpriced_runs else priced}
        items.append(UsageTotal.model_validate(row._asdict() | costs))
    return UsageTotals(items=sorted(items, key=lambda total: total.key))


def _conditions(
    principal: Principal, wanted: RunFilter, after: list[_Place], before: list[_Place]
) -> list[ColumnElement[bool]]:
    equal = (RunRow.status, wanted.status), (RunRow.agent, wanted.agent), (RunRow.owner, wanted.user)
    conditions = [IS_KNOWN_OUTSIDE, *(column == value for column, value in equal if value is not None)]
    if ADMIN not in principal.roles:
        conditions.append(RunRow.owner == principal.name)
    # One bound a side. Given two, SQLite may seek to the looser and scan from there. Every id sorts after "".
    if after := [*after, (wanted.since, "")] if wanted.since else after:
        conditions.append(tuple_(*_ORDER) > max(after))
    if before := [*before, (wanted.until, "")] if wanted.until else before:
        conditions.append(tuple_(*_ORDER) < min(before))
    return conditions


def _is_postgres(db: Tx) -> bool:
    return db.get_bind().dialect.name == "postgresql"


def _day(db: Tx) -> ColumnElement[Any]:
    """In UTC, whatever the time zone of PostgreSQL's session."""
    if _is_postgres(db):
        return func.to_char(func.timezone("UTC", RunRow.created_at), "YYYY-MM-DD", type_=Text)
    # SQLite's own `date` rounds to the millisecond, which can be the next day.
    return func.substr(RunRow.created_at, 1, 10, type_=Text)


def _cursor_of(run: ListedRun) -> str:
    return f"{(run.created_at - _EPOCH) // _MICROSECOND}-{run.id}"


def _place_of(cursor: str) -> _Place:
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise invalid_cursor()
    return _EPOCH + int(parts[1]) * _MICROSECOND, parts[2]
