"""Where workspaces are."""

import shutil
from pathlib import Path

from stanchion.domain.workspaces import WorkspaceRef
from stanchion.settings import Settings


class Workspaces:
    def __init__(self, settings: Settings) -> None:
        self._root = (settings.workspaces or settings.data / "workspaces").absolute()

    def folder(self, workspace: WorkspaceRef) -> Path:
        folder = self._root / workspace.scope_id / workspace.name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def remove_temporary(self, scope_id: str, run_id: str) -> None:
        self.remove(scope_id, f"tmp-{run_id}")

    def remove(self, scope_id: str, name: str | None = None) -> None:
        if (folder := self._root / scope_id / (name or "")).exists():
            shutil.rmtree(folder)
