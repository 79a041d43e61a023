"""A grid's turn: one file is read for all of its open questions. To hooks it is a call of the tool `fill_row`."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import select

from stanchion.domain import budget
from stanchion.domain.budget import Spend
from stanchion.domain.cards import Grid, Phase
from stanchion.domain.failure import Failure
from stanchion.domain.hooks import BadPatch
from stanchion.domain.schemas import as_text
from stanchion.domain.steps import Batch, PlannedCall, Step, Verdict, model_operation_id
from stanchion.engine import endings, operations
from stanchion.engine.calls.kind import Kind
from stanchion.engine.operations import Stage
from stanchion.engine.work import FillRow, LearnChecklist, Outcome, RowRead, Taught
from stanchion.review.cell_questions import CellChoice, Draft, passage_room
from stanchion.review.reviewer import OFFLINE_MODEL
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import cards, checklists, grids, learning, sources
from stanchion.store.tables import CardRow, GridRow, OperationRow, RoleRow, RunRow

FILL_ROW = "fill_row"
CELLS_AT_ONCE = 10
OUT_OF_BUDGET = ("loop_exhausted", "budget_exhausted", "price_unknown", "deadline_exceeded")
_MOST_FAILED_ROWS = 3
CLOSED = Failure(code="file_closed", message="A file that it rests on was deleted or closed while it was filled.")
_NOT_LEARNT = Failure(code="learning_failed", message="The checklist's examples could not be learnt. The log has why.")
_DRAFTS = TypeAdapter(dict[str, Draft])


def begin_row(db: Tx, step: Step, run: RunRow, role: RoleRow) -> OperationRow | None:
    """Make the operation of the next open row, or end the grid."""
    card = cards.card_of(db, run)
    grid, row = grids.grid_of(card), grids.next_pending(db, card)
    if endings.end_if_halted(db, step, run, role, lambda: _reason_to_end(db, role, step, grid)):
        return None
    if row is None or row.file_id is None:
        endings.end_role(db, run, role, output=grids.progress(db, card)["coverage"])
        return None
    role.model, role.status = grid.estimate.model or OFFLINE_MODEL, "running"
    has_learnt = grid.learnt is not None and learning.still_serve(db, run.principal, grid.checklist_id, grid.learnt)
    return operations.create(
        db,
        run,
        role,
        step.operation_id,
        step.turn,
        kind="tool",
        variant="row",
        name=FILL_ROW,
        stage=Stage.LEARN if grid.checklist_id and not has_learnt else Stage.ADMIT,
        arguments={
            "row": row.position,
            "file_id": row.file_id,
            "file_name": row.file_name,
            "keys": grids.pending_keys(row),
        },
        basis={row.file_id: row.version},
    )


def _requests_of(db: Tx, row_operation: str) -> list[tuple[str, Failure | None]]:
    """The status and error of each of its cells' operations."""
    planned = db.scalar(select(OperationRow.planned).filter_by(id=row_operation)) or []
    wanted = OperationRow.id.in_([each.operation_id for each in planned])
    return [
        (status, error) for status, error in db.execute(select(OperationRow.status, OperationRow.error).where(wanted))
    ]


def _reason_to_end(db: Tx, role: RoleRow, step: Step, grid: Grid) -> Failure | None:
    """Judged from the previous row once all its cells have ended, so that no answer that is paid for is cut off."""
    requests = _requests_of(db, model_operation_id(role.id, step.turn - 1)) if grid.estimate.model else []
    failures = [error for status, error in requests if error and status == "failed"]
    if spent := next((each for each in failures if each.code in OUT_OF_BUDGET), None):
        return spent
    if any(status == "succeeded" for status, _ in requests):
        role.invalid_replies = 0
    elif failures:
        # The server may refuse one file. If it refuses several in turn, it would refuse the rest.
        role.invalid_replies += 1
        if role.invalid_replies >= _MOST_FAILED_ROWS:
            message = f"The model failed on {_MOST_FAILED_ROWS} rows in turn. Their cells say why. Then fill it again."
            return Failure(code=failures[0].code, message=message)
    return None


class InGrid(Kind):
    """What the operations of a row and of its cells share."""

    @cached_property
    def card(self) -> CardRow:
        return cards.card_of(self.db.session, self.run)

    @property
    def grid(self) -> Grid:
        return grids.grid_of(self.card)

    @cached_property
    def grid_row(self) -> GridRow:
        return self.db.session.get_one(GridRow, (self.card.id, self.arguments["row"]))

    def can_read(self, basis: dict[str, int] | None) -> bool:
        return sources.readable_by(self.db.session, self.run.principal)(basis or {})


def drafts_of(row: OperationRow) -> dict[str, Draft]:
    return _DRAFTS.validate_json(row.effective)


def learn_job(call: Kind) -> LearnChecklist | None:
    assert isinstance(call, RowCall) and call.grid.checklist_id
    if call.keeps_losing_workers:
        call.save(Taught(None))
        return None
    phase = Phase(id="learning", label="Learning from the checklist's examples", observed_at=call.db.now)
    cards.revise(call.db.session, call.run, call.card, phase=phase)
    return LearnChecklist(call.run.principal, call.grid.checklist_id, call.grid.questions)


