"""Which events observers and webhooks want. It is in SQL, since any process may cause an event."""

import time
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from weakref import WeakKeyDictionary

from sqlalchemy import Engine, delete, select

from stanchion.domain import steps
from stanchion.domain.steps import NotificationRef
from stanchion.store.db.transaction import Changes, Tx
from stanchion.store.events import outbox
from stanchion.store.tables import SubscriptionRow

# Reading them for every event would cost each transaction a query.
_FRESH_SECONDS = 2
_ALL = select(SubscriptionRow.name, SubscriptionRow.patterns)
# By pool, which a database's engines for reading and for writing share.
_known: WeakKeyDictionary[object, tuple[float, dict[str, list[str]]]] = WeakKeyDictionary()


def replace_subscriptions(db: Tx, wanted: Mapping[str, Sequence[str]]) -> None:
    db.execute(delete(SubscriptionRow))
    for name, patterns in sorted(wanted.items()):
        db.insert_if_absent(SubscriptionRow, name=name, patterns=list(patterns))
    db.after_commit.append(partial(_remember, db.engine, {name: list(each) for name, each in wanted.items()}))


def is_subscribed(db: Tx, name: str) -> bool:
    return db.get(SubscriptionRow, name) is not None


def are_stale(engine: Engine, *, within: float = 0) -> bool:
    return engine.pool not in _known or time.monotonic() + within - _known[engine.pool][0] >= _FRESH_SECONDS


def reload(db: Tx) -> None:
    _remember(db.engine, {row.name: row.patterns for row in db.stored(_ALL)})


def _remember(engine: Engine, subscriptions: dict[str, list[str]]) -> None:
    _known[engine.pool] = time.monotonic(), subscriptions


def notify_subscribers(db: Changes, stream_id: str, seq: int, event_type: str) -> None:
    if are_stale(db.engine):
        reload(db.session)
    for name, patterns in _known[db.engine.pool][1].items():
        if any(fnmatchcase(event_type, pattern) for pattern in patterns):
            reference = NotificationRef(stream_id, seq, name)
            outbox.start_workflow(
                db.session, steps.NOTIFICATION, f"{stream_id}.{seq}.{name}", reference, f"{event_type} → {name}"
            )
