"""What the requests of one API process share."""

import asyncio

from fastapi import FastAPI, Request

from stanchion.api.pacing import Pacing
from stanchion.runtime import Runtime
from stanchion.store.db.gathering import Gathering

# Fewer than the database has writers, so that runs under way never queue behind a burst of requests.
_WRITING_AT_ONCE = 4


def share(api: FastAPI, runtime: Runtime) -> None:
    api.state.runtime, api.state.gathering, api.state.pacing = runtime, Gathering(runtime.database), Pacing()
    api.state.write_slots = asyncio.Semaphore(_WRITING_AT_ONCE)


def runtime_of(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


def gathering_of(request: Request) -> Gathering:
    gathering: Gathering = request.app.state.gathering
    return gathering


def pacing_of(request: Request) -> Pacing:
    pacing: Pacing = request.app.state.pacing
    return pacing


def write_slots_of(request: Request) -> asyncio.Semaphore:
    slots: asyncio.Semaphore = request.app.state.write_slots
    return slots
