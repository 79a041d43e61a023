import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[2]


def test_a_built_wheel_reviews_documents_outside_the_checkout(shell, tmp_path_factory):
    installed = tmp_path_factory.mktemp("installed")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(installed), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    shutil.copytree(ROOT / "examples" / "documents", shell.folder / "documents")
    where = [sys.executable, "-P", "-c", "import stanchion; print(stanchion.__file__)"]
    found = subprocess.run(where, env={"PYTHONPATH": str(installed)}, capture_output=True, text=True, check=True)

    # With bytecode, the reader of each file does not compile the package again.
    shell.environment |= {"PYTHONPATH": str(installed), "PYTHONDONTWRITEBYTECODE": ""}
    review = shell.run("review", *(shell.folder / "documents").iterdir())

    assert Path(found.stdout).is_relative_to(installed)
    assert review.status == 0
    assert "(completed)" in review.stdout
    assert "Gap:" not in review.stdout
