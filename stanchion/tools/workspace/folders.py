"""Where workspaces are, and who may write to one.

ROOT/SCOPE/NAME               a workspace
ROOT/SCOPE/NAME.uncleared     there while a script's links may be in it
ROOT/SCOPE/.hidden            the files of the main one that rest on a closed source
ROOT/SCOPE/.locks/NAME        held by its one writer, or shared by Python tools
ROOT/SCOPE/.runs/RUN/NAME     what goes when the run ends
"""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import quote

from stanchion import stalls
from stanchion.domain.errors import Conflict, Unavailable
from stanchion.domain.workspaces import WorkspaceRef
from stanchion.locks import try_lock
from stanchion.settings import Settings
from stanchion.shielding import to_the_end
from stanchion.tools.workspace import leftovers
from stanchion.tools.workspace.tree import TEMPORARY

_POLL_SECONDS = 0.02


class Workspaces:
    def __init__(self, settings: Settings) -> None:
        self._root = (settings.workspaces or settings.data / "workspaces").absolute()
        self._must_exist = settings.workspaces is not None

    def folder(self, workspace: WorkspaceRef) -> Path:
        return self._made(workspace.scope_id, _entry(workspace.name))

    def existing_folder(self, scope_id: str, name: str) -> Path | None:
        folder = self._scope(scope_id) / _entry(name)
        return folder if folder.is_dir() else None

    def hidden_folder(self, scope_id: str) -> Path:
        return self._made(scope_id, ".hidden")

    def run_folder(self, workspace: WorkspaceRef, purpose: str) -> Path:
        return self._made(workspace.scope_id, ".runs", _entry(workspace.run_id), _entry(workspace.name), purpose)

    @asynccontextmanager
    async def locked(
        self, workspace: WorkspaceRef, patience: float, *, shared: bool = False
    ) -> AsyncIterator[IO[bytes]]:
        """The lock lasts as long as any process has the file open, so it can be handed to another."""
        with (self._made(workspace.scope_id, ".locks") / _entry(workspace.name)).open("a+b") as lock:
            try:
                async with stalls.Timeout(patience):
                    while not try_lock(lock, shared=shared):  # noqa: ASYNC110
                        await asyncio.sleep(_POLL_SECONDS)
            except TimeoutError:
                raise Conflict(
                    "workspace_busy",
                    f"Another call was still writing to the workspace after {patience:g} seconds. "
                    "Nothing was done. Call again.",
                ) from None
            await self._clear_after_a_killed_supervisor(workspace)
            yield lock

    async def clear_leftovers(self, workspace: WorkspaceRef) -> None:
        """For those who look without the lock. A script that still holds it clears up by itself."""
        if self._uncleared_folder(workspace):
            with suppress(Conflict):
                async with self.locked(workspace, 0):
                    pass

    async def _clear_after_a_killed_supervisor(self, workspace: WorkspaceRef) -> None:
        if folder := self._uncleared_folder(workspace):
            temporary = folder.parent.glob(f".runs/*/{folder.name}/{TEMPORARY}")
            await to_the_end(partial(leftovers.clear, folder, *temporary))

    def _uncleared_folder(self, workspace: WorkspaceRef) -> Path | None:
        folder = self._scope(workspace.scope_id) / _entry(workspace.name)
        return folder if leftovers.marker_of(folder).exists() else None

    def remove_temporary(self, scope_id: str, run_id: str) -> None:
        _remove(self._scope(scope_id) / ".runs" / _entry(run_id))

    def remove(self, scope_id: str, name: str | None = None) -> None:
        scope = self._scope(scope_id)
        if name is None:
            return _remove(scope)
        for parent in [scope, scope / ".locks", *scope.glob(".runs/*")]:
            _remove(parent / _entry(name))
        _remove(leftovers.marker_of(scope / _entry(name)))
        return None

    def require_storage(self) -> None:
        if self._must_exist and not self._root.is_dir():
            raise Unavailable(
                "workspace_unavailable",
                "The folder that STANCHION_WORKSPACES names is missing. Mount it for the API and every worker.",
            )

    def _scope(self, scope_id: str) -> Path:
        self.require_storage()
        return self._root / _entry(scope_id)

    def _made(self, scope_id: str, *inner: str) -> Path:
        scope = self._scope(scope_id)
        scope.mkdir(mode=0o700, parents=not self._must_exist, exist_ok=True)
        (folder := scope.joinpath(*inner)).mkdir(parents=True, exist_ok=True)
        return folder


def _entry(name: str) -> str:
    """One name in a folder, whatever `name` holds."""
    return quote(name, safe="").replace(".", "%2E") or "%"


def _remove(path: Path) -> None:
    # Not shutil.rmtree, which gives up on the very deep or read-only folders that a script can leave.
    if path.exists() and subprocess.run(["rm", "-rf", path], capture_output=True).returncode:
        subprocess.run(["chmod", "-R", "u+rwX", path], capture_output=True)
        if subprocess.run(["rm", "-rf", path], capture_output=True).returncode:
            raise Unavailable(
                "workspace_unavailable",
                "A workspace's files could not be removed. Check that its storage is writable, and try again.",
            )
