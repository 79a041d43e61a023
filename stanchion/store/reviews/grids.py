"""The rows of a grid. They are kept beside its card, which holds only their counts."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select

from stanchion.domain.access import Principal
from stanchion.domain.cards import ALIVE, Grid, Phase, Result
from stanchion.domain.checklists import Question
from stanchion.domain.errors import Conflict
from stanchion.domain.failure import Failure
from stanchion.domain.grids import Cell
from stanchion.domain.hiding import hidden_row
from stanchion.domain.material import Label
from stanchion.domain.text import counted
from stanchion.domain.views import GridRowView, Page
from stanchion.store.db.pages import Paging, page_by
from stanchion.store.db.transaction import Tx
from stanchion.store.events import streams
from stanchion.store.people import access
from stanchion.store.reviews import cards, files, sources
from stanchion.store.reviews.sources import Material
from stanchion.store.tables import CardRow, ConversationRow, GridRow, RunRow, SourceRow

_PROGRESS_INTERVAL = timedelta(seconds=1)


def grid_of(card: CardRow) -> Grid:
    if card.task.grid is None:
        raise Conflict("not_a_grid", "This card is not a grid, so it has no rows. Export it as md or html.")
    return card.task.grid


def write_cells(db: Tx, card: CardRow, row: GridRow, cells: Mapping[str, Cell]) -> None:
    row.cells = {**row.cells, **{key: _labelled(cell, row.source) for key, cell in cells.items()}}
    statuses = {cell.status for cell in row.cells.values()}
    row.state = next((each for each in ("pending", "failed") if each in statuses), "filled")
    row.has_rulings = any(cell.confirmed_by for cell in row.cells.values())
    row.seq = streams.next_seq(db, card.conversation_id)


def _labelled(cell: Cell, source: int) -> Cell:
    """An example comes from no conversation, and so has no source's number."""
    if cell.confirmed_by is None:
        return cell
    labelled = [each.model_copy(update={"label": str(Label(source, each.passage or 0))}) for each in cell.sources]
    return cell.model_copy(update={"sources": labelled})


def pending_keys(row: GridRow) -> list[str]:
    return [key for key, cell in row.cells.items() if cell.status == "pending"]


def fill_pending(db: Tx, card: CardRow, row: GridRow, cells: Mapping[str, Cell]) -> None:
    """A person may have ruled on one of them meanwhile."""
    write_cells(db, card, row, {key: cells[key] for key in pending_keys(row) if key in cells})
    if db.now - card.task.last_activity_at >= _PROGRESS_INTERVAL:
        announce(db, card)


def fail_pending(db: Tx, card: CardRow, row: GridRow, error: Failure) -> None:
    fill_pending(db, card, row, dict.fromkeys(row.cells, Cell.failed(error)))


def next_pending(db: Tx, card: CardRow) -> GridRow | None:
    pending = select(GridRow).filter_by(card_id=card.id, state="pending")
    return db.scalars(pending.order_by(GridRow.position).limit(1)).first()


def progress(db: Tx, card: CardRow) -> dict[str, Any]:
    """The fields of its task that follow from its rows."""
    by_state = select(GridRow.state, func.count()).filter_by(card_id=card.id).group_by(GridRow.state)
    counts = dict(db.execute(by_state).all())
    grid = grid_of(card).model_copy(update={state: counts.get(state, 0) for state in ("filled", "failed")})
    return {"grid": grid, "coverage": grid.progress}


def announce(db: Tx, card: CardRow) -> None:
    changes = progress(db, card) | {"last_activity_at": db.now, "last_meaningful_update_at": db.now}
    if card.task.execution_state == "running":
        changes["phase"] = Phase(id="filling", label=changes["coverage"], observed_at=db.now)
    elif card.task.execution_state not in ALIVE:
        changes |= ending(db, card, card.task.error)
    cards.write_task(db, card, **changes)


