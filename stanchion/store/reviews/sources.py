"""The numbered sources of a conversation, and what a run has been given of them."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Executable, Text, bindparam, cast, func, select
from sqlalchemy.orm import InstrumentedAttribute, object_session

from stanchion.domain.access import Basis, Principal, joined
from stanchion.domain.cards import Source
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.errors import Conflict
from stanchion.domain.evidence import file_labels
from stanchion.domain.material import Label
from stanchion.domain.passages import Passage
from stanchion.domain.steps import ReadingRef
from stanchion.domain.text import shorten
from stanchion.review.checkpoints import Resolve
from stanchion.review.coverage import labels_shown, was_given, with_labels
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import files, readings
from stanchion.store.tables import FileRow, FileVersionRow, ForkRow, ReadingRow, RoleRow, RunRow, SourceRow

_NOT_GIVEN = "you were not given that passage. Cite a label that you have seen, such as s1.4."
_OF_CONVERSATION = SourceRow.conversation_id == bindparam("conversation")
_PRESENT_NAMES = (
    select(SourceRow.number, SourceRow.file_id, FileVersionRow.name, FileVersionRow.content_hash)
    .join(FileRow, FileRow.id == SourceRow.file_id)
    .join(FileVersionRow, (FileVersionRow.file_id == FileRow.id) & (FileVersionRow.version == FileRow.version))
    .where(_OF_CONVERSATION)
)
_READINGS = (
    select(SourceRow.number, FileRow, FileVersionRow, ReadingRow)
    .join(FileRow, FileRow.id == SourceRow.file_id)
    .join(FileVersionRow, (FileVersionRow.file_id == SourceRow.file_id) & (FileVersionRow.version == SourceRow.version))
    .join(ReadingRow, (ReadingRow.file_id == SourceRow.file_id) & (ReadingRow.version == SourceRow.version))
    .where(_OF_CONVERSATION, ReadingRow.parser_revision == SourceRow.parser_revision)
    .order_by(SourceRow.number)
)
_NUMBERED_READINGS = _READINGS.where(SourceRow.number.in_(bindparam("numbers")))


@dataclass(frozen=True)
class Material:
    """A source, with its file and the reading that its labels count in."""

    number: int
    file: FileVersionRow
    reading: ReadingRow

    @property
    def label(self) -> str:
        return f"s{self.number}"

    def passages(self, db: Tx, first: int = 1) -> Iterator[Passage]:
        return readings.passages_of(db, self.reading, first)

    def source(self, passage: Passage) -> Source:
        return Source(
            label=str(Label(self.number, passage.index)),
            file_id=self.file.file_id,
            file_name=self.file.name,
            content_hash=self.file.content_hash,
            parser_revision=self.reading.parser_revision,
            passage=passage.index,
            location=passage.location,
            clause=passage.clause,
            mark=passage.mark,
            page=passage.page,
            ocr=passage.ocr,
            quote=passage.text,
        )

    def quoted(self, passage: Passage, words: str) -> Source:
        return self.source(passage).model_copy(update={"quote": words})

    @property
    def extent(self) -> str:
        """What a model is told of how much there is to read."""
        unread = {"reading": "still being read", "failed": "could not be read"}
        return unread.get(self.reading.status, f"{self.reading.passages} passages")


def _sources(db: Tx, conversation_id: str) -> Sequence[SourceRow]:
    return db.scalars(select(SourceRow).filter_by(conversation_id=conversation_id).order_by(SourceRow.number)).all()


def attach(db: Tx, conversation_id: str, versions: Sequence[FileVersionRow]) -> list[int]:
    if not versions:
        return []
    numbers = {
        (each.file_id, each.version, each.parser_revision): each.number for each in _sources(db, conversation_id)
    }
    attached = []
    for version in versions:
        key = version.file_id, version.version, version.parser_revision
        if key not in numbers:
            numbers[key] = len(numbers) + 1
            reading = asdict(ReadingRef(*key))
            db.add(SourceRow(conversation_id=conversation_id, number=numbers[key], **reading))
        attached.append(numbers[key])
    return attached


def replacements(db: Tx, conversation_id: str) -> dict[str, str]:
    """For each file that a later one of the same name has replaced in this conversation, that one's id.

    Files that were attached together stand together, and equal content replaces nothing.
    """
    rows = db.execute(_PRESENT_NAMES, {"conversation": conversation_id}).all()
    if len({row.name for row in rows}) == len({(row.name, row.content_hash) for row in rows}):
        return {}
    numbered = {row.number: row for row in rows}
    # By name, then by hash, the ids of the files that stand. Files come only with a task, so tasks give their order.
    standing: dict[str, dict[str, str]] = {}
    tasks = select(RunRow.sources).filter_by(scope_id=conversation_id, kind="task").order_by(RunRow.number)
    carried = db.scalar(select(ForkRow.attachments).filter_by(conversation_id=conversation_id)) or []
    for numbers in [*carried, *db.scalars(tasks)]:
        attached: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for row in (numbered[number] for number in numbers if number in numbered):
            attached[row.name][row.content_hash] = row.file_id
        standing |= {name: new for name, new in attached.items() if new.keys() - standing.get(name, {})}
    return {
        row.file_id: max(standing[row.name].values())
        for row in rows
        if row.name in standing and row.content_hash not in standing[row.name]
    }


def outdated_numbers(db: Tx, conversation_id: str, present: Sequence[FileVersionRow]) -> list[int]:
    versions = {(each.file_id, each.version) for each in present}
    return [each.number for each in _sources(db, conversation_id) if (each.file_id, each.version) not in versions]


def conversation_files(db: Tx, conversation_id: str, principal: Principal) -> list[FileVersionRow]:
    """The present version of each file that was ever attached, can still be read, and has not been replaced."""
    attached = dict.fromkeys(source.file_id for source in _sources(db, conversation_id))
    replaced = replacements(db, conversation_id) if len(attached) > 1 else {}
    found = filter(None, (db.get(FileRow, file_id) for file_id in attached if file_id not in replaced))
    return [files.current_version(db, file) for file in found if files.may_read(principal, file)]


def readable_by(db: Tx, principal: Principal) -> Callable[[Basis], bool]:
    """A test of whether they can read all of a basis. It looks each file up once."""
    file_of = cache(lambda file_id: db.get(FileRow, file_id))
    return lambda basis: all(
        (file := file_of(file_id)) and files.may_read(principal, file, version) for file_id, version in basis.items()
    )


def rests_on(basis: InstrumentedAttribute[Any], file_id: str | None = None) -> ColumnElement[bool]:
    """With no file, on any."""
    return mentions(basis, file_id) if file_id else cast(basis, Text) != "{}"


def mentions(column: InstrumentedAttribute[Any], record_id: str) -> ColumnElement[bool]:
    """Whether the id stands anywhere in a JSON column."""
    return cast(column, Text).contains(f'"{record_id}"', autoescape=True)


def readings_of(db: Tx, run: RunRow) -> list[tuple[FileRow, Material]]:
    """Also those of files that have been replaced or closed since."""
    return _readings(db, _NUMBERED_READINGS, conversation=run.scope_id, numbers=run.sources) if run.sources else []


def readings_where(db: Tx, conversation_id: str, wanted: ColumnElement[bool]) -> list[tuple[FileRow, Material]]:
    return _readings(db, _READINGS.where(wanted), conversation=conversation_id)


def left_to_read(db: Tx, conversation_id: str, wanted: ColumnElement[bool]) -> tuple[int, int]:
    """How many of these sources are still being read, and their scanned pages to go."""
    unread = _READINGS.where(wanted, ReadingRow.status == "reading").order_by(None)
    counts = unread.with_only_columns(func.count(SourceRow.number), func.sum(ReadingRow.scans - ReadingRow.scans_done))
    count, pages = db.execute(counts, {"conversation": conversation_id}).one()
    return count, pages or 0


def _readings(db: Tx, query: Executable, **values: Any) -> list[tuple[FileRow, Material]]:
    rows = db.execute(query, values)
    return [(file, Material(number, version, reading)) for number, file, version, reading in rows]


def material_of(db: Tx, run: RunRow, replaced: Container[str] | None = None) -> dict[int, Material]:
    """The sources whose files can be read, and have not been replaced."""
    if replaced is None:
        replaced = replacements(db, run.scope_id) if run.sources else {}
    return {
        source.number: source
        for file, source in readings_of(db, run)
        if file.version == source.file.version and file.id not in replaced and files.may_read(run.principal, file)
    }


def numbers_of(run: RunRow, role: RoleRow) -> list[int]:
    return run.sources if role.sources is None else role.sources


def labelled(db: Tx, run: RunRow, role: RoleRow) -> dict[str, Material]:
    """The role's share of the material, by labels such as s1."""
    own = numbers_of(run, role)
    return {each.label: each for each in material_of(db, run).values() if each.number in own}


