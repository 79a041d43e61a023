"""What every activity needs around it: a heartbeat, and failures that carry only a code into the history."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from stanchion.domain.errors import NotFound, Unavailable
from stanchion.domain.steps import Verdict
from stanchion.store.operations.work import Superseded
from stanchion.telemetry import log_without_message

Result = TypeVar("Result")

BEAT_SECONDS = 0.5
_TRIES_AFTER_A_BUG = 8

log = logging.getLogger(__name__)


async def guarded(step: Callable[[], Awaitable[Verdict]], give_up: Callable[[], Awaitable[Verdict]] | None) -> Verdict:
    info = activity.info()
    beating = None if info.is_local else asyncio.create_task(_beat())
    try:
        try:
            verdict = await step()
        except (NotFound, Superseded, Unavailable):
            raise
        except Exception as error:
            log_without_message(f"{info.activity_type} failed in {info.workflow_id}", error)
            if give_up is None or info.attempt < _TRIES_AFTER_A_BUG:
                raise
            verdict = await give_up()
    except NotFound:
        return Verdict("ended")  # Its conversation has been deleted.
    except Superseded:
        return Verdict("elsewhere")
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


async def through_outages(commit: Callable[[], Awaitable[Result]]) -> Result:
    """Hold a finished job's outcome until the database is back, so that the job is not done again."""
    while True:
        try:
            return await commit()
        except Unavailable:
            await asyncio.sleep(BEAT_SECONDS)


def _fail(code: str) -> NoReturn:
    raise ApplicationError(code, type=code, category=ApplicationErrorCategory.BENIGN) from None


async def _beat() -> None:
    while True:
        await asyncio.sleep(BEAT_SECONDS)
        activity.heartbeat()
