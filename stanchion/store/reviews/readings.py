"""What has been read of a file's version, and the steps of a reading in the background."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from sqlalchemy import delete, exists, select

from stanchion.crash_points import crash_point
from stanchion.domain import steps
from stanchion.domain.failure import Failure
from stanchion.domain.material import passage_tokens
from stanchion.domain.passages import PARSER_REVISION, Passage, Reading, ReadingWarning
from stanchion.domain.steps import ReadingRef
from stanchion.store.db.database import Database
from stanchion.store.db.ids import new_id
from stanchion.store.db.transaction import Tx
from stanchion.store.events import outbox
from stanchion.store.reviews import blobs
from stanchion.store.tables import FileRow, FileVersionRow, OutboxRow, ReadingRow, ScanRow


@dataclass(frozen=True)
class StoredPassages:
    blob_id: str
    passages: int
    tokens: int
    warnings: list[ReadingWarning]


@dataclass(frozen=True)
class Unread:
    name: str
    content: bytes
    scans: int
    scans_done: int


async def store(database: Database, content: bytes, reading: Reading) -> StoredPassages:
    """Write a blob, which stays invisible until a file or a reading claims it."""
    blob_id = new_id("blob")
    index = await asyncio.to_thread(blobs.index_writes, blob_id, reading.passages)
    for write in chain(blobs.blob_writes(blob_id, content, reading.passages), index):
        await database.write(write)
    crash_point("after_blob")
    tokens = await asyncio.to_thread(lambda: sum(map(passage_tokens, reading.passages)))
    return StoredPassages(blob_id, len(reading.passages), tokens, reading.warnings)


def newest(db: Tx, version: FileVersionRow) -> ReadingRow:
    return db.get_one(ReadingRow, (version.file_id, version.version, version.parser_revision))


def reference(reading: ReadingRow) -> ReadingRef:
    return ReadingRef(reading.file_id, reading.version, reading.parser_revision)


def passages_of(db: Tx, reading: ReadingRow, first: int = 1) -> Iterator[Passage]:
    return blobs.passages_from(db, reading.blob_id, first) if reading.blob_id else iter(())


def add(db: Tx, version: FileVersionRow, stored: StoredPassages | None, scans: int = 0) -> None:
    """Without passages, it is read in the background."""
    version.parser_revision = PARSER_REVISION
    reading = ReadingRow(file_id=version.file_id, version=version.version, parser_revision=PARSER_REVISION, scans=scans)
    db.add(reading)
    if stored:
        _take_passages(db, reading, stored)
    else:
        _start_workflow(db, reading)


def is_any_outdated(db: Tx, file_ids: Collection[str]) -> bool:
    present = select(FileVersionRow).join(FileRow).where(FileVersionRow.version == FileRow.version)
    outdated = present.where(FileRow.id.in_(list(file_ids)), FileVersionRow.parser_revision != PARSER_REVISION)
    return bool(file_ids and db.scalar(select(outdated.exists())))


def renew(db: Tx, versions: Sequence[FileVersionRow]) -> None:
    """Read anew what an earlier parser read."""
    for version in sorted(versions, key=lambda version: version.file_id):
        if version.parser_revision != PARSER_REVISION and _lock_file(db, version.file_id):
            db.refresh(version)
            if version.parser_revision != PARSER_REVISION:
                add(db, version, None)


def _lock_file(db: Tx, file_id: str) -> bool:
    return db.scalar(select(FileRow.id).filter_by(id=file_id).with_for_update()) is not None


def _start_workflow(db: Tx, reading: ReadingRow) -> None:
    reading.workflow_id = new_id("reading")
    outbox.start_workflow(db, steps.FILE_READING, reading.workflow_id, reference(reading), "read a file")


def _take_passages(db: Tx, reading: ReadingRow, stored: StoredPassages) -> None:
    blobs.claim_blob(db, stored.blob_id)
    reading.status, reading.blob_id = "ready", stored.blob_id
    reading.passages, reading.tokens, reading.warnings = stored.passages, stored.tokens, stored.warnings


def _under_way(db: Tx, wanted: ReadingRef) -> ReadingRow | None:
    return db.scalars(select(ReadingRow).filter_by(**asdict(wanted), status="reading")).first()


def _locked(db: Tx, wanted: ReadingRef) -> ReadingRow | None:
    return _under_way(db, wanted) if _lock_file(db, wanted.file_id) else None


def unread(db: Tx, wanted: ReadingRef) -> Unread | None:
    """None once the reading has ended, or its file has been deleted."""
    if (reading := _under_way(db, wanted)) is None:
        return None
    version = db.get_one(FileVersionRow, (wanted.file_id, wanted.version))
    return Unread(version.name, blobs.blob_content(db, version.blob_id), reading.scans, reading.scans_done)


def recognised_scans(db: Tx, wanted: ReadingRef) -> list[dict[str, Any]]:
    return list(db.scalars(select(ScanRow.content).filter_by(**asdict(wanted)).order_by(ScanRow.position)))


def expect_scans(db: Tx, wanted: ReadingRef, scans: int) -> None:
    if reading := _locked(db, wanted):
        reading.scans = scans


def save_scan_if_next(db: Tx, wanted: ReadingRef, position: int, content: dict[str, Any]) -> bool:
    """Return False if the reading has ended, or another worker is ahead."""
    reading = _locked(db, wanted)
    if reading is None or reading.scans_done != position:
        return False
    db.add(ScanRow(**asdict(wanted), position=position, content=content))
    reading.scans_done += 1
    return True


def end(db: Tx, wanted: ReadingRef, outcome: StoredPassages | Failure) -> None:
    if (reading := _locked(db, wanted)) is None:
        if isinstance(outcome, StoredPassages):
            blobs.discard_if_unclaimed(db, outcome.blob_id)
        return
    if isinstance(outcome, Failure):
        reading.status, reading.error = "failed", outcome
    else:
        _take_passages(db, reading, outcome)
    reading.workflow_id = None
    db.execute(delete(ScanRow).filter_by(**asdict(wanted)))


def started_workflows(db: Tx, after: str, limit: int) -> list[str]:
    """Of a reading whose start is still in the outbox, "not found" would only mean "not yet"."""
    undelivered = exists().where(OutboxRow.workflow_id == ReadingRow.workflow_id)
    under_way = select(ReadingRow.workflow_id).where(ReadingRow.workflow_id > after, ~undelivered)
    return list(filter(None, db.scalars(under_way.order_by(ReadingRow.workflow_id).limit(limit))))


def restart(db: Tx, lost_workflow_id: str) -> None:
    lost = select(ReadingRow).filter_by(workflow_id=lost_workflow_id).with_for_update()
    if reading := db.scalars(lost).first():
        _start_workflow(db, reading)
