"""Loading skills, and reading one for a model."""

from pathlib import Path

from stanchion.domain.failure import Failure
from stanchion.domain.skills import Skill
from stanchion.store.operations.work import RunTool
from stanchion.store.transaction import Tx


def load_skills(folder: Path) -> list[Skill]:
    raise NotImplementedError


def read_skill(db: Tx, job: RunTool) -> str | Failure:
    raise NotImplementedError
