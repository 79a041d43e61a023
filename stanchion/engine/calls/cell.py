"""Putting one cell of a grid to the model."""

from sqlalchemy import select

from stanchion.domain.failure import Failure
from stanchion.domain.grids import Cell
from stanchion.domain.messages import Reply
from stanchion.domain.steps import Verdict
from stanchion.engine import operations
from stanchion.engine.calls.choice import ChoiceCall
from stanchion.engine.calls.replies import ALL_REASONING
from stanchion.engine.calls.row import CELLS_AT_ONCE, CLOSED, OUT_OF_BUDGET, InGrid, drafts_of
from stanchion.engine.work import Job
from stanchion.review.cell_questions import CellChoice, Draft, checked_cell
from stanchion.store.db.cache import RecentValues
from stanchion.store.reviews import grids
from stanchion.store.tables import OperationRow

_CUT_OFF = Failure(
    code="model_error", message=f"The model reached its output limit before it answered. {ALL_REASONING}"
)
_SETTLED = Failure(code="cell_settled", message="The cell no longer needed an answer, so the model was not asked.")
# By a row's operation, whose result is final once it has cells. Otherwise each cell would read the drafts of all.
_drafts = RecentValues[dict[str, Draft]](1000, len)


class CellCall(InGrid, ChoiceCall):
    @property
    def choice(self) -> CellChoice:
        return CellChoice(**self.request["choice"])

    @property
    def _is_open(self) -> bool:
        return self.request["key"] in grids.pending_keys(self.grid_row)

    @property
    def first_output_seconds(self) -> float:
        """A server that answers one request at a time keeps the others of the row waiting."""
        return super().first_output_seconds * min(len(self.grid.questions), CELLS_AT_ONCE)

    def admit(self) -> None:
        if not self._is_open:
            return self.fail("cancelled", _SETTLED)
        # What the server has refused for good, it would refuse for the rest of the row.
        if refusal := self._first_failure_in_row():
            return self.fail("failed", refusal)
        return super().admit()

    def _first_failure_in_row(self) -> Failure | None:
        began = select(OperationRow.seq).filter_by(id=self.request["row_operation"]).correlate(None).scalar_subquery()
        failed = select(OperationRow.error).filter_by(run_id=self.run.id, turn=self.row.turn, status="failed")
        # With `seq`, the index passes over the earlier rows.
        return self.db.session.scalar(failed.where(OperationRow.seq >= began).order_by(OperationRow.seq).limit(1))

    def add_note(self, text: str, *, shared: bool) -> None:
        """A grid has no context, so the note goes with this request alone."""
        if not self.row.attempts:
            *earlier, last = self.messages()
            self.rewrite_messages({len(earlier): f"{text}\n\n{last.content}"})

    def attempt(self) -> Job | Verdict | None:
        if self.can_read(self.row.basis):
            return super().attempt()
        self.fail("denied", CLOSED)
        return None

    def save_reply(self, reply: Reply) -> None:
        """As a failed request, so that a model that never gets to its answer is not paid for a thousand rows."""
        if not reply.truncated or reply.message.content.rstrip().endswith("}"):
            return super().save_reply(reply)
        operations.settle_attempt(self.row, "failed", error=_CUT_OFF)
        return self.fail("failed", _CUT_OFF)

    def commit(self) -> None:
        # Its reservation may be what another cell waits for.
        operations.wake_waiters(self.db.session, self.run, OperationRow.not_before.is_(None))
        error = self.row.error
        if not self._is_open or (error and (self.halt or error.code in OUT_OF_BUDGET)):
            return
        cell = Cell.failed(error) if error else self._checked()
        grids.fill_pending(self.db.session, self.card, self.grid_row, {self.request["key"]: cell})
        if not grids.pending_keys(self.grid_row):
            _drafts.drop(self.request["row_operation"])

    def _checked(self) -> Cell:
        from stanchion.review.cells.columns import Column, Meaning

        if not self.can_read(self.row.basis):
            return Cell.failed(CLOSED)
        question = self.grid.question(self.request["key"])
        assert question is not None
        if (drafts := _drafts.get(row_operation := self.request["row_operation"])) is None:
            _drafts.put(row_operation, drafts := drafts_of(self.db.session.get_one(OperationRow, row_operation)))
        column = Column(question.key, question.ask, question.choices)
        silent = [*column.meaning(Meaning.SILENT), *column.meaning(Meaning.NO)]
        return checked_cell(question, drafts[question.key], self.reply.message.content, silent)
