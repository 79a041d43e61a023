"""Waiting for a task that must go on when its caller is cancelled."""

import asyncio
from typing import TypeVar

Result = TypeVar("Result")


async def shielded(task: asyncio.Future[Result]) -> Result:
    """Unlike `asyncio.shield`, it never logs an error that nobody waits for, whose message may quote a document."""
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    await asyncio.wait([task])
    return task.result()
