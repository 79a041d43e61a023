"""What the requests of one API process share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from fastapi import FastAPI, Request

from stanchion.api.pacing import Pacing
from stanchion.runtime import Runtime
from stanchion.store.db.gathering import Gathering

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


def share(api: FastAPI, runtime: Runtime) -> None:
    api.state.runtime, api.state.gathering, api.state.pacing = runtime, Gathering(runtime.database), Pacing()
    api.state.write_slots = WriteSlots()


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


def gathering_of(request: Request) -> Gathering:
    gathering: Gathering = request.app.state.gathering
    return gathering


def pacing_of(request: Request) -> Pacing:
    pacing: Pacing = request.app.state.pacing
    return pacing


def write_slots_of(request: Request) -> WriteSlots:
    slots: WriteSlots = request.app.state.write_slots
    return slots
