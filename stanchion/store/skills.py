"""Stored skills. Content is kept by digest, so a release keeps what it pinned."""

from sqlalchemy import select

from stanchion.domain.skills import Skill, SkillPin
from stanchion.store.tables import SkillFileRow, SkillRow
from stanchion.store.transaction import Tx


def save_skill(db: Tx, skill: Skill) -> SkillPin:
    pin = skill.pin
    for path, content in skill.files.items():
        db.insert_if_absent(SkillFileRow, digest=pin.digest, path=path, content=content)
    db.merge(SkillRow(**pin.model_dump()))
    return pin


def skill_pins(db: Tx) -> dict[str, SkillPin]:
    return {row.name: SkillPin.model_validate(row, from_attributes=True) for row in db.scalars(select(SkillRow))}
