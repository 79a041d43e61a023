"""Uploads, and the record of workspace files."""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from stanchion.domain.passages import ReadingWarning
from stanchion.store.columns import Typed
from stanchion.store.tables.base import Row, part_of


class BlobRow(Row, kw_only=True):
    __tablename__ = "blobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    # Null once something refers to it.
    unclaimed_since: Mapped[datetime | None] = mapped_column(index=True)


class BlobPartRow(Row, kw_only=True):
    __tablename__ = "blob_parts"

    blob_id: Mapped[str] = mapped_column(part_of("blobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class PassagePageRow(Row, kw_only=True):
    __tablename__ = "passage_pages"

    blob_id: Mapped[str] = mapped_column(part_of("blobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    # [text, location] pairs.
    passages: Mapped[list[Any]]


class FileRow(Row, kw_only=True):
    __tablename__ = "files"

    id: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]
    project: Mapped[str | None] = mapped_column(default=None)
    created_at: Mapped[datetime]


class FileVersionRow(Row, kw_only=True):
    __tablename__ = "file_versions"

    file_id: Mapped[str] = mapped_column(part_of("files.id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    blob_id: Mapped[str]
    content_hash: Mapped[str]
    parser_revision: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    passages: Mapped[int]
    tokens: Mapped[int] = mapped_column(BigInteger)
    warnings: Mapped[list[ReadingWarning]] = mapped_column(Typed(list[ReadingWarning]))


class WorkspaceFileRow(Row, kw_only=True):
    """The last recorded save of a path. The content is on the workspace's volume."""

    __tablename__ = "workspace_files"

    scope_id: Mapped[str] = mapped_column(part_of("streams.id"), primary_key=True)
    workspace: Mapped[str] = mapped_column(primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    # Null once it has been removed.
    content_hash: Mapped[str | None]
    run_id: Mapped[str] = mapped_column(index=True)
