import asyncio
from contextlib import asynccontextmanager

from stanchion import stalls


@asynccontextmanager
async def watching_stalls():
    """As a worker does, for code that runs without one."""
    token = stalls.current.set(own_stalls := stalls.Stalls())
    watching = asyncio.create_task(own_stalls.watch())
    await asyncio.sleep(0)
    try:
        yield
    finally:
        watching.cancel()
        stalls.current.reset(token)
