"""Lists, oldest first, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Integer, Select, func, select
from sqlalchemy.orm import InstrumentedAttribute

from stanchion.domain.errors import Invalid
from stanchion.domain.views import Page
from stanchion.store.db.transaction import Tx

Shown = TypeVar("Shown")


@dataclass(frozen=True)
class Paging:
    cursor: str | None = None
    limit: int = 100
    newest_first: bool = False

    @property
    def position(self) -> int:
        """The cursor of a list that is ordered by a number."""
        cursor = self.cursor or "0"
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
            raise invalid_cursor()
        return int(cursor)

    def span(self, length: Callable[[], int]) -> tuple[int, int]:
        """The page's start and end. Newest first too, the cursor counts from the list's start, which stays put."""
        if not self.newest_first:
            return self.position, self.position + self.limit
        end = self.position if self.cursor else length()
        return max(end - self.limit, 0), end

    def page(self, items: list[Shown], start: int, *, more: bool) -> Page[Shown]:
        """`items` are those of the span, oldest first, and `more` says whether any come after them."""
        if self.newest_first:
            return Page(items=items[::-1], next_cursor=str(start) if start else None)
        return Page(items=items, next_cursor=str(start + len(items)) if more else None)


def page_by(
    db: Tx, query: Select[Any], key: InstrumentedAttribute[Any], paging: Paging, show: Callable[[Any], Shown]
) -> Page[Shown]:
    """Page by a unique column."""
    if paging.cursor:
        last = paging.position if isinstance(key.type, Integer) else paging.cursor
        query = query.where(key < last if paging.newest_first else key > last)
    rows = db.scalars(query.order_by(key.desc() if paging.newest_first else key).limit(paging.limit + 1)).all()
    cursor = str(getattr(rows[paging.limit - 1], key.key)) if len(rows) > paging.limit else None
    return Page(items=[show(row) for row in rows[: paging.limit]], next_cursor=cursor)


def page_by_count(
    db: Tx, query: Select[Any], keys: Sequence[InstrumentedAttribute[Any]], paging: Paging, show: Callable[[Any], Shown]
) -> Page[Shown]:
    """Page a list that only grows at its end."""
    start, end = paging.span(lambda: db.scalar(select(func.count()).select_from(query.subquery())) or 0)
    rows = db.scalars(query.order_by(*keys).offset(start).limit(end - start + 1)).all()
    return paging.page([show(row) for row in rows[: end - start]], start, more=len(rows) > end - start)


def invalid_cursor() -> Invalid:
    return Invalid("invalid_cursor", "The cursor is not one of this list's. Pass its next_cursor unchanged.")
