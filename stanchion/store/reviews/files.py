"""Uploaded files and their versions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import ColumnElement, func, select, union
from sqlalchemy.orm import InstrumentedAttribute

from stanchion.domain.access import Principal
from stanchion.domain.errors import Conflict, Forbidden, NotFound, TooLarge
from stanchion.domain.failure import Failure
from stanchion.domain.passages import PARSER_REVISION, Passage, describe_progress
from stanchion.domain.text import shorten
from stanchion.domain.views import FileView, Page
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.events import idempotency
from stanchion.store.people.access import require_member
from stanchion.store.reviews import blobs, readings
from stanchion.store.reviews.readings import StoredPassages
from stanchion.store.tables import ConversationRow, FileRow, FileVersionRow, ReadingRow, SourceRow

_SHOWN_OF_A_FILE = ("id", "version", "owner", "project", "open_from", "created_at")
_SHOWN_OF_A_READING = ("status", "parser_revision", "scans", "scans_done", "passages", "warnings", "error")


@dataclass(frozen=True)
class Upload:
    """A file that has been stored as a blob. It has no passages yet if it has scanned pages."""

    name: str
    blob_id: str
    content_hash: str
    size: int
    passages: StoredPassages | None
    scans: int = 0


def may_read(principal: Principal, file: FileRow, version: int | None = None) -> bool:
    """With no version, the present one."""
    is_open = file.project in principal.projects and (version or file.version) >= (file.open_from or file.version)
    return is_open or file.owner == principal.name


def readable_where(principal: Principal, version: InstrumentedAttribute[int]) -> ColumnElement[bool]:
    """`may_read`, for a query that joins the files."""
    is_open = FileRow.project.in_(principal.projects) & (version >= func.coalesce(FileRow.open_from, FileRow.version))
    return is_open | (FileRow.owner == principal.name)


def hold(db: Tx, file_ids: Collection[str], *, shared: bool = True) -> dict[str, FileRow]:
    """Those that exist. A change of one waits for the commit, and so finds whatever has come to rest on it."""
    present = select(FileRow).where(FileRow.id.in_(list(file_ids))).order_by(FileRow.id).with_for_update(read=shared)
    return {file.id: file for file in db.scalars(present.execution_options(populate_existing=True))} if file_ids else {}


def hold_all(db: Tx, file_ids: Collection[str]) -> None:
    if len(hold(db, file_ids)) < len(file_ids):
        raise NotFound("not_found", "One of the files has just been deleted. Try again without it.")


def readable_file(db: Tx, principal: Principal, file_id: str, *, lock: bool = False) -> FileRow:
    return _if_readable(principal, file_id, db.get(FileRow, file_id, with_for_update=lock or None))


def _if_readable(principal: Principal, file_id: str, file: FileRow | None) -> FileRow:
    if file is None or not may_read(principal, file):
        raise NotFound("not_found", f"There is no file {shorten(file_id, 60)} that you can read. Upload it first.")
    return file


def attachments(db: Tx, principal: Principal, file_ids: Sequence[str], most: int) -> list[FileVersionRow]:
    if len(file_ids) > most:
        message = f"A message may have {most} files at most (STANCHION_MAX_FILES_PER_MESSAGE). Send them in parts."
        raise TooLarge("too_many_files", message)
    # `readings.renew` may follow. Two transactions that shared a lock would then each wait for the other's.
    held = hold(db, file_ids, shared=not readings.is_any_outdated(db, file_ids))
    return [current_version(db, _if_readable(principal, each, held.get(each))) for each in dict.fromkeys(file_ids)]


def own_file(db: Tx, principal: Principal, file_id: str, *, lock: bool = True) -> FileRow:
    file = readable_file(db, principal, file_id, lock=lock)
    if file.owner != principal.name:
        raise Forbidden("forbidden", "Only the person who uploaded a file can change it.")
    return file


def current_version(db: Tx, file: FileRow) -> FileVersionRow:
    return db.get_one(FileVersionRow, (file.id, file.version))


def _view(db: Tx, file: FileRow) -> FileView:
    version = current_version(db, file)
    reading = readings.newest(db, version)
    fields = {name: getattr(version, name) for name in ("name", "content_hash", "size")}
    fields |= {name: getattr(reading, name) for name in _SHOWN_OF_A_READING}
    return FileView(**fields, **{name: getattr(file, name) for name in _SHOWN_OF_A_FILE})


def create_file(db: Tx, principal: Principal, upload: Upload) -> FileView:
    file = FileRow(id=new_id("file"), owner=principal.name, version=0, created_at=db.now)
    db.add(file)
    return _add_version(db, file, upload)


def replace_file(db: Tx, principal: Principal, file_id: str, upload: Upload) -> FileView:
    file = own_file(db, principal, file_id)
    current = current_version(db, file)
    reading = readings.newest(db, current)
    if (current.name, current.content_hash) == (upload.name, upload.content_hash) and reading.status != "failed":
        blobs.delete_blobs(db, [upload.blob_id])
        return _view(db, file)
    replaced = Failure(code="replaced", message=f"{current.name} was replaced before it had been read.")
    readings.end(db, readings.reference(reading), replaced)
    return _add_version(db, file, upload)


def _add_version(db: Tx, file: FileRow, upload: Upload) -> FileView:
    blobs.claim_blob(db, upload.blob_id)
    file.version += 1
    fields = {name: getattr(upload, name) for name in ("name", "blob_id", "content_hash", "size")}
    version = FileVersionRow(file_id=file.id, version=file.version, parser_revision=PARSER_REVISION, **fields)
    db.add(version)
    readings.add(db, version, upload.passages, upload.scans)
    return _view(db, file)


def open_to_project(
    db: Tx, principal: Principal, file_id: str, project: str | None, version: int | None = None
) -> FileView:
    """Earlier versions stay closed, since what was taken out of them may be the reason for the present one."""
    file = own_file(db, principal, file_id)
    if project is not None:
        require_member(principal, project)
        if version not in (None, file.version):
            name = current_version(db, file).name
            raise Conflict("file_changed", f"{name} was replaced, so it was not opened. Look at it again first.")
    file.project, file.open_from = project, None if project is None else file.version
    return _view(db, file)


def close_with_conversation(db: Tx, conversation: ConversationRow) -> list[str]:
    """Close its owner's files, but for those that another of their shared conversations shows. Return the ids."""
    still_shown = (
        select(SourceRow.file_id)
        .join(ConversationRow, ConversationRow.id == SourceRow.conversation_id)
        .filter_by(owner=conversation.owner, project=conversation.project, shared=True, deleting=False)
        .where(ConversationRow.id != conversation.id)
    )
    attached = select(SourceRow.file_id).filter_by(conversation_id=conversation.id)
    opened = select(FileRow).filter_by(owner=conversation.owner, project=conversation.project)
    closing = opened.where(FileRow.id.in_(attached), FileRow.id.not_in(still_shown))
    closed = db.scalars(closing.order_by(FileRow.id).with_for_update()).all()
    for file in closed:
        file.project = file.open_from = None
    return [file.id for file in closed]


