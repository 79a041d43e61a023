"""Uploaded files and their versions."""

from dataclasses import dataclass
from itertools import islice

from sqlalchemy import select

from stanchion.domain.access import Principal
from stanchion.domain.errors import Forbidden, NotFound
from stanchion.domain.passages import PARSER_REVISION, Passage, ReadingWarning
from stanchion.domain.text import shorten
from stanchion.domain.views import FileView, Page
from stanchion.store import blobs, idempotency
from stanchion.store.access import require_member
from stanchion.store.ids import new_id
from stanchion.store.pages import Paging, page_by
from stanchion.store.tables import FileRow, FileVersionRow
from stanchion.store.transaction import Tx


@dataclass(frozen=True)
class Upload:
    """A file that has been read and stored as a blob."""

    name: str
    blob_id: str
    content_hash: str
    size: int
    passages: int
    tokens: int
    warnings: list[ReadingWarning]


def may_read(principal: Principal, file: FileRow) -> bool:
    return file.owner == principal.name or file.project in principal.projects


def readable_file(db: Tx, principal: Principal, file_id: str, *, lock: bool = False) -> FileRow:
    file = db.get(FileRow, file_id, with_for_update=lock or None)
    if file is None or not may_read(principal, file):
        raise NotFound("not_found", f"There is no file {shorten(file_id, 60)} that you can read. Upload it first.")
    return file


def own_file(db: Tx, principal: Principal, file_id: str, *, lock: bool = True) -> FileRow:
    file = readable_file(db, principal, file_id, lock=lock)
    if file.owner != principal.name:
        raise Forbidden("forbidden", "Only the person who uploaded a file can change it.")
    return file


def current_version(db: Tx, file: FileRow) -> FileVersionRow:
    return db.get_one(FileVersionRow, (file.id, file.version))


def _view(db: Tx, file: FileRow) -> FileView:
    version = current_version(db, file)
    fields = {name: getattr(version, name) for name in ("name", "content_hash", "size", "passages", "warnings")}
    return FileView(id=file.id, version=file.version, project=file.project, created_at=file.created_at, **fields)


def create_file(db: Tx, principal: Principal, upload: Upload) -> FileView:
    file = FileRow(id=new_id("file"), owner=principal.name, version=0, created_at=db.now)
    db.add(file)
    return _add_version(db, file, upload)


def replace_file(db: Tx, principal: Principal, file_id: str, upload: Upload) -> FileView:
    file = own_file(db, principal, file_id)
    current = current_version(db, file)
    if (current.name, current.content_hash) == (upload.name, upload.content_hash):
        blobs.delete_blobs(db, [upload.blob_id])
        return _view(db, file)
    return _add_version(db, file, upload)


def _add_version(db: Tx, file: FileRow, upload: Upload) -> FileView:
    blobs.claim_blob(db, upload.blob_id)
    file.version += 1
    db.add(FileVersionRow(file_id=file.id, version=file.version, parser_revision=PARSER_REVISION, **vars(upload)))
    return _view(db, file)


def open_to_project(db: Tx, principal: Principal, file_id: str, project: str | None) -> FileView:
    file = own_file(db, principal, file_id)
    if project is not None:
        require_member(principal, project)
    file.project = project
    return _view(db, file)


def delete_file(db: Tx, principal: Principal, file_id: str) -> None:
    file = own_file(db, principal, file_id)
    blobs.delete_blobs(db, db.scalars(select(FileVersionRow.blob_id).where(FileVersionRow.file_id == file.id)).all())
    idempotency.forget_answers(db, None, [file.id])
    db.delete(file)


def get_file(db: Tx, principal: Principal, file_id: str) -> FileView:
    return _view(db, readable_file(db, principal, file_id))


def list_files(db: Tx, principal: Principal, paging: Paging) -> Page[FileView]:
    own = select(FileRow).where(FileRow.owner == principal.name)
    return page_by(db, own, FileRow.id, paging, lambda file: _view(db, file))


def file_content(db: Tx, principal: Principal, file_id: str) -> tuple[str, bytes]:
    version = current_version(db, readable_file(db, principal, file_id))
    return version.name, blobs.blob_content(db, version.blob_id)


def file_passages(
    db: Tx, principal: Principal, file_id: str, content_hash: str | None, paging: Paging
) -> Page[Passage]:
    file = readable_file(db, principal, file_id)
    version = current_version(db, file)
    if content_hash not in (None, version.content_hash):
        wanted = FileVersionRow.file_id == file.id, FileVersionRow.content_hash == content_hash
        if (earlier := db.scalars(select(FileVersionRow).where(*wanted)).first()) is None:
            raise NotFound("not_found", "No version of this file has that content_hash.")
        version = earlier
    start, end = paging.span(lambda: version.passages)
    passages = list(islice(blobs.passages_from(db, version.blob_id, start + 1), end - start))
    return paging.page(passages, start, more=end < version.passages)
