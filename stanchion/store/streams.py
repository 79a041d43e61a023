"""Locks and numbered events. A transaction locks its conversation or flow run first, and a project last."""

from itertools import islice
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Executable, bindparam, event, select, update
from sqlalchemy.dialects import postgresql, sqlite

from stanchion.domain.errors import NotFound
from stanchion.domain.views import Event
from stanchion.store import packs, subscriptions
from stanchion.store.tables import EventRow, StreamRow
from stanchion.store.transaction import Lock, Outdated, Tx

_LOCK = (
    update(StreamRow)
    .where(StreamRow.id == bindparam("wanted"))
    .values(holds=StreamRow.holds + 1)
    .returning(StreamRow.seq, StreamRow.holds)
)
_OPEN = {
    name: dialect.insert(StreamRow)
    .values(id=bindparam("wanted"), seq=0, holds=1)
    .on_conflict_do_update(index_elements=[StreamRow.id], set_={"holds": StreamRow.holds + 1})
    .returning(StreamRow.seq, StreamRow.holds)
    for name, dialect in {"postgresql": postgresql, "sqlite": sqlite}.items()
}


def project_stream(project: str) -> str:
    return f"project:{project}"


def open_stream(db: Tx, stream_id: str) -> None:
    """Lock it, and make it first if it is new."""
    _take(db, stream_id, _OPEN[db.engine.dialect.name])


def lock(db: Tx, stream_id: str) -> Lock:
    return _take(db, stream_id, _LOCK)


def _take(db: Tx, stream_id: str, locking: Executable) -> Lock:
    if stream_id not in db.locked:
        found = db.stored(locking, wanted=stream_id).first()
        if found is None:
            raise NotFound("not_found", "The conversation has been deleted.")
        if not db.locked:
            # What was read on the way to the lock may have changed while we waited for it.
            db.flush()
            db.expire_all()
        db.locked[stream_id] = Lock(found.seq, found.holds)
    return db.locked[stream_id]


def presume_lock(db: Tx, stream_id: str, last: Lock) -> bool:
    """Go on as if nobody had had the lock since `last`. That is checked before the first query, or with the commit."""
    if not db.may_presume or db.locked or db.in_transaction():
        return False
    db.presumed, db.locked[stream_id] = stream_id, Lock(last.seq, last.holds + 1)
    return True


@event.listens_for(Tx, "after_begin")
def _take_presumed_lock(db: Tx, _: object, connection: Connection) -> None:
    if (stream_id := db.presumed) is not None:
        db.presumed = None
        found = connection.execute(_LOCK, {"wanted": stream_id}).first()
        if found is None or found.holds != db.locked[stream_id].holds:
            raise Outdated


def next_seq(db: Tx, stream_id: str) -> int:
    return lock(db, stream_id).seq + 1


def emit(db: Tx, stream_id: str, event_type: str, record: BaseModel | dict[str, Any], run_id: str | None) -> None:
    stream = lock(db, stream_id)
    stream.seq += 1
    data = {event_type.partition(".")[0]: record.model_dump(mode="json") if isinstance(record, BaseModel) else record}
    db.add(EventRow(stream_id=stream_id, seq=stream.seq, type=event_type, at=db.now, run_id=run_id, data=data))
    db.grown.add(stream_id)
    if not stream_id.startswith(project_stream("")):
        subscriptions.notify_subscribers(db, stream_id, stream.seq, event_type)


def emit_to_project(db: Tx, project: str, event_type: str, record: dict[str, Any], run_id: str | None) -> None:
    def append() -> None:
        open_stream(db, project_stream(project))
        emit(db, project_stream(project), event_type, record, run_id)

    db.before_commit.append(append)


def last_seq(db: Tx, stream_id: str) -> int:
    return db.scalar(select(StreamRow.seq).where(StreamRow.id == stream_id)) or 0


def events_after(db: Tx, stream_id: str, after: int, limit: int, run_id: str | None = None) -> list[Event]:
    """The oldest events of a stream may be in packs, and the rest are rows."""
    rows = list(islice(packs.events_after(db, stream_id, after, run_id), limit))
    query = select(EventRow).where(EventRow.stream_id == stream_id, EventRow.seq > after)
    if run_id is not None:
        query = query.where(EventRow.run_id == run_id)
    if len(rows) < limit:
        rows += db.scalars(query.order_by(EventRow.seq).limit(limit - len(rows)))
    return [Event.model_validate(row) for row in rows]


def event_at(db: Tx, stream_id: str, seq: int) -> EventRow | None:
    return db.get(EventRow, (stream_id, seq)) or packs.event_at(db, stream_id, seq)
