"""A role's state, which a worker loads once and carries from step to step, and the commit of one step."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import bindparam, select

from stanchion.domain.errors import NotFound
from stanchion.domain.steps import Step, model_operation_id
from stanchion.engine.commit_delay import CommitDelay
from stanchion.engine.work import StillRunning, Superseded
from stanchion.store.db.cache import RecentValues
from stanchion.store.db.database import Database
from stanchion.store.db.gathering import Gathering
from stanchion.store.db.transaction import Changes, Lock, NeedsDatabase, Tx
from stanchion.store.events import streams, subscriptions
from stanchion.store.execution import role_writes, runs
from stanchion.store.execution.role_writes import GuardedCommit
from stanchion.store.tables import ConversationRow, OperationRow, OutboxRow, RoleRow, Row, RunRow
from stanchion.store.tables.plain import as_plain

Result = TypeVar("Result")

_LOAD = (
    select(RunRow, RoleRow, OperationRow, ConversationRow.run_count)
    .select_from(RoleRow)
    .join(RunRow, RunRow.id == RoleRow.run_id)
    .outerjoin(ConversationRow, ConversationRow.id == RunRow.scope_id)
    .outerjoin(OperationRow, OperationRow.id == bindparam("operation_id"))
    .where(RoleRow.id == bindparam("role_id"))
)


@dataclass(eq=False)
class Version:
    """Of a stream, as this worker last left it. The visits of a flow's step share one, and their run's row with it."""

    # None while a commit is under way and once one has failed, since its work may have changed the cached rows.
    lock: Lock | None


@dataclass
class RoleState:
    """Valid for as long as the stream has that version."""

    version: Version
    run: RunRow
    role: RoleRow
    # The cached ones, by id. None marks one that is known not to exist yet.
    operations: dict[str, OperationRow | None]
    # Whether its conversation has had no other run, and so has no history, files or tasks.
    is_only_run: bool = False

    def as_plain(self) -> "RoleState":
        operations = {name: row and as_plain(row) for name, row in self.operations.items()}
        return RoleState(self.version, as_plain(self.run), as_plain(self.role), operations, self.is_only_run)

    def operation(self, db: Changes, operation_id: str) -> OperationRow | None:
        if operation_id not in self.operations:
            return db.session.get(OperationRow, operation_id)
        return self.operations[operation_id]

    def note_open(self, db: Changes, row: OperationRow) -> None:
        """The step is changing this operation. While it is open, the role's next turn cannot have begun."""
        db.add(row)
        self.operations.setdefault(model_operation_id(self.role.id, row.turn + 1), None)

    def absorb(self, db: Changes) -> None:
        changed = {row.id: row for row in db.rows if isinstance(row, OperationRow) and row.role_id == self.role.id}
        known = self.operations | changed
        self.operations = {name: row for name, row in known.items() if row is None or row.finished_at is None}


@dataclass(eq=False)
class _CachedStep:
    state: RoleState
    work: Callable[[Changes, RoleState], Any]
    result: Any = None
    error: Exception | None = None


