"""Copies files from one node's workspace to another's."""

from stanchion.domain.workspaces import WorkspaceRef
from stanchion.tools.workspace import tree
from stanchion.tools.workspace.folders import Workspaces
from stanchion.tools.workspace.paths import explaining, file_parts_of, parts_of


def copy_file(workspaces: Workspaces, source: WorkspaceRef, path: str, target: WorkspaceRef, folder: str) -> None:
    parts = file_parts_of(path)
    with explaining(path), tree.open_file(workspaces.folder(source), parts) as file:
        tree.replace_file(workspaces.folder(target), [*parts_of(folder), *parts], file.read())
