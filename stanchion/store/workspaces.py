"""The record of what was saved in a workspace."""

from collections.abc import Mapping

from stanchion.domain.cards import SavedFile
from stanchion.store.tables import OperationRow, RoleRow, RunRow
from stanchion.store.transaction import Tx


def record_changes(db: Tx, run: RunRow, role: RoleRow, operation: OperationRow, files: Mapping[str, str | None]) -> None:
    raise NotImplementedError


def saved_by(db: Tx, run: RunRow) -> list[SavedFile]:
    """For the result on a task's card."""
    return []