def label_fault(material: Mapping[str, Material], tool: ToolDeclaration, arguments: Mapping[str, Any]) -> str | None:
    for path, label in file_labels(arguments, tool.file_parameters).items():
        if label not in material:
            known = ", ".join(f"{each} ({source.file.name})" for each, source in material.items())
            advice = f"Give one of these labels: {shorten(known, 2000)}" if known else "It has no files"
            return f"{path}: {shorten(label, 60)!r} is no file of this run. {advice}."
    return None


def still_stand(db: Tx, run: RunRow, versions: Mapping[str, int]) -> bool:
    """Whether none of these files was replaced or deleted. The shared lock holds a change off until the commit."""
    if not versions:
        return True
    found = {file.id: file.version for file in files.hold(db, versions).values()}
    return found == versions and replacements(db, run.scope_id).keys().isdisjoint(versions)


def hold(db: Tx, principal: Principal, basis: Basis) -> set[str]:
    """For a basis that a run is about to inherit. Return its files that have been deleted or closed meanwhile."""
    found = files.hold(db, basis)
    return {key for key, at in basis.items() if key not in found or not files.may_read(principal, found[key], at)}


def hold_readable(db: Tx, run: RunRow) -> None:
    """For a run that begins with copied text."""
    if hold(db, run.principal, run.basis):
        raise Conflict("hidden", "A file that the run rests on has just been deleted or closed. Choose another run.")


