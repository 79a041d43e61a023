"""A grid's cells, and the request that starts one."""

from datetime import datetime
from typing import Literal

from pydantic import NonNegativeInt

from stanchion.domain.cards import Source
from stanchion.domain.checklists import Question
from stanchion.domain.failure import Failure
from stanchion.domain.record import Record
from stanchion.domain.requests import UnreadableFile


class Cell(Record):
    status: Literal["pending", "answered", "not_found", "failed"] = "pending"
    answer: str | None = None
    # Best first.
    sources: list[Source] = []
    confidence: float | None = None
    confirmed_by: str | None = None
    confirmed_at: datetime | None = None
    error: Failure | None = None

    @property
    def ruled_at(self) -> float:
        """Sorts rulings by time, after the cells that nobody has ruled on."""
        return self.confirmed_at.timestamp() if self.confirmed_at else 0

    @classmethod
    def of(cls, answer: str | None, sources: list[Source], confidence: float | None = None) -> "Cell":
        status: Literal["answered", "not_found"] = "not_found" if answer is None else "answered"
        return cls(status=status, answer=answer, sources=sources, confidence=confidence)

    @classmethod
    def failed(cls, error: Failure) -> "Cell":
        return cls(status="failed", error=error)


class UnreadableRow(UnreadableFile):
    """A file whose upload was refused. It gets a failed row: the one at `position`, from 0, or else the last."""

    position: NonNegativeInt | None = None


class NewGrid(Record):
    files: list[str]
    checklist: str | None = None
    questions: list[Question] | None = None
    agent: str | None = None
    # If false, rules and examples fill it even though the agent has a model.
    use_model: bool = True
    # An earlier grid of the conversation, whose filled cells are taken over where file and question are the same.
    keep: str | None = None
    unreadable: list[UnreadableRow] = []
