import asyncio

from stanchion.domain.workspaces import MAIN, WorkspaceRef
from stanchion.settings import Settings
from stanchion.tools.workspace import leftovers
from stanchion.tools.workspace.folders import Workspaces
from stanchion.tools.workspace.screening import Screen
from tests.support.by_hand import ANA


def test_a_folder_that_a_script_left_closed_is_opened_for_screening_unless_the_script_still_runs(database, tmp_path):
    workspaces, main = Workspaces(Settings(data=tmp_path)), WorkspaceRef("conv_1", MAIN, "")
    screen, closed = Screen(workspaces, database, main, ANA), workspaces.folder(main) / "closed"

    async def modes():
        async with workspaces.locked(main, 1):
            leftovers.marker_of(closed.parent).touch()
            closed.mkdir(mode=0)
            await screen.apply(1)
            during = closed.stat().st_mode & 0o700
        await screen.apply(1)
        return during, closed.stat().st_mode & 0o700

    assert asyncio.run(modes()) == (0, 0o700)
