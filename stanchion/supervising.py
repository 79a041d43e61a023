"""Ending a block when a part that it needs has stopped."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any


@asynccontextmanager
async def depending_on(part: asyncio.Future[Any], failure: Callable[[], Exception]) -> AsyncIterator[None]:
    """If `part` ends first, cancel the block and raise `failure()`."""

    def interrupt(_: object) -> None:
        # A callback that is already scheduled cannot be removed.
        if is_open:
            block.reschedule(0)

    is_open = True
    try:
        async with asyncio.timeout(None) as block:
            part.add_done_callback(interrupt)
            try:
                yield
            finally:
                is_open = False
    except TimeoutError:
        if block.expired():
            raise failure() from None
        raise
