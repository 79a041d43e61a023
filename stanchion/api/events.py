"""A page of events and a live stream, for each thing that has events."""

from collections.abc import AsyncIterable
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Header, Path, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from stanchion.api.caller import Caller, signed_in_router
from stanchion.api.intake import authenticate
from stanchion.domain.errors import StanchionError
from stanchion.domain.views import Events
from stanchion.store import feeds
from stanchion.store.feeds import Feed, OpenFeed

router = signed_in_router("Events")

_BATCH = 200
# How long a revoked token keeps a quiet stream open. It gets no event in that time.
_RECHECK_SECONDS = 2
_LARGEST_SEQ = 2**62

After = Annotated[int, Query(ge=0, le=_LARGEST_SEQ)]


def _add_routes(noun: str, parameter: str, open_feed: OpenFeed) -> None:
    prefix = f"/{noun}s/{{{parameter}}}"
    owner = Path(alias=parameter)

    @router.get(f"{prefix}/events", name=f"list_{noun}_events")
    async def list_events(
        name: Annotated[str, owner], caller: Caller, after: After = 0, limit: Annotated[int, Query(ge=1)] = 1000
    ) -> Events:
        """The events whose `seq` is above `after`, in order, and at most 10,000."""
        _, events = await caller.read(feeds.read_feed, open_feed, name, after, min(limit, 10_000))
        return Events(events=events)

    # An error inside the generator would be an empty 200, so access is first checked here.
    async def opened(name: Annotated[str, owner], caller: Caller) -> Feed:
        return await caller.read(open_feed, name)

    @router.get(f"{prefix}/stream", name=f"stream_{noun}_events", response_class=EventSourceResponse)
    async def stream_events(
        name: Annotated[str, owner],
        feed: Annotated[Feed, Depends(opened)],
        request: Request,
        caller: Caller,
        after: After = 0,
        last_event_id: Annotated[int | None, Header(ge=0, le=_LARGEST_SEQ)] = None,
    ) -> AsyncIterable[ServerSentEvent]:
        """The same events, live. It resumes after `Last-Event-ID`, or else `after`. A run's ends with the run."""
        database = caller.runtime.database
        after = after if last_event_id is None else last_event_id
        with database.changes.watch(feed.stream_id) as watch:
            while not database.changes.closed:
                try:
                    caller = replace(caller, principal=await authenticate(request))
                    feed, events = await caller.read(feeds.read_feed, open_feed, name, after, _BATCH)
                except StanchionError:
                    return
                for event in events:
                    yield ServerSentEvent(id=str(event.seq), event=event.type, data=event)
                    after = event.seq
                if len(events) < _BATCH:
                    if feed.has_ended:
                        return
                    await watch.changed(_RECHECK_SECONDS)


_add_routes("conversation", "conversation_id", feeds.conversation_feed)
_add_routes("run", "run_id", feeds.run_feed)
_add_routes("project", "project", feeds.project_feed)
