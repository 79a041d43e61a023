from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from sqlalchemy import CursorResult, Engine, Executable, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import ORMExecuteState, Session
from sqlalchemy.orm.attributes import instance_state

from stanchion.domain.context import Entry
from stanchion.store.tables import OutboxRow, Row

Clock = Callable[[], datetime]


@dataclass
class Lock:
    """A stream that this transaction holds. Its `seq` is written at the commit."""

    seq: int
    holds: int


class Outdated(Exception):
    """Someone else has had the lock that a transaction presumed, so the rows that it started from may be old."""


class Tx(Session):
    """One transaction, and what must happen around its commit."""

    def __init__(self, engine: Engine, clock: Clock, *, may_presume: bool = False) -> None:
        super().__init__(engine, expire_on_commit=False)
        self.engine, self._clock = engine, clock
        # True if its work can be done again.
        self.may_presume = may_presume
        # A stream among `locked` whose lock the database has yet to grant.
        self.presumed: str | None = None
        # While it presumes, the rows that it is given wait here. The session needs them only for a query.
        self.aside: list[Any] = []
        self.locked: dict[str, Lock] = {}
        self.grown: set[str] = set()
        # The runs that have ended or need a person, each with the number of the event that says so.
        self.idle_runs: dict[str, int] = {}
        # What a fault point in this commit is named for.
        self.subject: str | None = None
        # Context entries that it has appended, by role and slot, which it need not ask for.
        self.entries: dict[tuple[str, int], Entry] = {}
        # Rows that will be asked for again. A session forgets those that nobody holds.
        self.held: list[Row] = []
        self.letters: list[OutboxRow] = []
        self.before_commit: list[Callable[[], object]] = []
        self.after_commit: list[Callable[[], object]] = []

    @property
    def now(self) -> datetime:
        return self._clock()

    def add(self, instance: object, *, _warn: bool = True) -> None:
        if self.presumed is None:
            super().add(instance, _warn=_warn)
        else:
            self.aside.append(instance)

    def take_in_rows(self) -> None:
        rows, self.aside = self.aside, []
        for row in rows:
            super().add(row)

    def new_rows(self) -> list[Row]:
        return [*self.new, *(row for row in self.aside if instance_state(row).transient)]

    def changed_rows(self) -> list[Row]:
        states = zip(self.aside, map(instance_state, self.aside), strict=True)
        return [*self.dirty, *(row for row, state in states if state.modified and not state.transient)]

    def stored(self, statement: Executable, **values: Any) -> CursorResult[Any]:
        """Run a statement that needs none of this transaction's pending rows, which spares the ORM and its flush.

        Build the statement once, since that costs more than running it.
        """
        return self.connection().execute(statement, values)

    def insert_if_absent(self, table: type[Row], **values: Any) -> bool:
        """Return True if this call made the row. It waits for a transaction that is making the same one."""
        dialect = postgresql if self.get_bind().dialect.name == "postgresql" else sqlite
        statement = dialect.insert(table).values(**values).on_conflict_do_nothing()
        return self.execute(statement.returning(*table.__table__.primary_key)).first() is not None


@event.listens_for(Tx, "do_orm_execute")
def _before_a_query(query: ORMExecuteState) -> None:
    cast(Tx, query.session).take_in_rows()
