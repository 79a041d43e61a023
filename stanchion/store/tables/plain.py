"""Rows as plain data, for steps that commit without the ORM. Its tracking of attributes would double their cost."""

from dataclasses import MISSING, Field, field, fields, make_dataclass
from functools import cache
from inspect import getmembers_static
from typing import Any, TypeVar

from stanchion.store.tables.base import Row

AnyRow = TypeVar("AnyRow", bound=Row)


@cache
def plain_class(table: type[Row]) -> Any:
    """It has the table's columns, defaults and properties, and `isinstance` takes its rows for the table's own."""
    properties = dict(getmembers_static(table, lambda member: isinstance(member, property)))
    columns = [(each.name, Any, _with_default(table, each)) for each in fields(table)]
    namespace = properties | {"__class__": table}
    return make_dataclass(f"Plain{table.__name__}", columns, namespace=namespace, kw_only=True, eq=False, repr=False)


def _with_default(table: type[Row], declared: Field[Any]) -> Any:
    if declared.default is MISSING:
        return field(default_factory=declared.default_factory)
    # The ORM leaves a marker in the field, and keeps the value with the column.
    return field(default=getattr(table.__table__.columns[declared.name].default, "arg", None))


def as_plain(row: AnyRow) -> AnyRow:
    """A copy, unless it is plain already."""
    if type(row) is (plain := plain_class(row.__class__)):
        return row
    copy: AnyRow = plain(**{name: getattr(row, name) for name in plain.__dataclass_fields__})
    return copy
