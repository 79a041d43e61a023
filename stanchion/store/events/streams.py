"""Locks and numbered events. A transaction locks its conversation or flow run first, and a project last."""

from typing import Any

from pydantic import BaseModel
from sqlalchemy import Executable, bindparam, select, text, update
from sqlalchemy.dialects import postgresql, sqlite

from stanchion.domain.errors import NotFound
from stanchion.domain.views import Event
from stanchion.store.db.transaction import Changes, Lock, Tx
from stanchion.store.db.wakeups import notices_of
from stanchion.store.events import subscriptions
from stanchion.store.tables import EventRow, StreamRow

_WANTED = StreamRow.id == bindparam("wanted")
_LOCK = (
    update(StreamRow).where(_WANTED).values(version=StreamRow.version + 1).returning(StreamRow.seq, StreamRow.version)
)
_OPEN = {
    name: dialect.insert(StreamRow)
    .values(id=bindparam("wanted"), seq=0, version=1)
    .on_conflict_do_update(index_elements=[StreamRow.id], set_={"version": StreamRow.version + 1})
    .returning(StreamRow.seq, StreamRow.version)
    for name, dialect in {"postgresql": postgresql, "sqlite": sqlite}.items()
}
_COUNT = text("UPDATE streams SET seq = :last WHERE id = :wanted")
# PostgreSQL sends equal notices of one transaction once.
_COUNT_AND_NOTIFY = text(
    f"WITH counted AS ({_COUNT}) SELECT pg_notify(channel, payload)"
    " FROM unnest(CAST(:channels AS text[]), CAST(:payloads AS text[])) AS notices(channel, payload)"
)


def project_stream(project: str) -> str:
    return f"project:{project}"


def open_stream(db: Tx, stream_id: str) -> None:
    """Lock it, and make it first if it is new."""
    _take(db, stream_id, _OPEN[db.engine.dialect.name])


def lock(db: Changes, stream_id: str) -> Lock:
    return db.locked.get(stream_id) or _take(db.session, stream_id, _LOCK)


def _take(db: Tx, stream_id: str, locking: Executable) -> Lock:
    if stream_id not in db.locked:
        found = db.stored(locking, wanted=stream_id).first()
        if found is None:
            raise NotFound("not_found", "The conversation has been deleted.")
        if not db.locked:
            # What was read on the way to the lock may have changed while we waited for it.
            db.flush()
            db.expire_all()
        db.locked[stream_id] = Lock(found.seq, found.version)
    return db.locked[stream_id]


def write_counts(db: Tx) -> None:
    statement, notices = _COUNT, {}
    if db.grown and db.engine.dialect.name == "postgresql":
        channels, payloads = map(list, zip(*notices_of(db), strict=True))
        statement, notices = _COUNT_AND_NOTIFY, {"channels": channels, "payloads": payloads}
    for stream_id in sorted(db.grown):
        db.stored(statement, wanted=stream_id, last=db.locked[stream_id].seq, **notices)


def next_seq(db: Changes, stream_id: str) -> int:
    return lock(db, stream_id).seq + 1


def emit(db: Changes, stream_id: str, event_type: str, record: BaseModel | dict[str, Any], run_id: str | None) -> None:
    stream = lock(db, stream_id)
    stream.seq += 1
    data = {event_type.partition(".")[0]: record.model_dump(mode="json") if isinstance(record, BaseModel) else record}
    db.make(EventRow, stream_id=stream_id, seq=stream.seq, type=event_type, at=db.now, run_id=run_id, data=data)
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
    query = select(EventRow).where(EventRow.stream_id == stream_id, EventRow.seq > after)
    if run_id is not None:
        query = query.where(EventRow.run_id == run_id)
    return [Event.model_validate(row) for row in db.scalars(query.order_by(EventRow.seq).limit(limit))]
