import asyncio
import hashlib
from collections.abc import Callable
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from fastapi import Response, UploadFile

from stanchion.activities.cleanup import follow_files
from stanchion.api.bodies import upload_too_large
from stanchion.api.caller import Caller, Command, PageWanted, signed_in_router
from stanchion.api.downloads import BINARY, IMAGE, attachment, image
from stanchion.documents.isolated import draw_isolated, read_isolated
from stanchion.domain.access import Principal
from stanchion.domain.errors import Invalid
from stanchion.domain.passages import Passage, Reading
from stanchion.domain.requests import FileChange
from stanchion.domain.views import FileView, Page
from stanchion.engine.deletion import preparation
from stanchion.runtime import Runtime
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import files, readings
from stanchion.store.reviews.files import Upload

Result = TypeVar("Result")

router = signed_in_router("Files")

_LONGEST_NAME = 255


@router.post("/files", status_code=201, response_model=FileView)
async def upload_file(file: UploadFile, command: Command) -> Any:
    """Store a document and read it into passages. One with scanned pages is read in the background."""
    name, content, content_hash = await _received(command.runtime, file)
    command = command.about([name, content_hash])
    if earlier := await command.earlier_answer():
        return earlier
    upload = await _stored(command.runtime, name, content, content_hash)
    return await command.run(lambda db, principal: files.create_file(db, principal, upload))


@router.get("/files")
async def list_files(caller: Caller, paging: PageWanted) -> Page[FileView]:
    """The caller's own uploads."""
    return await caller.read(files.list_files, paging)


@router.get("/files/{file_id}")
async def get_file(file_id: str, caller: Caller) -> FileView:
    """The present version of a file."""
    return await caller.read(files.get_file, file_id)


@router.put("/files/{file_id}")
async def replace_file(file_id: str, file: UploadFile, caller: Caller) -> FileView:
    """Add a new version. Findings keep their quotes of the version that was read."""
    await caller.read(files.own_file, file_id, lock=False)
    upload = await _stored(caller.runtime, *await _received(caller.runtime, file))
    return await _change(caller, files.replace_file, file_id, upload)


@router.patch("/files/{file_id}")
async def share_file(file_id: str, change: FileChange, caller: Caller) -> FileView:
    """Open the file to a project's members from its present version on, or close it with null."""
    return await _change(caller, files.open_to_project, file_id, change.project, change.version)


@router.delete("/files/{file_id}", status_code=204)
async def delete_file(file_id: str, caller: Caller) -> None:
    """Remove every version's content and passages, stop the runs that rest on it, and erase their text."""
    await _change(caller, preparation.delete_file, file_id)


@router.get("/files/{file_id}/passages")
async def list_passages(
    file_id: str,
    caller: Caller,
    paging: PageWanted,
    content_hash: str | None = None,
    parser_revision: str | None = None,
) -> Page[Passage]:
    """In reading order. The cursor is a passage's index. `content_hash` and `parser_revision` are a quote's."""
    return await caller.read(files.file_passages, file_id, content_hash, parser_revision, paging)


@router.get("/files/{file_id}/pages/{number}", response_class=Response, responses=IMAGE)
async def get_page(file_id: str, number: int, caller: Caller, content_hash: str | None = None) -> Response:
    """A page of a PDF or picture, from 1. The header `Page-Count` says how many there are."""
    name, content = await caller.read(files.file_content, file_id, content_hash)
    page = await draw_isolated(name, content, number)
    return image(page.content, page.media_type, {"Page-Count": str(page.pages)})


@router.get("/files/{file_id}/content", response_class=Response, responses=BINARY)
async def download_file(file_id: str, caller: Caller) -> Response:
    """The bytes that were uploaded."""
    return attachment(*await caller.read(files.file_content, file_id))


async def _change(caller: Caller, change: Callable[..., Result], file_id: str, *args: Any) -> Result:
    def noted(db: Tx, principal: Principal) -> Result:
        result = change(db, principal, file_id, *args)
        preparation.note_file_changes(db, [file_id])
        return result

    result = await caller.write(noted)
    await follow_files(caller.runtime, [file_id])
    return result


async def _received(runtime: Runtime, file: UploadFile) -> tuple[str, bytes, str]:
    if (file.size or 0) > runtime.settings.max_upload_bytes:
        raise upload_too_large(runtime.settings)
    last_part = PureWindowsPath(file.filename or "").name
    name = " ".join("".join(letter if letter.isprintable() else " " for letter in last_part).split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Invalid("invalid_name", f"Give the file a name of 1 to {_LONGEST_NAME} characters, with its extension.")
    content = await file.read()
    return name, content, f"sha256:{(await asyncio.to_thread(hashlib.sha256, content)).hexdigest()}"


async def _stored(runtime: Runtime, name: str, content: bytes, content_hash: str) -> Upload:
    reading = await read_isolated(name, content, max_unpacked_bytes=runtime.settings.max_unpacked_bytes)
    stored = await readings.store(runtime.database, content, Reading([], []) if reading.scans else reading)
    return Upload(name, stored.blob_id, content_hash, len(content), None if reading.scans else stored, reading.scans)