class RoleStates(RecentValues[RoleState]):
    def __init__(self, database: Database) -> None:
        super().__init__(2000)
        self._database, self._gathering, self._delay = database, Gathering(database), CommitDelay()
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    async def commit(self, step: Step, work: Callable[[Changes, RoleState], Result]) -> tuple[Result, list[OutboxRow]]:
        """Do the work on the cached state. If that is out of date, or lacks something, lock, load and do it there.

        So `work` has no effect but on the state and the changes that it is given.
        """
        # Taken out, so that a failure cannot leave a changed state behind.
        if (state := self.take(step.role_id)) and (made := await self.commit_cached(state, work)):
            self.keep(made[0], state)
            return made[1], []
        # Steps of one stream wait for each other here. Waiting for its lock, they could take every writer's thread.
        async with self._locks.setdefault(step.scope_id, asyncio.Lock()):
            return await self._database.as_writer(lambda: self._transact(step, work))

    async def commit_cached(
        self, state: RoleState, work: Callable[[Changes, RoleState], Result]
    ) -> tuple[Changes, Result] | None:
        """Return None, with nothing written, if the state is out of date, or the work needs a transaction."""
        step = _CachedStep(state, work)
        self._delay.note_step(state.run.scope_id)
        changes = await self._gathering.write(self._commit_together, step, delay=self._delay.seconds)
        if not state.run.is_open:
            self._delay.note_end(state.run.scope_id)
        if step.error:
            raise step.error
        return None if changes is None else (changes, step.result)

    def _commit_together(self, steps: Collection[_CachedStep]) -> dict[_CachedStep, Changes]:
        """The steps that came while the last commit was under way share the next. The busier, the cheaper each is."""
        database, by_version = self._database, defaultdict[Version, list[_CachedStep]](list)
        # Ahead of time, since a step that had to read them would need a transaction.
        if subscriptions.are_stale(database.engine, within=1):
            with database.snapshot() as db:
                subscriptions.reload(db)
        for step in steps:
            by_version[step.state.version].append(step)
        versions = {commit: each for each, own in by_version.items() if (commit := _prepare(database, each, own))}
        with database.outages_explained():
            passed = role_writes.commit_unchanged(database.engine, list(versions)) if versions else []
        for commit in passed:
            [versions[commit].lock] = commit.changes.locked.values()
            database.follow_commit(commit.changes)
        return {step: commit.changes for commit in passed for step in by_version[versions[commit]]}

    def _transact(self, step: Step, work: Callable[[Changes, RoleState], Result]) -> tuple[Result, list[OutboxRow]]:
        with self._database.transaction() as db:
            state = _load(db, step)
            runs.allow_for_stalls(db, state.run, state.role)
            result = work(db, state)
        self.keep(db, state)
        return result, db.outbox

    def keep_only_run(self, committed: Tx, run: RunRow) -> None:
        """From the transaction that started a conversation's first run. Its first step then needs no other."""
        [root] = (row for row in committed.rows if isinstance(row, RoleRow))
        unmade: dict[str, OperationRow | None] = {model_operation_id(root.id, 1): None}
        self.keep(committed, RoleState(Version(committed.locked[run.scope_id]), run, root, unmade, is_only_run=True))

    def keep(self, committed: Changes, state: RoleState) -> None:
        if state.role.is_open:
            state.absorb(committed)
            self.put(state.role.id, state.as_plain())


def _prepare(database: Database, version: Version, steps: list[_CachedStep]) -> GuardedCommit | None:
    lock, version.lock = version.lock, None
    if lock is None:
        return None
    changes = Changes(database.engine, database.clock)
    changes.locked[steps[0].state.run.scope_id] = Lock(lock.seq, lock.version + 1)
    accounts: dict[Row, dict[str, Any]] = {
        account: dict(vars(account)) for step in steps for account in (step.state.run, step.state.role)
    }
    try:
        for step in steps:
            runs.allow_for_stalls(changes, step.state.run, step.state.role)
            step.result = step.work(changes, step.state)
        return GuardedCommit(changes, _changed_columns(accounts))
    except (NeedsDatabase, StillRunning, Superseded):
        pass  # What an outdated state says of a claim may be wrong too.
    except Exception as error:
        step.error = error  # For its own caller alone.
    return None


def _changed_columns(rows: dict[Row, dict[str, Any]]) -> dict[Row, set[str]]:
    return {
        row: columns
        for row, before in rows.items()
        if (columns := {name for name, value in vars(row).items() if value is not before[name]})
    }


def _load(db: Tx, step: Step) -> RoleState:
    lock = streams.lock(db, step.scope_id)
    found = db.execute(_LOAD, {"role_id": step.role_id, "operation_id": step.operation_id}).first()
    if found is None:
        raise NotFound("not_found", "The role has been deleted with its agent.")
    run, role, operation, run_count = found
    return RoleState(Version(lock), run, role, {step.operation_id: operation}, is_only_run=run_count == 1)