class RowCall(InGrid):
    def admit(self) -> None:
        if exhausted := budget.first_out_of_tickets(self.accounts, "tool_calls"):
            return self._end_grid(exhausted)
        return operations.charge(self.db, self.run, self.role, Spend(tool_calls=1))

    def _end_grid(self, cause: Failure) -> None:
        operations.halt(self.db.session, self.run, self.run, cause)
        self.fail("failed", cause)

    def patch_arguments(self, changes: dict[str, Any]) -> None:
        if {**self.arguments, **changes} != self.arguments:
            raise BadPatch(f"The arguments of {FILL_ROW} cannot be changed. Deny the row, or patch its result.")

    def patch_result(self, result: Any) -> None:
        if self.row.error:
            raise BadPatch("A row that failed has no result to change.")
        try:
            drafts = _DRAFTS.validate_json(as_text(result))
        except ValidationError:
            drafts = {}
        if _shape(drafts) != _shape(drafts_of(self.row)):
            raise BadPatch(f"The result of {FILL_ROW} is JSON. A hook may change its texts, but not its shape.")
        self.row.patched = {"value": as_text(result)}

    def add_note(self, text: str, *, shared: bool) -> None:
        """A grid has no context to keep it in."""

    def attempt(self) -> FillRow | None:
        material = grids.material_of(self.db.session, self.card, self.grid_row, self.run.principal)
        if material is None or material.reading.error:
            self.fail("failed", (material and material.reading.error) or CLOSED)
            return None
        self.begin_attempt()
        grid = self.grid
        return FillRow(
            principal=self.run.principal,
            card_id=self.card.id,
            position=self.grid_row.position,
            questions=[each for each in grid.questions if each.key in self.arguments["keys"]],
            checklist_id=grid.checklist_id,
            learnt=grid.learnt or {},
            passage_tokens=passage_room(self.window) if grid.estimate.model else None,
        )

    def save(self, outcome: Outcome) -> None:
        if isinstance(outcome, Taught):
            return self._take_versions(outcome)
        assert isinstance(outcome, RowRead)
        if isinstance(outcome.drafts, Failure):
            return self.save_raw(None, outcome.drafts)
        if not self.can_read(outcome.examples):
            operations.settle_attempt(self.row, "cancelled")
            self.row.stage = Stage.ATTEMPT
            return None
        self.row.basis = {**outcome.examples, **(self.row.basis or {})}
        ledger = self.card.ledger
        self.card.ledger = ledger.model_copy(update={"taught_by": sorted({*ledger.taught_by, *outcome.examples})})
        # As text, which is what a hook that masks a tool's result expects.
        return self.save_raw(_DRAFTS.dump_json(outcome.drafts, exclude_defaults=True).decode())

    def _take_versions(self, taught: Taught) -> None:
        if taught.versions is None:
            return self._end_grid(_NOT_LEARNT)
        db, checklist_id = self.db.session, self.grid.checklist_id
        assert checklist_id is not None
        # With the lock, no other grid prunes one of them between this check and the commit that records it.
        checklists.lock(db, checklist_id)
        if not learning.still_serve(db, self.run.principal, checklist_id, taught.versions):
            return None  # It learns again.
        self.card.task = self.card.task.model_copy(
            update={"grid": self.grid.model_copy(update={"learnt": taught.versions})}
        )
        learning.prune(db, checklist_id)
        self.row.stage = Stage.ADMIT
        return grids.announce(db, self.card)

    def commit(self) -> None:
        db = self.db.session
        if self.row.error and self.halt:
            return  # The row stays open, for a later grid to fill.
        if error := self.row.error or (None if self.can_read(self.row.basis) else CLOSED):
            grids.fail_pending(db, self.card, self.grid_row, error)
            return
        drafts = drafts_of(self.row)
        grids.fill_pending(db, self.card, self.grid_row, {key: each.cell for key, each in drafts.items() if each.cell})
        self.row.planned = [
            self._plan_cell(number, key, drafts[key]) for number, key in enumerate(grids.pending_keys(self.grid_row), 1)
        ]

    def _plan_cell(self, number: int, key: str, draft: Draft) -> PlannedCall:
        question = self.grid.question(key)
        assert question is not None
        place = {"row": self.grid_row.position, "key": key, "row_operation": self.row.id}
        cell = self.plan(
            f"{self.row.id}.q{number:02}",
            kind="model",
            variant="cell",
            name=self.role.model,
            stage=Stage.ADMIT,
            arguments={"tools": [], "choice": CellChoice.about(question, draft).model_dump(), **place},
            basis=self.row.basis,
        )
        return PlannedCall(cell.id, "cell", shares_activity=True)

    def verdict(self) -> Verdict:
        batch = Batch(self.run.scope_id, self.role.id, self.row.turn, self.row.planned or [])
        return Verdict("done", batch=replace(batch, parallel=True, slots=CELLS_AT_ONCE, all_take_slots=True))


def _shape(drafts: dict[str, Draft]) -> dict[str, str | None]:
    return {key: draft.cell.status if draft.cell else None for key, draft in drafts.items()}
