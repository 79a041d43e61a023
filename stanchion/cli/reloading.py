"""Keeps `dev` on the app as it was last saved. The API, its streams and Temporal stay up throughout."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn, Self

from stanchion.app import App
from stanchion.cli.app_source import AppSource
from stanchion.cli.display.output import note, note_error, show
from stanchion.domain.errors import Invalid, StanchionError
from stanchion.domain.text import counted
from stanchion.publishing import Published, publish_app, warn_of
from stanchion.runtime import Runtime
from stanchion.store import definitions
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import runs
from stanchion.tools.user_code import UserCodeError
from stanchion.worker import running_worker

_LOOK_SECONDS = 0.2


class Reloader:
    """Runs the worker, if there is to be one, for the length of a block."""

    def __init__(self, source: AppSource, runtime: Runtime, *, worker: bool) -> None:
        self._source, self._runtime, self._has_worker = source, runtime, worker
        # A task of its own, so that Ctrl-C during a reload does not cut its draining short.
        self._worker: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()

    async def __aenter__(self) -> Self:
        try:
            await self._start_worker()
        except asyncio.CancelledError:
            await self._stop_worker()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop_worker()

    async def follow(self) -> NoReturn:
        seen = self._source.changes()
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if self._worker and self._worker.done():
                self._worker.result()
            # An editor or a checkout writes in several steps, so the files must first be at rest.
            earlier, seen = seen, self._source.changes()
            if seen and seen == earlier:
                await self._reload(seen)

    async def _reload(self, changed: Iterable[Path]) -> None:
        first, *others = sorted(path.name for path in changed)
        note(f"{first}{f' and {len(others)} more' if others else ''} changed. Calls under way finish first.")
        earlier = self._runtime.app
        try:
            with self._source.imported() as app:
                published = await self._switch_to(app)
        except StanchionError as error:
            note_error(f"error: {error}\nThe earlier app goes on.")
            if self._runtime.app is not earlier:
                await self._switch_to(earlier)
            return
        warn_of(published)
        if blocked := await self._runtime.database.read(_runs_without_code, self._runtime):
            note(
                f"warning: {counted(len(blocked), 'run')} under way began with a tool or hook that is gone, or whose "
                f"parameters have changed, and will wait at its next call. Undo that, or stop: {' '.join(blocked)}"
            )
        releases = [f"{each.name} is at release {each.version}." for each in published if each.changed]
        show(" ".join(["Reloaded the app.", *releases]))

    async def _switch_to(self, app: App) -> list[Published]:
        # First, so that a faulty app disturbs nothing, and a run that starts while the worker drains is the new app's.
        published = await publish_app(app, self._runtime.settings, self._runtime.database)
        await self._stop_worker()
        self._runtime.replace_app(app)
        await self._start_worker()
        return published

    async def _start_worker(self) -> None:
        if not self._has_worker:
            return
        ready = asyncio.get_running_loop().create_future()

        async def work() -> None:
            async with running_worker(self._runtime, keeps_tracebacks=True):
                ready.set_result(None)
                await self._stopping.wait()

        self._stopping.clear()
        self._worker = asyncio.create_task(work())
        await asyncio.wait([ready, self._worker], return_when=asyncio.FIRST_COMPLETED)
        if not ready.done():
            failed, self._worker = self._worker, None
            try:
                failed.result()
            except UserCodeError as error:
                raise Invalid("invalid_app", f"The app's lifespan raised {error}\nFix the app.") from error

    async def _stop_worker(self) -> None:
        self._stopping.set()
        if self._worker:
            try:
                await asyncio.shield(self._worker)
            except UserCodeError as error:
                note(f"warning: The app's lifespan raised as it closed: {error}")
            self._worker = None


def _runs_without_code(db: Tx, runtime: Runtime) -> list[str]:
    blocked = set()
    for run_id, release_id in runs.releases_in_use(db):
        release = definitions.load_release(db, release_id)
        tools = (tool for tool in release.tools.values() if tool.origin == "app")
        if not (all(map(runtime.holds_tool, tools)) and all(map(runtime.hook_version, release.hooks.values()))):
            blocked.add(run_id)
    return sorted(blocked)
