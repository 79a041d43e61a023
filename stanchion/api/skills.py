import asyncio

from fastapi import UploadFile

from stanchion.api.caller import ADMIN_ONLY, Caller, PageWanted, signed_in_router
from stanchion.domain.skills import MAX_BYTES, SkillPin, SkillView
from stanchion.domain.views import Page
from stanchion.store import skills
from stanchion.tools.skill_loading import uploaded_skill

router = signed_in_router("Skills")


@router.get("/skills", dependencies=ADMIN_ONLY)
async def list_skills(caller: Caller, paging: PageWanted) -> Page[SkillPin]:
    """The skills that a new release can name."""
    return await caller.runtime.database.read(skills.list_skills, paging)


@router.put("/skills/{name}", dependencies=ADMIN_ONLY)
async def put_skill(name: str, file: UploadFile, caller: Caller) -> SkillView:
    """Add or replace a skill, from a SKILL.md or a zip of its folder. An agent gets it with its next release."""
    skill = await asyncio.to_thread(uploaded_skill, name, await file.read(MAX_BYTES + 1))
    pin = await caller.runtime.write(skills.save_skill, skill)
    return SkillView(**pin.model_dump(), files=sorted(skill.files))


@router.get("/skills/{name}", dependencies=ADMIN_ONLY)
async def get_skill(name: str, caller: Caller) -> SkillView:
    """Its description, digest and paths."""
    return await caller.runtime.database.read(skills.get_skill, name)


@router.delete("/skills/{name}", status_code=204, dependencies=ADMIN_ONLY)
async def delete_skill(name: str, caller: Caller) -> None:
    """Releases that have pinned it keep it."""
    await caller.runtime.write(skills.delete_skill, name)
