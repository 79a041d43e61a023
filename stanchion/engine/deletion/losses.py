"""What a deletion would erase, counted for the person who is about to ask for it."""

from sqlalchemy import Select, func, select

from stanchion.domain.access import Principal
from stanchion.domain.views import Loss, Losses
from stanchion.engine.commands import schedules
from stanchion.engine.deletion.preparation import is_agents_role
from stanchion.store import definitions
from stanchion.store.actions import memory
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import files, sources
from stanchion.store.tables import (
    CardRow,
    ChecklistRow,
    ConversationRow,
    ExampleRow,
    GridRow,
    MemoryRow,
    RoleRow,
    RunRow,
    WorkspaceFileRow,
)


def _count(db: Tx, owners: Select[str], own: str) -> Loss:
    [owner] = owners.subquery().columns
    total, others = db.execute(select(func.count(owner), func.count().filter(owner != own))).one()
    return Loss(total=total, others=others)


def of_file(db: Tx, principal: Principal, file_id: str) -> Losses:
    files.own_file(db, principal, file_id, lock=False)
    runs = select(RunRow.owner).where(sources.rests_on(RunRow.basis, file_id))
    saves = runs.join(WorkspaceFileRow, WorkspaceFileRow.run_id == RunRow.id)
    rows = select(RunRow.owner).join(CardRow, CardRow.run_id == RunRow.id).join(GridRow)
    examples = select(ChecklistRow.owner).join(ExampleRow)
    entries = select(MemoryRow.scope).where(sources.rests_on(MemoryRow.basis, file_id), memory.is_valid(db))
    return Losses(
        runs=_count(db, runs, principal.name),
        memory_entries=_count(db, entries, memory.scope_id(principal, memory.USER)),
        workspace_files=_count(db, saves.where(WorkspaceFileRow.content_hash.is_not(None)), principal.name),
        grid_rows=_count(db, rows.where(GridRow.file_id == file_id), principal.name),
        examples=_count(db, examples.where(ExampleRow.file_id == file_id), principal.name),
    )


def of_definition(db: Tx, principal: Principal, kind: str, name: str) -> Losses:
    definitions.find(db, kind, name)
    owners = schedules.owners(db, kind, name).values()
    scheduled = Loss(total=len(owners), others=sum(owner != principal.name for owner in owners))
    if kind == definitions.FLOW:
        runs = select(RunRow.owner).filter_by(kind=kind, agent=name)
        return Losses(runs=_count(db, runs, principal.name), schedules=scheduled)
    its_own = RunRow.scope_id.in_(select(ConversationRow.id).filter_by(agent=name))
    runs = select(RunRow.owner).where(its_own | RunRow.id.in_(select(RoleRow.run_id).where(is_agents_role(name))))
    return Losses(
        conversations=_count(db, select(ConversationRow.owner).filter_by(agent=name), principal.name),
        runs=_count(db, runs, principal.name),
        schedules=scheduled,
    )
