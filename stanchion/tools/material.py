"""Searching and paging through a run's material and its long results."""

from collections.abc import Sequence
from itertools import islice

from stanchion.domain import prompts
from stanchion.domain.failure import Failure
from stanchion.domain.material import Label, show_passages, take_passages
from stanchion.domain.passages import Passage
from stanchion.domain.schemas import as_text
from stanchion.domain.text import clip_to_tokens, shorten
from stanchion.engine.work import RunTool
from stanchion.review.reviewer import OFFLINE_MODEL
from stanchion.review.versions import newest_first
from stanchion.store.db.transaction import Tx
from stanchion.store.execution import contexts
from stanchion.store.reviews import search, sources
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import RoleRow, RunRow

_MATCHES = 8
# Versions are told by comparing every pair, so among more files only those that match are compared.
_FEW_FILES = 20
_USUAL_COUNT, _MOST_COUNT = 20, 200
# Kept free in a result for file names and the note on how to read on.
_FRAME_TOKENS = 100


def search_material(db: Tx, call: RunTool) -> str | Failure:
    query = call.arguments["query"]
    if label := Label.parse(query):
        return _read(db, call, label, 1)
    material = list(_material(db, call).values())
    # The offline reader cannot judge a passage, so it is given the answers that a review would give.
    is_offline = db.get_one(RoleRow, call.role_id).model == OFFLINE_MODEL
    find = search.find_answers if is_offline else search.find_passages
    # Twice as many, since earlier versions may take half of the places.
    ranked = find(db, material, query, 2 * _MATCHES)
    matches = ranked[:_MATCHES]
    matched = {source.number for source, _ in matches}
    later = search.later_versions(
        db, [each for each in material if len(material) <= _FEW_FILES or each.number in matched]
    )
    if not matched.isdisjoint(later):
        found = find(db, [each for each in material if each.number not in later], query, _MATCHES)
        former = [match for match in ranked if match[0].number in later][: 1 if is_offline else _MATCHES]
        matches = newest_first(found, former, lambda match: match[1].text)[:_MATCHES]
    matches = matches[: len(_fitting([passage for _, passage in matches], call))]
    shown = [show_passages(source.number, source.file.name, [passage]) for source, passage in matches]
    earlier = sorted(later.keys() & {source.number for source, _ in matches})
    dated = [f"(s{number} is an earlier version of s{later[number]}.)" for number in earlier]
    unread = [f"(Not searched: s{each.number}, {each.extent}.)" for each in material if each.reading.status != "ready"]
    return "\n".join([*(shown or ["No passage matches. Try other words, or read_material."]), *dated, *unread])


def read_material(db: Tx, call: RunTool) -> str | Failure:
    count = min(int(call.arguments.get("count", _USUAL_COUNT)), _MOST_COUNT)
    return _read(db, call, Label.parse(call.arguments["passage"]), count)


def _read(db: Tx, call: RunTool, label: Label | None, count: int) -> str | Failure:
    material = _material(db, call)
    source = material.get(label.source) if label else None
    if label is None or source is None or not 1 <= label.passage <= source.reading.passages:
        spans = [f"s{n}.1 to s{n}.{each.reading.passages}" for n, each in material.items() if each.reading.passages]
        message = f"passage: there is no such passage. You can read: {shorten(', '.join(spans), 2000) or 'none'}."
        return Failure(code="unknown_passage", message=message)
    passages = _fitting(list(islice(source.passages(db, label.passage), count)), call)
    text = show_passages(source.number, source.file.name, passages)
    if passages[-1].index == source.reading.passages:
        return text
    following, last = Label(source.number, passages[-1].index + 1), Label(source.number, source.reading.passages)
    return f"{text}\n{prompts.not_shown(str(following), str(last))}"


def read_result(db: Tx, call: RunTool) -> str | Failure:
    operation = contexts.answered_call(db, call.role_id, call.arguments["result"])
    if operation is None:
        return Failure(code="unknown_result", message="result: use the id given where a result of yours was cut.")
    text, offset = as_text(operation.effective), int(call.arguments["offset"])
    if offset >= len(text):
        return Failure(code="invalid_arguments", message=f"offset: the result has only {len(text)} characters.")
    part = clip_to_tokens(text[offset : offset + call.room_tokens * 4], max(call.room_tokens - _FRAME_TOKENS, 50))
    end = offset + len(part)
    return part if end == len(text) else part + prompts.result_cut(operation.id, end, len(text))


def _material(db: Tx, call: RunTool) -> dict[int, Material]:
    own = sources.labelled(db, db.get_one(RunRow, call.run_id), db.get_one(RoleRow, call.role_id))
    return {source.number: source for source in own.values()}


def _fitting(passages: Sequence[Passage], call: RunTool) -> Sequence[Passage]:
    """Whole passages, and at least one."""
    return take_passages(passages, call.room_tokens - _FRAME_TOKENS) or passages[:1]
