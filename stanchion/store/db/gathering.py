"""Many callers, one trip to the database. Hundreds of streams wake at once, and dozens of runs commit a step."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from stanchion.shielding import shielded
from stanchion.store.db.database import Database
from stanchion.store.db.transaction import Tx

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Gathering:
    """Nobody joins a trip that has begun, so no answer is older than its question. Nothing is cached."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[Hashable, tuple[dict[Any, None], asyncio.Task[Any]]] = {}
        self._locks = WeakValueDictionary[Hashable, asyncio.Lock]()

    async def read(
        self, read_all: Callable[[Tx, Collection[Key]], Mapping[Key, Value]], key: Key, *, group: str = ""
    ) -> Value | None:
        """Keys gather while the last read of their function and `group` is under way."""
        return await self._join((read_all, group), key, lambda keys: self._database.read(read_all, keys))

    async def write(
        self, write_all: Callable[[Collection[Key]], Mapping[Key, Value]], key: Key, *, delay: float
    ) -> Value | None:
        """The function runs as one of the database's writers, and makes its own commit. The next waits `delay`."""
        return await self._join(write_all, key, lambda keys: self._database.as_writer(partial(write_all, keys)), delay)

    async def _join(
        self,
        kind: Hashable,
        key: Key,
        make_trip: Callable[[Collection[Key]], Awaitable[Mapping[Key, Value]]],
        delay: float = 0,
    ) -> Value | None:
        async def after_the_last() -> Mapping[Key, Value]:
            await (lock := self._locks.setdefault(kind, asyncio.Lock())).acquire()
            try:
                return await make_trip(self._waiting.pop(kind)[0])
            finally:
                asyncio.get_running_loop().call_later(delay, lock.release)

        if kind not in self._waiting:
            self._waiting[kind] = {}, asyncio.create_task(after_the_last())
        keys, trip = self._waiting[kind]
        keys[key] = None
        # One caller that leaves must not cancel the others' trip.
        found: Mapping[Key, Value] = await shielded(trip)
        return found.get(key)
