"""Moving the records of ended runs into packs, and back."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice

from sqlalchemy import bindparam, delete, select

from stanchion.store import packs, streams
from stanchion.store.tables import EventRow, OperationRow, PackRow, RunRow
from stanchion.store.transaction import Tx

_UNPACKED = ~RunRow.is_packed
_OTHER_UNPACKED_RUN = (
    select(RunRow.id).where(RunRow.scope_id == bindparam("scope"), RunRow.id != bindparam("run"), _UNPACKED).limit(1)
)
_OPERATIONS = (
    select(*packs.columns_to_pack(OperationRow))
    .where(OperationRow.run_id == bindparam("run"), OperationRow.seq >= bindparam("seq"))
    .order_by(*packs.OPERATION_ORDER)
    .offset(bindparam("skipped"))
    .limit(packs.MOST_ROWS)
    # One result may be megabytes long.
    .execution_options(yield_per=25)
)
# The others stay as rows too, since an approval, effect, question or later run reads them.
_REMOVE_OPERATIONS = delete(OperationRow).filter_by(
    run_id=bindparam("run"), approval_id=None, effect_id=None, question_id=None, memory_read=None
)
_OF_STREAM = EventRow.stream_id == bindparam("scope")
_EVENTS = (
    select(*packs.columns_to_pack(EventRow))
    .where(_OF_STREAM)
    .order_by(EventRow.seq)
    .limit(packs.MOST_ROWS)
    .execution_options(yield_per=50)
)
_REMOVE_EVENTS = delete(EventRow).where(_OF_STREAM, EventRow.seq <= bindparam("last"))


def runs_to_pack(db: Tx, age: timedelta, limit: int) -> Sequence[tuple[str, str]]:
    """The scope and id of runs that ended so long ago."""
    due = select(RunRow.scope_id, RunRow.id).where(_UNPACKED, RunRow.finished_at <= db.now - age)
    return [(scope_id, run_id) for scope_id, run_id in db.execute(due.order_by(RunRow.finished_at).limit(limit))]


def pack_some(db: Tx, scope_id: str, run_id: str) -> bool:
    """A step too short to hold up a run. Return True after the last: until then, operations are read from rows."""
    stream = streams.lock(db, scope_id)
    run = db.get(RunRow, run_id)
    if run is None or run.is_packed:
        return True
    if not _pack_operations(db, run):
        return False
    # Runs share their conversation's events, so those go with the last run that is left.
    is_last = db.stored(_OTHER_UNPACKED_RUN, scope=scope_id, run=run_id).first() is None
    if is_last and not _pack_events(db, scope_id, stream.seq):
        return False
    db.stored(_REMOVE_OPERATIONS, run=run_id)
    run.is_packed = True
    return True


def _pack_operations(db: Tx, run: RunRow) -> bool:
    packed = packs.Operations(db, run)
    done = len(packed)
    seq = packed[done - 1].seq if done else 0
    done_of_that_seq = done - packed.count_before(seq)
    with db.stored(_OPERATIONS, run=run.id, seq=seq, skipped=done_of_that_seq) as found:
        pack = packs.make(OperationRow, run.scope_id, run.id, enumerate(found, done + 1))
        if pack is None:
            return True
        db.add(pack)
        has_room_left = pack.last - done < packs.MOST_ROWS
        return has_room_left and found.first() is None


def _pack_events(db: Tx, stream_id: str, last_seq: int) -> bool:
    with db.stored(_EVENTS, scope=stream_id) as found:
        pack = packs.make(EventRow, stream_id, packs.EVENTS, ((row.seq, row) for row in found))
    if pack is None:
        return True
    db.add(pack)
    db.stored(_REMOVE_EVENTS, scope=stream_id, last=pack.last)
    return pack.last == last_seq


def unpack(db: Tx, scope_id: str, runs: Iterable[RunRow]) -> None:
    """The scope's events and these runs' operations, for a change to them. The runs are packed again afterwards."""
    _restore(db, packs.events_after(db, scope_id, 0))
    db.execute(delete(PackRow).filter_by(stream_id=scope_id, list_name=packs.EVENTS))
    for run in runs:
        stayed = set(db.scalars(select(OperationRow.id).filter_by(run_id=run.id)))
        _restore(db, (each for each in packs.Operations(db, run) if each.id not in stayed))
        db.execute(delete(PackRow).filter_by(stream_id=scope_id, list_name=run.id))
        run.is_packed = False


def _restore(db: Tx, rows: Iterator[EventRow | OperationRow]) -> None:
    # One flush of them all could leave the transaction idle for longer than PostgreSQL allows.
    while some := list(islice(rows, packs.MOST_ROWS)):
        db.add_all(some)
        db.flush()
