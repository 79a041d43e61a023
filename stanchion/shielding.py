"""Waiting for a task that must go on when its caller is cancelled."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def keep_error_from_log(task: asyncio.Future[Result]) -> None:
    """asyncio logs an error that nobody waits for, and its message may quote a document."""
    task.add_done_callback(lambda _: task.cancelled() or task.exception())


async def shielded(task: asyncio.Future[Result]) -> Result:
    """Unlike `asyncio.shield`, it never logs the task's error."""
    keep_error_from_log(task)
    await asyncio.wait([task])
    return task.result()


async def to_the_end(write: Callable[[], Result]) -> Result:
    """A thread cannot be cancelled, so its caller must not let go of a lock before it has finished."""
    writing = asyncio.ensure_future(asyncio.to_thread(write))
    try:
        return await shielded(writing)
    finally:
        await asyncio.wait([writing])
