"""Skills, in the Agent Skills format."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stanchion.domain.errors import Invalid, TooLarge
from stanchion.domain.faults import Fault, Faulty
from stanchion.domain.record import Record
from stanchion.domain.schemas import digest
from stanchion.domain.text import shorten, storable

INSTRUCTIONS = "SKILL.md"
MAX_BYTES = 20 * 1024 * 1024
MAX_FILES = 1000

_MAX_HEADER = 16_000
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_FENCE = re.compile(r"^---[ \t]*\r?$", re.MULTILINE)


class SkillPin(Record):
    name: str
    description: str
    digest: str


class SkillView(SkillPin):
    files: list[str]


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
    return (
        "Skills hold instructions for certain tasks. Before such a task, call read_skill with its name. "
        f"A script finds a skill's files in /skills/NAME.{lines}"
    )


def require_within_limits(origin: str, sizes: Sequence[int]) -> None:
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
        limit = f"{MAX_FILES:,} files or {MAX_BYTES // 1024**2} MB unpacked"
        raise TooLarge(
            "too_large", f"{origin} is over a skill's limit of {limit}. Leave out what the model won't need."
        )


def path_fault(path: str) -> str | None:
    parts = path.split("/")
    if {"", ".", ".."}.intersection(parts) or parts[0].endswith(":"):
        return "it leaves the skill's folder. Zip the folder from its parent"
    if not path.isprintable() or len(path) > 500 or len(parts) > 32 or any(len(part.encode()) > 255 for part in parts):
        return "the path is too long, or has a control character. Rename it"
    return None


def skill_from(origin: str, files: Mapping[str, bytes], *, name: str) -> Skill:
    """`name` is that of the skill's folder or route, which its header must repeat."""
    faults = [Fault(place=repr(shorten(path, 100)), message=fault) for path in files if (fault := path_fault(path))]
    if faults:
        raise Faulty(origin, faults[:10], "invalid_skill")
    folders = {path[: slash.start()] for path in files for slash in re.finditer("/", path)}
    if both := folders.intersection(files):
        raise invalid_skill(origin, f"{min(both)!r} is both a file and a folder. Rename one")
    if INSTRUCTIONS not in files:
        raise invalid_skill(origin, f"it has no {INSTRUCTIONS} at its top. Add one, named in exactly these capitals")
    header = _header(origin, files[INSTRUCTIONS])
    if faults := list(_header_faults(header, name)):
        raise Faulty(f"The {INSTRUCTIONS} of {origin}", faults, "invalid_skill")
    # On one line, so that it cannot pass for more entries of the listing.
    return Skill(name, storable(" ".join(header["description"].split())), files)


def invalid_skill(origin: str, fault: str) -> Invalid:
    return Invalid("invalid_skill", f"{origin} is not a skill: {fault}.")


def _header(origin: str, instructions: bytes) -> dict[str, Any]:
    import yaml

    try:
        text = instructions.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise invalid_skill(origin, f"its {INSTRUCTIONS} is not UTF-8. Save it in that encoding") from None
    parts = _FENCE.split(text[:_MAX_HEADER], maxsplit=2)
    try:
        # The base loader keeps every value as text: `name: 2024` is a name, and no tag builds an object.
        header = yaml.load(parts[1], yaml.BaseLoader) if len(parts) == 3 and not parts[0].strip() else None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise invalid_skill(
            origin, f"the header of its {INSTRUCTIONS} is not YAML{place}. Put quotes around a value that has a colon"
        ) from None
    if not isinstance(header, dict):
        raise invalid_skill(
            origin,
            f"its {INSTRUCTIONS} must begin with `name:` and `description:` between two lines of `---`, "
            f"within {_MAX_HEADER:,} characters",
        )
    return header


def _header_faults(header: Mapping[str, Any], expected_name: str) -> Iterator[Fault]:
    """Other fields are let be, since products add their own."""
    for field, longest in _LONGEST.items():
        value = header.get(field)
        if value is None and field == "compatibility":
            continue
        if not (isinstance(value, str) and 0 < len(value.strip()) <= longest):
            yield Fault(place=field, message=f"give it as text of 1 to {longest:,} characters")
        elif field == "name" and not (value == value.lower() and all(map(str.isalnum, value.split("-")))):
            yield Fault(place=field, message="use lower-case letters and digits, with single hyphens between them")
        elif field == "name" and value != expected_name:
            message = f"it is {value!r}, but its folder or route is {shorten(expected_name, 100)!r}. Make them the same"
            yield Fault(place=field, message=message)
