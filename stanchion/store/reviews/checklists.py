"""Checklists and their examples. A reader is given only the examples whose files they can read."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select

from stanchion.domain.access import Principal
from stanchion.domain.checklists import ChecklistEdit, check_questions
from stanchion.domain.errors import Conflict, Forbidden, NotFound
from stanchion.domain.text import shorten
from stanchion.domain.views import ChecklistView, ExampleView, LearntView, Page
from stanchion.store.db.ids import new_id
from stanchion.store.db.pages import Paging, page_by, page_by_count
from stanchion.store.db.transaction import Tx
from stanchion.store.people import access
from stanchion.store.reviews import files, sources
from stanchion.store.tables import ChecklistRow, ExampleRow, FileRow, FileVersionRow, LearntRow


def _usable_by(principal: Principal) -> ColumnElement[bool]:
    return (ChecklistRow.owner == principal.name) | ChecklistRow.project.in_(principal.projects)


def find(db: Tx, principal: Principal, name: str) -> ChecklistRow:
    """Their own of that name, or else the oldest in their projects."""
    named = select(ChecklistRow).filter_by(name=name).where(_usable_by(principal))
    if found := db.scalars(named.order_by(ChecklistRow.owner != principal.name, ChecklistRow.id)).first():
        return found
    raise NotFound("not_found", f"There is no checklist {shorten(name, 60)} that you can use. Save it first.")


def is_usable(db: Tx, principal: Principal, checklist_id: str | None) -> bool:
    return db.scalar(select(ChecklistRow.id).filter_by(id=checklist_id).where(_usable_by(principal))) is not None


def lock(db: Tx, checklist_id: str) -> ChecklistRow | None:
    return db.get(ChecklistRow, checklist_id, with_for_update=True, populate_existing=True)


def _view(db: Tx, principal: Principal, checklist: ChecklistRow) -> ChecklistView:
    can_read = sources.readable_by(db, principal)
    versions = db.scalars(select(LearntRow).filter_by(checklist_id=checklist.id).order_by(LearntRow.version))
    examples = select(func.count()).select_from(_readable_examples(principal, checklist.id).subquery())
    return ChecklistView(
        **{name: getattr(checklist, name) for name in ("name", "owner", "project", "questions")},
        examples=db.scalar(examples) or 0,
        learnt=[
            LearntView(version=each.version, key=each.key, examples=len(each.basis), created_at=each.created_at)
            for each in versions
            if can_read(each.basis)
        ],
    )


def put_checklist(db: Tx, principal: Principal, name: str, edit: ChecklistEdit) -> ChecklistView:
    check_questions(edit.questions)
    if edit.project is not None:
        access.require_member(principal, edit.project)
        others = select(ChecklistRow.owner).filter_by(name=name, project=edit.project)
        if owner := db.scalar(others.where(ChecklistRow.owner != principal.name)):
            message = f"{edit.project} has a checklist {name}, which only {owner} can change. Use another name."
            raise Conflict("already_exists", message)
    own = {"name": name, "owner": principal.name}
    db.insert_if_absent(ChecklistRow, id=new_id("list"), questions=edit.questions, last_version=0, **own)
    checklist = db.scalars(select(ChecklistRow).filter_by(**own).with_for_update()).one()
    checklist.questions, checklist.project = edit.questions, edit.project
    return _view(db, principal, checklist)


def get_checklist(db: Tx, principal: Principal, name: str) -> ChecklistView:
    return _view(db, principal, find(db, principal, name))


def list_checklists(db: Tx, principal: Principal, paging: Paging) -> Page[ChecklistView]:
    usable = select(ChecklistRow).where(_usable_by(principal))
    return page_by(db, usable, ChecklistRow.id, paging, lambda each: _view(db, principal, each))


def delete_checklist(db: Tx, principal: Principal, name: str) -> None:
    if (checklist := find(db, principal, name)).owner != principal.name:
        raise Forbidden("forbidden", f"Only {checklist.owner}, who saved this checklist, can delete it.")
    db.delete(checklist)


def _readable_examples(principal: Principal, checklist_id: str | None) -> Select[Any]:
    examples = select(ExampleRow).filter_by(checklist_id=checklist_id).join(FileRow, FileRow.id == ExampleRow.file_id)
    return examples.where(files.readable_where(principal, ExampleRow.version))


def examples_of(db: Tx, principal: Principal, checklist_id: str | None) -> Sequence[ExampleRow]:
    """There are none once the checklist is gone, or closed to them."""
    if not is_usable(db, principal, checklist_id):
        return []
    of_example = (FileVersionRow.file_id == ExampleRow.file_id) & (FileVersionRow.version == ExampleRow.version)
    examples = _readable_examples(principal, checklist_id).join(FileVersionRow, of_example)
    found = db.execute(examples.add_columns(FileVersionRow.content_hash).order_by(ExampleRow.file_id, ExampleRow.key))
    by_content = [(example, (content, example.key)) for example, content in found]
    # A document may be uploaded again, and a correction on one copy must overrule the example on another.
    latest = {place: each.ruling for each, place in sorted(by_content, key=lambda pair: pair[0].cell.ruled_at)}
    return [each for each, place in by_content if each.ruling == latest[place]]


def list_examples(db: Tx, principal: Principal, name: str, paging: Paging) -> Page[ExampleView]:
    def view(row: ExampleRow) -> ExampleView:
        return ExampleView(file_id=row.file_id, key=row.key, by=row.cell.confirmed_by, **row.ruling.model_dump())

    examples = _readable_examples(principal, find(db, principal, name).id)
    return page_by_count(db, examples, [ExampleRow.file_id, ExampleRow.key], paging, view)


def save_examples(db: Tx, checklist_id: str, examples: Sequence[ExampleRow]) -> None:
    """Each takes the place of an earlier one for its file and question."""
    files.hold_all(db, {each.file_id for each in examples})
    if lock(db, checklist_id):
        for example in {(each.file_id, each.key): each for each in examples}.values():
            db.merge(example)


def add_examples(
    db: Tx, principal: Principal, name: str, checklist_id: str, examples: Sequence[ExampleRow]
) -> ChecklistView:
    save_examples(db, checklist_id, examples)
    return get_checklist(db, principal, name)
