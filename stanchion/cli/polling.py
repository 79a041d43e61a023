import asyncio
from collections.abc import Callable


async def until(condition: Callable[[], object], *, every: float = 0.02) -> None:
    """Wait for something that another process does. Unlike a blocked thread, this can be cancelled."""
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(every)
