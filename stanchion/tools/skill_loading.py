"""Skills from a folder or an upload."""

import io
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from stanchion.domain.errors import Invalid
from stanchion.domain.skills import INSTRUCTIONS, Skill, invalid_skill, path_fault, require_within_limits, skill_from
from stanchion.domain.text import shorten

# Left by tools, not written by the skill's author. They would change its digest, and .env may hold secrets.
_LITTER = {".git", ".env", ".venv", ".DS_Store", "__MACOSX", "__pycache__"}
_UPLOAD = "The upload"


def load_skills(folder: Path) -> list[Skill]:
    """The skill in this folder, or those in its subfolders."""
    try:
        folders = [folder] if _has_instructions(folder) else sorted(filter(_has_instructions, folder.iterdir()))
        skills = [_load(each) for each in folders]
    except OSError as error:
        raise Invalid(
            "invalid_skill", f"Cannot read skills from {error.filename}: {error.strerror}. Check the path."
        ) from None
    if not skills:
        raise invalid_skill(str(folder), f"neither it nor a folder in it has a {INSTRUCTIONS}. Check the path")
    return skills


def _has_instructions(folder: Path) -> bool:
    # In any case, so that a skill.md is refused and not passed over.
    return folder.is_dir() and any(entry.name.lower() == INSTRUCTIONS.lower() for entry in folder.iterdir())


def _load(folder: Path) -> Skill:
    files = list(_files_under(folder, folder))
    require_within_limits(str(folder), [file.stat().st_size for file in files])
    content = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    return skill_from(str(folder), content, name=folder.name or folder.resolve().name)


def _files_under(folder: Path, skill: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name in _LITTER:
            continue
        if entry.is_symlink() and not (entry.is_file() and entry.resolve().is_relative_to(skill.resolve())):
            fault = f"{entry.relative_to(skill)} is a link to something other than one of its files. Copy that in"
            raise invalid_skill(str(skill), fault)
        if entry.is_dir():
            yield from _files_under(entry, skill)
        elif entry.is_file():
            yield entry


def uploaded_skill(name: str, content: bytes) -> Skill:
    """From a SKILL.md, or a zip of its folder or of that folder's content."""
    require_within_limits(_UPLOAD, [len(content)])
    try:
        files = _unzipped(content) if content.startswith(b"PK") else {INSTRUCTIONS: content}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise invalid_skill(_UPLOAD, "the zip is damaged or has a password. Zip the folder again") from None
    if len({path.partition("/")[0] for path in files}) == 1 and all("/" in path for path in files):
        files = {path.partition("/")[2]: file for path, file in files.items()}
    return skill_from(_UPLOAD, files, name=name)


def _unzipped(content: bytes) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # Some Windows tools write backslashes.
        named = [(entry.filename.replace("\\", "/").removeprefix("./"), entry) for entry in archive.infolist()]
        kept = [(path, entry) for path, entry in named if path[-1:] not in "/" and _LITTER.isdisjoint(path.split("/"))]
        require_within_limits(_UPLOAD, [entry.file_size for _, entry in kept])
        for path, entry in kept:
            if fault := path_fault(path) or _entry_fault(entry, is_repeated=path in files):
                raise invalid_skill(_UPLOAD, f"{shorten(path, 100)!r}: {fault}")
            with archive.open(entry) as file:
                # With a size, no more is inflated than the entry declared.
                files[path] = file.read(entry.file_size)
    return files


def _entry_fault(entry: zipfile.ZipInfo, *, is_repeated: bool) -> str | None:
    if stat.S_ISLNK(entry.external_attr >> 16):
        return "it is a link. Zip the file itself"
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "it is not compressed with deflate. Zip the folder again, with the usual settings"
    return "it is in the zip twice. Zip the folder again" if is_repeated else None