def delete_file(db: Tx, principal: Principal, file_id: str) -> None:
    file = own_file(db, principal, file_id)
    held = (select(table.blob_id).filter_by(file_id=file.id) for table in (FileVersionRow, ReadingRow))
    blobs.delete_blobs(db, list(filter(None, db.scalars(union(*held)))))
    idempotency.forget_answers(db, None, [file.id])
    db.delete(file)


def get_file(db: Tx, principal: Principal, file_id: str) -> FileView:
    return _view(db, readable_file(db, principal, file_id))


def list_files(db: Tx, principal: Principal, paging: Paging) -> Page[FileView]:
    own = select(FileRow).where(FileRow.owner == principal.name)
    return page_by(db, own, FileRow.id, paging, lambda file: _view(db, file))


def _readable_versions(db: Tx, principal: Principal, file_id: str, content_hash: str | None) -> list[FileVersionRow]:
    """The present version, or those with this hash, newest first."""
    file = readable_file(db, principal, file_id)
    if content_hash is None:
        return [current_version(db, file)]
    wanted = select(FileVersionRow).filter_by(file_id=file.id, content_hash=content_hash)
    found = db.scalars(wanted.order_by(FileVersionRow.version.desc()))
    if not (versions := [each for each in found if may_read(principal, file, each.version)]):
        raise NotFound("not_found", "No version of this file that you can read has that content_hash.")
    return versions


def file_content(db: Tx, principal: Principal, file_id: str, content_hash: str | None = None) -> tuple[str, bytes]:
    version = _readable_versions(db, principal, file_id, content_hash)[0]
    return version.name, blobs.blob_content(db, version.blob_id)


def file_passages(
    db: Tx, principal: Principal, file_id: str, content_hash: str | None, parser_revision: str | None, paging: Paging
) -> Page[Passage]:
    versions = _readable_versions(db, principal, file_id, content_hash)
    if content_hash is None and parser_revision is None:
        reading = readings.newest(db, versions[0])
    else:
        reading = _cited_reading(db, versions, parser_revision)
    if reading.status == "reading":
        progress = describe_progress(versions[0].name, reading.scans_done, reading.scans)
        raise Conflict("still_reading", f"{progress}. Ask again when the file's status is ready.")
    if reading.error:
        raise Conflict("reading_failed", reading.error.message)
    start, end = paging.span(lambda: reading.passages)
    passages = list(islice(readings.passages_of(db, reading, start + 1), end - start))
    return paging.page(passages, start, more=end < reading.passages)


def _cited_reading(db: Tx, versions: list[FileVersionRow], parser_revision: str | None) -> ReadingRow:
    """With no revision it is the first, so that an address which was once given keeps its passages."""
    numbers = [version.version for version in versions]
    made = db.scalars(select(ReadingRow).filter_by(file_id=versions[0].file_id).where(ReadingRow.version.in_(numbers)))
    if not (wanted := [reading for reading in made if parser_revision in (None, reading.parser_revision)]):
        raise NotFound("not_found", "This version of the file has no reading with that parser_revision.")
    return min(wanted, key=lambda each: (each.status == "failed", int(each.parser_revision), -each.version))
