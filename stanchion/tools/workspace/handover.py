"""Copies files from one node's workspace to another's."""

from collections.abc import Sequence

from stanchion.domain.workspaces import WorkspaceRef
from stanchion.tools.workspace import tree
from stanchion.tools.workspace.folders import Workspaces
from stanchion.tools.workspace.paths import explaining, file_parts_of


def copy_files(workspaces: Workspaces, source: WorkspaceRef, target: WorkspaceRef, paths: Sequence[str]) -> None:
    for path in paths:
        parts = file_parts_of(path)
        with explaining(path), tree.open_file(workspaces.folder(source), parts) as file:
            tree.replace_file(workspaces.folder(target), parts, file.read())
