"""What open streams read, for many of them in one snapshot."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import select

from stanchion.domain.access import Principal
from stanchion.domain.errors import NotFound
from stanchion.domain.views import Event
from stanchion.store.db.transaction import Tx
from stanchion.store.events import feeds
from stanchion.store.events.feeds import OpenFeed
from stanchion.store.people.visibility import Visibility
from stanchion.store.tables import StreamRow

BATCH = 200


class Rights(NamedTuple):
    """All of a principal that decides what they see."""

    name: str
    user_roles: tuple[str, ...]
    projects: tuple[str, ...]


class Look(NamedTuple):
    rights: Rights
    open_feed: OpenFeed
    name: str
    after: int
    # The runs whose text deltas wait to be sent.
    speaking: frozenset[str]


class News(NamedTuple):
    events: list[Event]
    hidden_runs: set[str]
    has_ended: bool
    last_seq: int | None


def last_seqs(db: Tx, stream_ids: Collection[str]) -> dict[str, int]:
    """A stream that was deleted is left out."""
    rows = db.execute(select(StreamRow.id, StreamRow.seq).where(StreamRow.id.in_(stream_ids)))
    return {row.id: row.seq for row in rows}


def news_for(db: Tx, looks: Collection[Look]) -> dict[Look, News]:
    """A look at a feed that its reader may not see is left out."""
    found = {}
    for look in looks:
        with suppress(NotFound):
            found[look] = _news(db, look)
    return found


def _news(db: Tx, look: Look) -> News:
    reader = Principal(*look.rights)
    feed, events = feeds.read_feed(db, reader, look.open_feed, look.name, look.after, BATCH)
    visibility = Visibility(db, reader)
    hidden_runs = set(filter(visibility.hides, look.speaking))
    return News(
        visibility.shown(events), hidden_runs, feed.has_ended, last_seqs(db, [feed.stream_id]).get(feed.stream_id)
    )
