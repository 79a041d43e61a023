"""The file tools and run_script."""

from stanchion.store.database import Database
from stanchion.store.operations.work import RunTool, ToolAnswer
from stanchion.tools.workspace.folders import Workspaces


class WorkspaceTools:
    def __init__(self, workspaces: Workspaces, database: Database) -> None:
        self._workspaces, self._database = workspaces, database

    async def run(self, job: RunTool) -> ToolAnswer:
        raise NotImplementedError
