"""What every activity needs around it: a heartbeat, and failures that carry only a code into the history."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import NoReturn, TypeVar

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from stanchion.domain.errors import NotFound, Unavailable
from stanchion.domain.steps import Verdict
from stanchion.engine.work import StillRunning, Superseded
from stanchion.store.db.cache import RecentValues
from stanchion.telemetry import log_without_message

Result = TypeVar("Result")

_OUTAGE_PAUSE_SECONDS = 0.5
_TRIES_AFTER_A_BUG = 8
# Any other exception is a bug.
EXPECTED = (NotFound, StillRunning, Superseded, Unavailable)

log = logging.getLogger(__name__)
# By activity. Temporal's count of attempts will not do, since waiting and outages raise it too.
_failures = RecentValues[int](1000)

Attempt = Callable[[], Awaitable[Verdict]]


async def guarded(step: Attempt, give_up: Attempt | None) -> Verdict:
    info = activity.info()
    beating = asyncio.create_task(_beat(info.heartbeat_timeout)) if info.heartbeat_timeout else None
    try:
        verdict = await _try(info, step, give_up)
    except NotFound:
        return Verdict("ended")  # Its conversation has been deleted.
    except Superseded:
        return Verdict("elsewhere")  # This attempt has expired, or its worker is stopping and polls no more.
    except StillRunning:
        _fail("running_in_an_earlier_attempt")
    except Unavailable as outage:
        log.warning("%s", outage.message)
        _fail(outage.code)
    except asyncio.CancelledError:
        _fail("handed_over")  # Temporal has given the step to another attempt, or this worker is stopping.
    except Exception:
        _fail("internal_error")
    finally:
        if beating:
            beating.cancel()
    if verdict.next == "elsewhere" and not info.is_local:
        # A retry goes through the task queue, where a new activity would be handed straight back to this worker.
        _fail("waiting_for_a_worker_with_this_tool_or_hook")
    return verdict


async def _try(info: activity.Info, step: Attempt, give_up: Attempt | None) -> Verdict:
    try:
        await _require_current_attempt(info)
        return await step()
    except EXPECTED:
        raise
    except Exception as error:
        log_without_message(f"{info.activity_type} failed in {info.workflow_id}", error)
        _failures.put(_name_of(info), count := failures_so_far() + 1)
        if give_up is None or count < _TRIES_AFTER_A_BUG:
            raise
        return await give_up()


def failures_so_far() -> int:
    """Of this activity in this worker, by an exception that is not expected."""
    return _failures.get(_name_of(activity.info())) or 0


def _name_of(info: activity.Info) -> str:
    return f"{info.workflow_run_id}/{info.activity_id}"


async def through_outages(commit: Callable[[], Awaitable[Result]]) -> Result:
    """Hold a finished job's outcome until the database is back, so that the job is not done again."""
    while True:
        try:
            return await commit()
        except Unavailable:
            if activity.is_worker_shutdown():
                raise
            await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)


def _fail(code: str) -> NoReturn:
    raise ApplicationError(code, type=code, category=ApplicationErrorCategory.BENIGN) from None


async def _require_current_attempt(info: activity.Info) -> None:
    """An attempt can expire while it waits in a stalled worker. Temporal is asked, since its clock is not ours."""
    if info.heartbeat_timeout and datetime.now(UTC) - info.started_time > info.heartbeat_timeout:
        try:
            await activity.client().get_async_activity_handle(task_token=info.task_token).heartbeat()
        except (RPCError, AsyncActivityCancelledError):
            raise Superseded from None


async def _beat(timeout: timedelta) -> None:
    while True:
        await asyncio.sleep(timeout.total_seconds() / 2)
        activity.heartbeat()
