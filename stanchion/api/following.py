"""Following a feed live. Every event stream of the API is this loop."""

from collections import deque
from collections.abc import AsyncIterator
from dataclasses import replace

from fastapi import Request

from stanchion.api.caller import Caller
from stanchion.api.intake import authenticate
from stanchion.domain.errors import StanchionError
from stanchion.domain.views import Event
from stanchion.store import audit, feeds
from stanchion.store.deltas import Delta
from stanchion.store.feeds import Feed, OpenFeed

_BATCH = 200
# How long a revoked token keeps a quiet stream open. It gets nothing in that time.
_RECHECK_SECONDS = 2


async def follow(
    request: Request, caller: Caller, feed: Feed, open_feed: OpenFeed, name: str, after: int, *, deltas: bool
) -> AsyncIterator[Event | Delta]:
    """Ends when the reader loses access, the feed ends, or the process stops."""
    changes = caller.runtime.database.changes
    finished: deque[str] = deque(maxlen=_BATCH)
    with changes.watch(feed.stream_id, deltas=deltas) as watch:
        if deltas:
            await changes.listening()
        while not changes.closed:
            # Taken before the read, which then surely holds the start of their call. Text can also lag its call's end.
            texts = [delta for delta in watch.take_deltas() if delta["operation_id"] not in finished]
            try:
                caller = replace(caller, principal=await authenticate(request))
                feed, events = await caller.read(feeds.read_feed, open_feed, name, after, _BATCH)
                is_behind = len(events) == _BATCH
                texts = [] if is_behind else await _visible(caller, feed, texts)
            except StanchionError:
                return
            for item in _interleaved(events, texts):
                yield item
            after = events[-1].seq if events else after
            finished.extend(event.data["operation"]["id"] for event in events if event.type == "operation.finished")
            if not is_behind:
                if feed.has_ended:
                    return
                await watch.changed(_RECHECK_SECONDS)


async def _visible(caller: Caller, feed: Feed, deltas: list[Delta]) -> list[Delta]:
    deltas = [delta for delta in deltas if feed.run_id in (None, delta["run_id"])]
    runs = [await caller.read(audit.get_run, run_id) for run_id in {delta["run_id"] for delta in deltas}]
    hidden = {run.id for run in runs if run.hidden}
    return [delta for delta in deltas if delta["run_id"] not in hidden]


def _interleaved(events: list[Event], deltas: list[Delta]) -> list[Event | Delta]:
    """Text goes after the start of its call, if that is among these events, and before all else."""
    starts = {e.data["operation"]["id"]: at for at, e in enumerate(events) if e.type == "operation.started"}
    placed: list[tuple[float, Event | Delta]] = [*enumerate(events)]
    placed += [(starts.get(delta["operation_id"], -1) + 0.5, delta) for delta in deltas]
    return [item for _, item in sorted(placed, key=lambda pair: pair[0])]
