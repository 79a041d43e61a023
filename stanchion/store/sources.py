"""The numbered sources of a conversation, and what a run has been given of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import select

from stanchion.domain.access import Principal
from stanchion.domain.cards import Source
from stanchion.domain.coverage import labels_shown, was_given, with_labels
from stanchion.domain.material import Label
from stanchion.domain.passages import Passage
from stanchion.store import blobs, files
from stanchion.store.tables import FileRow, FileVersionRow, RunRow, SourceRow
from stanchion.store.transaction import Tx


@dataclass(frozen=True)
class Material:
    """A source whose file can be read, and has not been replaced."""

    number: int
    file: FileVersionRow

    def passages(self, db: Tx, first: int = 1) -> Iterator[Passage]:
        return blobs.passages_from(db, self.file.blob_id, first)


def _sources(db: Tx, conversation_id: str) -> Sequence[SourceRow]:
    return db.scalars(select(SourceRow).filter_by(conversation_id=conversation_id).order_by(SourceRow.number)).all()


def attach(db: Tx, conversation_id: str, versions: Sequence[FileVersionRow]) -> list[int]:
    if not versions:
        return []
    numbers = {(source.file_id, source.version): source.number for source in _sources(db, conversation_id)}
    attached = []
    for version in versions:
        key = version.file_id, version.version
        if key not in numbers:
            numbers[key] = len(numbers) + 1
            db.add(SourceRow(conversation_id=conversation_id, number=numbers[key], file_id=key[0], version=key[1]))
        attached.append(numbers[key])
    return attached


def conversation_files(db: Tx, conversation_id: str, principal: Principal) -> list[FileVersionRow]:
    """The present version of each file that was ever attached and can still be read."""
    attached = dict.fromkeys(source.file_id for source in _sources(db, conversation_id))
    found = filter(None, (db.get(FileRow, file_id) for file_id in attached))
    return [files.current_version(db, file) for file in found if files.may_read(principal, file)]


def unreadable_files(db: Tx, principal: Principal, file_ids: Iterable[str]) -> set[str]:
    wanted = set(file_ids)
    found = db.scalars(select(FileRow).where(FileRow.id.in_(wanted))) if wanted else ()
    return wanted - {file.id for file in found if files.may_read(principal, file)}


def material_of(db: Tx, run: RunRow) -> dict[int, Material]:
    if not run.sources:
        return {}
    rows = db.execute(
        select(SourceRow.number, FileRow, FileVersionRow)
        .join(FileRow, (FileRow.id == SourceRow.file_id) & (FileRow.version == SourceRow.version))
        .join(FileVersionRow, (FileVersionRow.file_id == FileRow.id) & (FileVersionRow.version == FileRow.version))
        .where(SourceRow.conversation_id == run.scope_id, SourceRow.number.in_(run.sources))
        .order_by(SourceRow.number)
    )
    return {number: Material(number, version) for number, file, version in rows if files.may_read(run.principal, file)}


def note_given(run: RunRow, shown: str) -> None:
    run.given = with_labels(run.given, labels_shown(shown))


def add_to_basis(run: RunRow, file_ids: Iterable[str]) -> None:
    run.basis = sorted({*run.basis, *file_ids})


def cite_passage(db: Tx, run: RunRow, material: dict[int, Material], text: str) -> Source | str:
    """The whole passage, or why it cannot be cited."""
    label = Label.parse(text)
    if label is None or not was_given(run.given, label):
        return "you were not given that passage. Cite a label that you have seen, such as s1.4."
    if label.source not in material:
        return f"the file of {label} was replaced or removed after you read it. Leave this finding out."
    file = material[label.source].file
    passage = next(material[label.source].passages(db, label.passage), None)
    if passage is None:
        return f"{label} is past the end of its file."
    return Source(
        label=str(label),
        file_id=file.file_id,
        file_name=file.name,
        content_hash=file.content_hash,
        parser_revision=file.parser_revision,
        passage=passage.index,
        location=passage.location,
        quote=passage.text,
    )
