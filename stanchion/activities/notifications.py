"""Telling an observer or webhook of one event, at least once, without holding anything up."""

import logging
import random
from datetime import timedelta
from functools import partial

import httpx2

from stanchion import stalls
from stanchion.domain.steps import NotificationRef, Verdict
from stanchion.domain.views import Event
from stanchion.runtime import Runtime
from stanchion.store.events import streams, subscriptions
from stanchion.telemetry import log_without_message
from stanchion.tools.observers import Observer
from stanchion.tools.user_code import UserCode, UserCodeError

_PATIENCE_SECONDS = 30
_GIVE_UP_AFTER = timedelta(days=3)
_LONGEST_PAUSE_SECONDS = 1800
# Meanwhile another worker, which has the observer, may take it.
_HANDING_ON = timedelta(minutes=1)

log = logging.getLogger(__name__)


async def notify(runtime: Runtime, code: UserCode, wanted: NotificationRef) -> Verdict:
    events = await runtime.database.read(streams.events_after, wanted.stream_id, wanted.seq - 1, 1)
    if not events or not events[0].data:
        return Verdict("done")  # It has been deleted.
    age = runtime.database.clock() - events[0].at
    pause = min(max(age.total_seconds(), 1), _LONGEST_PAUSE_SECONDS)
    if observer := runtime.registry.observers.get(wanted.subscriber):
        if not observer.slots.acquire(blocking=False):
            # Spread out, or a burst would come back together and find no more slots than now.
            spread = random.uniform(0.5, 1)
            if not observer.is_failing:  # It is only busy, so the event is neither put off for long nor given up.
                return Verdict("wait", seconds=min(pause, _PATIENCE_SECONDS) * spread)
            pause *= spread
        elif await _was_told(code, observer, events[0], f"{wanted.stream_id}-{wanted.seq}"):
            return Verdict("done")
    elif not await runtime.database.read(subscriptions.is_subscribed, wanted.subscriber):
        return Verdict("done")  # The app was published without it.
    elif age < _HANDING_ON:
        return Verdict("elsewhere")
    if age > _GIVE_UP_AFTER:
        log.error("Gave up telling %s of event %s in %s.", wanted.subscriber, wanted.seq, wanted.stream_id)
        return Verdict("done")
    return Verdict("wait", seconds=pause)


async def _was_told(code: UserCode, observer: Observer, event: Event, delivery_id: str) -> bool:
    """It gives the observer's slot back."""
    try:
        async with stalls.Timeout(_PATIENCE_SECONDS):
            await code.call(partial(observer.tell, event, delivery_id))
    except (UserCodeError, TimeoutError) as failure:
        _log_failure(observer.name, getattr(failure, "error", failure))
        observer.is_failing = True
    else:
        observer.is_failing = False
    finally:
        observer.slots.release()
    return not observer.is_failing


def _log_failure(observer: str, error: BaseException) -> None:
    # A receiver that is down is no fault in the code, so frames would tell nothing.
    if isinstance(error, httpx2.HTTPError | TimeoutError):
        log.warning("The observer %s failed: %s. It will be told again.", observer, type(error).__name__)
    else:
        log_without_message(f"The observer {observer} failed", error)
