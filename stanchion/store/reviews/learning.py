"""The versions that a checklist has learnt. One serves only those who can read every file that taught it."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, select

from stanchion.domain.access import Basis, Principal, joined
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import checklists, files, sources
from stanchion.store.tables import CardRow, FileRow, LearntRow, RunRow


def version_with(db: Tx, checklist_id: str, digest: str) -> int | None:
    return db.scalar(select(LearntRow.version).filter_by(checklist_id=checklist_id, digest=digest))


def save(db: Tx, checklist_id: str, key: str, digest: str, basis: Basis, content: dict[str, Any]) -> int | None:
    """None if the checklist was deleted meanwhile. It raises `NotFound` if one of the files was."""
    files.hold_all(db, basis)
    if (checklist := checklists.lock(db, checklist_id)) is None:
        return None
    if version := version_with(db, checklist_id, digest):
        return version
    checklist.last_version += 1
    fields: dict[str, Any] = {"key": key, "digest": digest, "basis": basis, "content": content, "created_at": db.now}
    db.add(LearntRow(checklist_id=checklist_id, version=checklist.last_version, **fields))
    return checklist.last_version


def content_of(db: Tx, checklist_id: str, version: int) -> dict[str, Any] | None:
    return db.scalar(select(LearntRow.content).filter_by(checklist_id=checklist_id, version=version))


def still_serve(db: Tx, principal: Principal, checklist_id: str | None, versions: Mapping[str, int]) -> bool:
    if not versions:
        return True
    wanted = LearntRow.checklist_id == checklist_id, LearntRow.version.in_(versions.values())
    bases = db.scalars(select(LearntRow.basis).where(*wanted)).all()
    basis = joined(*bases)
    found = db.scalars(select(FileRow).where(FileRow.id.in_(basis)))
    readable = sum(files.may_read(principal, file, basis[file.id]) for file in found)
    return (len(bases), readable) == (len(versions), len(basis))


def prune(db: Tx, checklist_id: str) -> None:
    """Delete the versions that no grid records, but for the newest of each question that the checklist still has."""
    if (checklist := checklists.lock(db, checklist_id)) is None:
        return
    tasks = select(CardRow.task).join(RunRow, RunRow.id == CardRow.run_id).where(RunRow.is_grid)
    kept = set[int]()
    for task in db.scalars(tasks.where(sources.mentions(CardRow.task, checklist_id))):
        kept.update(((task.grid and task.grid.learnt) or {}).values())
    versions = select(LearntRow.key, LearntRow.version).filter_by(checklist_id=checklist_id).order_by(LearntRow.version)
    newest = dict(db.execute(versions).all())
    kept.update(newest[each.key] for each in checklist.questions if each.key in newest)
    db.execute(delete(LearntRow).filter_by(checklist_id=checklist_id).where(LearntRow.version.not_in(kept)))


def forget_what_rests_on(db: Tx, file_id: str) -> None:
    db.flush()  # Deleting the file's row waits for whoever is saving a version that rests on it.
    db.execute(delete(LearntRow).where(sources.rests_on(LearntRow.basis, file_id)))
