"""What a piece of work changes, and the transaction in which it may also read."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ParamSpec, TypeVar

from sqlalchemy import CursorResult, Engine, Executable
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from stanchion.crash_points import Point
from stanchion.domain.context import Entry
from stanchion.store.tables import OutboxRow, Row
from stanchion.store.tables.plain import AnyRow, plain_class

Clock = Callable[[], datetime]
Columns = ParamSpec("Columns")
Query = TypeVar("Query", bound=Callable[..., object])

AUTOCOMMITTED: set[Callable[..., object]] = set()


def autocommitted(work: Query) -> Query:
    """For frequent work whose statements each stand alone. BEGIN and COMMIT would triple its round trips."""
    AUTOCOMMITTED.add(work)
    return work


@dataclass
class Lock:
    """A stream that the work holds. Its `seq` is written at the commit."""

    seq: int
    version: int


class NeedsDatabase(Exception):
    """The work must read, or write more than a role's state, so it needs a transaction."""


class Changes:
    """The rows that some work adds, and what must happen around their commit."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.engine, self._clock = engine, clock
        self.rows: list[Row] = []
        self._added: set[Row] = set()
        self.locked: dict[str, Lock] = {}
        self.grown: set[str] = set()
        # The runs that have ended or need a person, each with the number of the event that says so.
        self.idle_runs: dict[str, int] = {}
        # Fault points to pass just before the commit.
        self.fault_points: list[tuple[Point, str]] = []
        # Context entries that it has appended, by role and slot, which it need not ask for.
        self.entries: dict[tuple[str, int], Entry] = {}
        self.after_commit: list[Callable[[], object]] = []

    @property
    def now(self) -> datetime:
        return self._clock()

    @property
    def session(self) -> "Tx":
        raise NeedsDatabase

    def make(self, table: Callable[Columns, AnyRow], *_: Columns.args, **columns: Columns.kwargs) -> AnyRow:
        """Add a new row."""
        row: AnyRow = self._class_for(table)(**columns)
        self.add(row)
        return row

    def _class_for(self, table: Any) -> Any:
        return plain_class(table)

    def add(self, row: Row, /) -> None:
        if row not in self._added:
            self._added.add(row)
            self.rows.append(row)


class Tx(Session, Changes):
    """One transaction."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        Session.__init__(self, engine, expire_on_commit=False)
        Changes.__init__(self, engine, clock)
        self.outbox: list[OutboxRow] = []
        self.before_commit: list[Callable[[], object]] = []

    @property
    def session(self) -> "Tx":
        return self

    def _class_for(self, table: Any) -> Any:
        return table

    def add(self, instance: Any, _warn: bool = True) -> None:
        super().add(instance, _warn=_warn)
        # A session forgets the rows that nobody holds, and would have to ask for them again.
        self.rows.append(instance)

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
