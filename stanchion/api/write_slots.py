"""How many requests may write at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

# Fewer than the database has writers, so that runs under way never queue behind a burst of requests.
_WRITING_AT_ONCE = 5


class WriteSlots:
    """No one person gets them all, since that person's requests may all be waiting for one lock."""

    def __init__(self) -> None:
        self._shared = asyncio.Semaphore(_WRITING_AT_ONCE)
        self._own = WeakValueDictionary[str, asyncio.Semaphore]()

    @asynccontextmanager
    async def taken_by(self, person: str) -> AsyncIterator[None]:
        async with self._own.setdefault(person, asyncio.Semaphore(_WRITING_AT_ONCE - 1)), self._shared:
            yield
