"""Skills, in the Agent Skills format."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stanchion.domain.record import Record
from stanchion.domain.schemas import digest


class SkillPin(Record):
    name: str
    description: str
    digest: str


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    files: Mapping[str, bytes]

    @property
    def pin(self) -> SkillPin:
        content = {path: hashlib.sha256(file).hexdigest() for path, file in self.files.items()}
        return SkillPin(name=self.name, description=self.description, digest=digest(content))


def skills_listing(skills: Sequence[SkillPin]) -> str:
    """What a role's system message says of its skills."""
    lines = "".join(f"\n- {skill.name}: {skill.description}" for skill in skills)
    return f"Skills hold instructions for certain tasks. Before such a task, call read_skill with its name.{lines}"