def note_given(run: RunRow, shown: str) -> None:
    run.given = with_labels(run.given, labels_shown(shown))


def add_to_basis(run: RunRow, file_ids: Iterable[str]) -> None:
    """Files among the run's sources, in the versions that it has of them."""
    wanted = SourceRow.number.in_(run.sources), SourceRow.file_id.in_(list(file_ids))
    db = object_session(run)
    assert db is not None
    attached = db.scalars(select(SourceRow).filter_by(conversation_id=run.scope_id).where(*wanted))
    inherit_basis(run, *({source.file_id: source.version} for source in attached))


def inherit_basis(run: RunRow, *bases: Basis) -> None:
    run.basis = joined(run.basis, *bases)


def cite_passage(db: Tx, run: RunRow, material: dict[int, Material], text: str) -> Source | str:
    """The whole passage, or why it cannot be cited."""
    label = Label.parse(text)
    if label is None or not was_given(run.given, label):
        return _NOT_GIVEN
    return _whole_passage(db, material, label)


def answer_resolver(db: Tx, run: RunRow) -> Resolve:
    """Unlike a finding, an answer may cite a file that has been replaced, and what an earlier answer cited."""
    behind = readings_where(db, run.scope_id, SourceRow.file_id.in_(list(run.basis)))
    material = {each.number: each for file, each in behind if each.file.version >= run.basis[file.id]}

    @cache
    def cited_earlier() -> set[str]:
        earlier = select(RunRow.citations).filter_by(scope_id=run.scope_id).where(RunRow.number < run.number)
        cited = db.scalars(earlier) if run.kind == "foreground" else ()
        return {each.label for citations in cited for each in citations if each.given and each.file_id}

    def resolve(text: str) -> Source | str:
        label = Label.parse(text)
        if label is None or not (was_given(run.given, label) or str(label) in cited_earlier()):
            return _NOT_GIVEN
        return _whole_passage(db, material, label)

    return resolve


def _whole_passage(db: Tx, material: dict[int, Material], label: Label) -> Source | str:
    if label.source not in material:
        return f"the file of {label} was replaced or removed after you read it. Leave this finding out."
    passage = next(material[label.source].passages(db, label.passage), None)
    if passage is None:
        return f"{label} is past the end of its file."
    return material[label.source].source(passage)
