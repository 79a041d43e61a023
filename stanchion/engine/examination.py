"""The job before the gate: which rules apply to a call, and where its values were seen. It holds no lock."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from stanchion.domain.approvals import applying
from stanchion.domain.declarations import ToolDeclaration
from stanchion.domain.evidence import (
    APPROVER,
    CREDIT_NOTES,
    FILES,
    Sighting,
    fields_of,
    file_labels,
    keys_of,
    number_paths,
    unsourced,
)
from stanchion.domain.matching import Value
from stanchion.domain.passages import Passage
from stanchion.domain.value_index import ValueIndex
from stanchion.engine.work import Examine, Examined
from stanchion.review import sightings
from stanchion.review.credits import CREDIT_MARK, with_credits_marked
from stanchion.review.sightings import Sought
from stanchion.store.actions import approvals, origins
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import blobs, sources
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import RoleRow, RunRow

# A larger file's index would not stay in memory.
_MOST_INDEXED_PASSAGES = 50_000
# So many passages say what kind of file it is.
_OPENING = 200


def examine(db: Tx, job: Examine) -> Examined:
    tool, role = job.tool, db.get_one(RoleRow, job.role_id)
    run, earlier = db.get_one(RunRow, role.run_id), approvals.versions_of(db, job.operation_id)
    rules = applying(tool.rules, job.arguments, earlier[-1].rules if earlier else []) or job.at_least
    edits = {name: each.edit for each in earlier if each.edit for name in each.edit.arguments}
    material = sources.labelled(db, run, role)
    named = {path: material.get(label) for path, label in file_labels(job.arguments, tool.file_parameters).items()}
    evidence = [_as_argument(db, path, source) for path, source in named.items() if source]
    sought: list[Sought] = []
    for name, value in job.arguments.items():
        if name in edits and edits[name].arguments[name] == value:
            evidence.append(Sighting(argument=name, origin=APPROVER, location=edits[name].signature.by))
        elif name not in tool.file_parameters and (rules or name in tool.sourced):
            sought += _values_of(tool, name, value, None if name in edits else tool.sourced.get(name))
    # The files that the call names come first, since others may hold the same figure by chance.
    in_order = sorted(material.values(), key=lambda source: source not in named.values())
    found = _search(db, run, role, in_order, sought)
    if missing := [(each.path, each.origins, each.miss) for each in sought if each.origins and each not in found]:
        return Examined(refusal=unsourced(missing))
    evidence += [found.get(each) or Sighting(argument=each.path) for each in sought]
    cited = {each.file_id for each in evidence}
    files = {source.file.file_id: source.file.version for source in in_order if source.file.file_id in cited}
    return Examined(rules, evidence, files)


def _as_argument(db: Tx, path: str, source: Material) -> Sighting:
    """Its amount may come from a tool or from another file, and nothing else would then say what it is."""
    is_credit = any(each.mark == CREDIT_MARK for each in with_credits_marked(islice(source.passages(db), _OPENING)))
    location = "which holds a credit note" if is_credit else None
    return Sighting(argument=path, origin=FILES, location=location, **_identity(source))


def _identity(source: Material) -> dict[str, Any]:
    file, revision = source.file, source.reading.parser_revision
    return {
        "file_id": file.file_id,
        "file_name": file.name,
        "content_hash": file.content_hash,
        "parser_revision": revision,
    }


def _values_of(tool: ToolDeclaration, name: str, value: Any, sourced: list[str] | None) -> Iterator[Sought]:
    numbers = set(number_paths(tool.arguments_schema, [tool.parameters], {name: value}))
    for path, field in fields_of(value, name):
        yield Sought(path, Value(field, may_be_number=path in numbers), sourced)
    if sourced:
        # In {account: amount} the key decides where the money goes.
        for key in sorted(set(keys_of(value)) - set(keys_of(tool.parameters))):
            yield Sought(f"{name}.{key}", Value(key), sourced, is_key=True)


def _search(
    db: Tx, run: RunRow, role: RoleRow, material: list[Material], sought: list[Sought]
) -> Mapping[Sought, Sighting]:
    found: dict[Sought, Sighting] = {}

    def left() -> list[Sought]:
        return [each for each in sought if each not in found]

    for source in material:
        if role.item_index is None or source.reading.passages > _MOST_INDEXED_PASSAGES:
            found.update(sightings.in_passages(left(), with_credits_marked(source.passages(db)), **_identity(source)))
            continue
        # Each visit of a `for_each` would read the file anew.
        for each in (each for each in left() if each.takes(FILES, CREDIT_NOTES)):
            found.update(
                sightings.in_passages([each], _index_of(db, source).candidates(each.value), **_identity(source))
            )
    if left():
        given = origins.of(db, run)
        found.update((each, seen) for each in left() if (seen := given.in_results(db, role, each)))
        found.update(given.in_words(db, run, left()) if left() else ())
    return found


def _index_of(db: Tx, source: Material) -> ValueIndex[Passage]:
    if (blob_id := source.reading.blob_id) is None:
        return ValueIndex()
    if (index := blobs.values.get(blob_id)) is None:
        index = ValueIndex[Passage]()
        for passage in with_credits_marked(source.passages(db)):
            index.add(passage, [passage.text])
        blobs.values.put(blob_id, index)
    return index
