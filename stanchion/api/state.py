"""What the requests of one API process share."""

from fastapi import FastAPI, Request

from stanchion.api.pacing import Pacing
from stanchion.api.write_slots import WriteSlots
from stanchion.runtime import Runtime
from stanchion.store.db.gathering import Gathering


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
