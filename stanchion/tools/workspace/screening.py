"""Keeps what rests on a closed source out of a workspace, so that no tool or script can come upon it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Set
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from stanchion.domain.access import Principal, joined
from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.engine.deletion import preparation
from stanchion.store.db.database import Database
from stanchion.store.execution import saves
from stanchion.store.execution.saves import Origin
from stanchion.tools.workspace import tree
from stanchion.tools.workspace.folders import Workspaces

# A file's folder, its path there, and the folder that it belongs in, or None if it must go.
Move = tuple[Path, str, Path | None]


@dataclass(frozen=True)
class Screen:
    workspaces: Workspaces
    database: Database
    workspace: WorkspaceRef
    reader: Principal

    async def origins(self) -> dict[str, Origin]:
        """Empty where no run has had a source. A flow's visits share one basis, so only the main workspace counts."""
        folder = self.workspaces.existing_folder(self.workspace.scope_id, MAIN)
        return await self._origins_in(folder) if folder and await self._applies() else {}

    async def note_read(self, path: str | None) -> None:
        """The run now rests on what that file rests on or, with no path, on what they all do."""
        read = [origin.basis for name, origin in (await self.origins()).items() if path in (None, name)]
        if basis := joined(*read):
            await self.database.write(preparation.note_read, self.workspace.scope_id, self.workspace.run_id, basis)

    async def apply(self, patience: float) -> None:
        await self.workspaces.clear_leftovers(self.workspace)
        if await self._moves():
            async with self.workspaces.locked(self.workspace, patience):
                await self.apply_under_lock()

    @asynccontextmanager
    async def reading(self, patience: float) -> AsyncIterator[None]:
        """Meanwhile no script runs there, so there is no link to follow."""
        while True:
            async with self.workspaces.locked(self.workspace, patience, shared=True):
                # Under the lock, since a source may have been closed during the wait.
                if not await self._moves():
                    yield
                    return
            await self.apply(patience)

    async def remove_what_needs(self, run_ids: Set[str], patience: float) -> None:
        """Before these runs are erased: the files that only their records tie to a source."""
        if (folder := self.workspaces.existing_folder(self.workspace.scope_id, MAIN)) and await self._applies():
            async with self.workspaces.locked(self.workspace, patience):
                for each in folder, self.workspaces.hidden_folder(self.workspace.scope_id):
                    for path, origin in (await self._origins_in(each)).items():
                        if origin.needs(run_ids):
                            await asyncio.to_thread(_move, each, path, None)

    async def apply_under_lock(self) -> None:
        for move in await self._moves():
            await asyncio.to_thread(_move, *move)

    async def _applies(self) -> bool:
        return self.workspace.name == MAIN and await self.database.read(saves.has_sources, self.workspace.scope_id)

    async def _moves(self) -> list[Move]:
        folder = self.workspaces.existing_folder(self.workspace.scope_id, MAIN)
        if folder is None or not await self._applies():
            return []
        aside = self.workspaces.hidden_folder(self.workspace.scope_id)
        present, set_aside = await self._origins_in(folder), await self._origins_in(aside)
        moves: list[Move] = []
        for path, origin in set_aside.items():
            if origin.is_void or path in present:
                moves.append((aside, path, None))
            elif not origin.is_hidden:
                moves.append((aside, path, folder))
        hidden = ((path, origin) for path, origin in present.items() if origin.is_hidden)
        return moves + [(folder, path, None if origin.is_void else aside) for path, origin in hidden]

    async def _origins_in(self, folder: Path) -> dict[str, Origin]:
        files = await asyncio.to_thread(tree.lasting_files_in, folder)
        modified = {path: _time_of(found.st_mtime) for path, found in files.items()}
        return await self.database.read(saves.origins, self.reader, self.workspace.scope_id, modified) if files else {}


async def screen_of(workspaces: Workspaces, database: Database, scope_id: str) -> Screen | None:
    """Of the main workspace, for its owner. None if it has no run."""
    owner = await database.read(saves.latest_principal, scope_id)
    return Screen(workspaces, database, WorkspaceRef(scope_id, MAIN, ""), owner) if owner else None


def remove_files(folder: Path, which: Callable[[str, datetime], bool]) -> None:
    """By path and time of modification."""
    for path, found in tree.lasting_files_in(folder).items():
        if which(path, _time_of(found.st_mtime)):
            _move(folder, path, None)


def _time_of(seconds: float) -> datetime:
    # A script can give a file any time, even one that no calendar has.
    return datetime.fromtimestamp(min(max(seconds, 0), 2**32), UTC)


def _move(folder: Path, path: str, target: Path | None) -> None:
    try:
        tree.move_file(folder, path.split("/"), target)
    except (IsADirectoryError, NotADirectoryError):
        # Newer work has taken its place there. As with a newer file of its name, the older one gives way.
        tree.move_file(folder, path.split("/"), None)
