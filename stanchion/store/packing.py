"""Moving the records of ended runs into packs, and back. No transaction is long enough to hold up a run."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, delete, select, update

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
    .order_by(OperationRow.seq, OperationRow.position)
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
    """Return True once the run is done. Until then its operations are read from their rows."""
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
    with db.stored(_OPERATIONS, run=run.id, seq=seq, skipped=done - packed.count_before(seq)) as found:
        pack = packs.make(OperationRow, run.scope_id, run.id, enumerate(found, done + 1))
        if pack is None:
            return True
        db.add(pack)
        return pack.last - done < packs.MOST_ROWS and found.first() is None


def _pack_events(db: Tx, stream_id: str, last_seq: int) -> bool:
    with db.stored(_EVENTS, scope=stream_id) as found:
        pack = packs.make(EventRow, stream_id, packs.EVENTS, ((row.seq, row) for row in found))
    if pack is None:
        return True
    db.add(pack)
    db.stored(_REMOVE_EVENTS, scope=stream_id, last=pack.last)
    return pack.last == last_seq


def unpack(db: Tx, scope_id: str) -> None:
    """For a change to what has ended. Its runs are packed again afterwards."""
    db.add_all(packs.events_after(db, scope_id, 0))
    for run in db.scalars(select(RunRow).filter_by(scope_id=scope_id, is_packed=True)).all():
        stayed = set(db.scalars(select(OperationRow.id).filter_by(run_id=run.id)))
        db.add_all(each for each in packs.Operations(db, run) if each.id not in stayed)
    db.execute(update(RunRow).filter_by(scope_id=scope_id).values(is_packed=False))
    db.execute(delete(PackRow).filter_by(stream_id=scope_id))