def ending(db: Tx, card: CardRow, error: Failure | None) -> dict[str, Any]:
    """It names no file, since not every reader of the card can read them all."""
    counts = progress(db, card)
    grid: Grid = counts["grid"]
    gaps = [f"Cells failed in {counted(grid.failed, 'row')}. Each says why."] if grid.failed else []
    conclusion = "" if error else f"Asked {counted(grid.rows, 'file')} {counted(len(grid.questions), 'question')}."
    completeness = "complete" if grid.filled == grid.rows else "partial" if grid.filled or not error else "none"
    return counts | {"result": Result(conclusion=conclusion, gaps=gaps), "completeness": completeness}


def material_of(db: Tx, card: CardRow, row: GridRow, principal: Principal) -> Material | None:
    """None if they cannot read the row's file."""
    for file, material in sources.readings_where(db, card.conversation_id, SourceRow.number == row.source):
        if files.may_read(principal, file, row.version):
            return material
    return None


def left_to_read(db: Tx, run: RunRow) -> tuple[int, int]:
    numbers = select(GridRow.source).join(CardRow).where(CardRow.run_id == run.id, GridRow.state == "pending")
    return sources.left_to_read(db, run.scope_id, SourceRow.number.in_(numbers))


def find_cell(db: Tx, principal: Principal, card_id: str, file_id: str, key: str) -> tuple[CardRow, GridRow, Question]:
    card = access.visible_card(db, principal, card_id)
    if (question := grid_of(card).question(key)) is None:
        raise access.missing("question", key)
    row = db.scalar(select(GridRow).filter_by(card_id=card.id, file_id=file_id))
    if row is None or not sources.readable_by(db, principal)({file_id: row.version}):
        raise access.missing("row", file_id)
    return card, row, question


def list_rows(db: Tx, principal: Principal, card_id: str, paging: Paging, changed_after: int = 0) -> Page[GridRowView]:
    grid_of(card := access.visible_card(db, principal, card_id))
    is_owner = db.get_one(ConversationRow, card.conversation_id).owner == principal.name

    def view(row: GridRow) -> GridRowView:
        # With no file, there is nothing that its owner could have opened to others.
        whole = GridRowView.model_validate(row)
        return whole if row.file_id or is_owner else hidden_row(whole)

    rows = select(GridRow).filter_by(card_id=card.id).where(GridRow.seq > changed_after)
    page = page_by(db, rows, GridRow.position, paging, view)
    positions = [row.position for row in page.items]
    shown = select(GridRow.source).filter_by(card_id=card.id).where(GridRow.position.in_(positions))
    read = sources.readings_where(db, card.conversation_id, SourceRow.number.in_(shown))
    warnings = {file.id: [each.message for each in material.reading.warnings] for file, material in read}
    items = [row.model_copy(update={"warnings": warnings.get(row.file_id or "", [])}) for row in page.items]
    return page.model_copy(update={"items": items})


def file_ids(db: Tx, conversation_id: str) -> list[str]:
    ids = select(GridRow.file_id).join(CardRow).where(CardRow.conversation_id == conversation_id)
    return list(filter(None, db.scalars(ids.distinct())))


def conversations_resting_on(db: Tx, file_ids: set[str]) -> set[tuple[str, str]]:
    """Each file with each conversation whose grid has a row for it, or showed a model its examples."""
    with_a_row = select(GridRow.file_id, CardRow.conversation_id).join(CardRow).where(GridRow.file_id.in_(file_ids))
    ledgers = select(CardRow.conversation_id, CardRow.ledger).join(RunRow, RunRow.id == CardRow.run_id)
    found = {(row.file_id, row.conversation_id) for row in db.execute(with_a_row.distinct())}
    for conversation_id, ledger in db.execute(ledgers.where(RunRow.is_grid)):
        found |= {(file_id, conversation_id) for file_id in file_ids.intersection(ledger.taught_by)}
    return found


def reissue_rows_on(db: Tx, conversation_id: str, file_id: str, *, is_deleted: bool) -> None:
    rows = select(CardRow, GridRow).join(GridRow).where(CardRow.conversation_id == conversation_id)
    for card, row in db.execute(rows.where(GridRow.file_id == file_id)).all():
        row.file_name = "" if is_deleted else row.file_name
        write_cells(db, card, row, hidden_row(GridRowView.model_validate(row)).cells if is_deleted else {})
        announce(db, card)
