"""Reading a run and its record."""

from collections.abc import Collection, Sequence

from sqlalchemy import bindparam, select
from sqlalchemy.orm import undefer

from stanchion.domain.access import ADMIN, Principal
from stanchion.domain.context import SYSTEM_SLOT, EntryKind
from stanchion.domain.hiding import FOR_ADMINS
from stanchion.domain.hooks import HookRecord
from stanchion.domain.views import (
    BUSY_STATUSES,
    BatchView,
    EntryView,
    OperationSummary,
    OperationView,
    Page,
    RoleView,
    RunView,
)
from stanchion.store.db.pages import Paging, page_by, page_by_count
from stanchion.store.db.transaction import Tx, autocommitted
from stanchion.store.people import access
from stanchion.store.tables import EffectRow, EntryRow, OperationRow, RoleRow, RunRow

# Parallel roles can give two operations one `seq`, so it takes the id to make the order the same every time.
_OPERATION_ORDER = OperationRow.seq, OperationRow.position, OperationRow.id
# A task has no run, to the outside, until it has a slot and with it a deadline.
IS_KNOWN_OUTSIDE = (RunRow.kind != "task") | RunRow.deadline.is_not(None)
_STATUSES = select(RunRow.id, RunRow.owner, RunRow.status).where(RunRow.id.in_(bindparam("ids")))


def get_run(db: Tx, principal: Principal, run_id: str) -> RunView:
    return RunView.model_validate(access.own_run(db, principal, run_id))


@autocommitted
def owners_of_busy_runs(db: Tx, run_ids: Collection[str]) -> dict[str, str]:
    return {row.id: row.owner for row in db.stored(_STATUSES, ids=list(run_ids)) if row.status in BUSY_STATUSES}


def scope_of(db: Tx, principal: Principal, run_id: str) -> str:
    return access.own_run(db, principal, run_id).scope_id


def list_runs(db: Tx, principal: Principal, conversation_id: str, paging: Paging) -> Page[RunView]:
    access.own_conversation(db, principal, conversation_id)
    runs = select(RunRow).where(RunRow.scope_id == conversation_id, IS_KNOWN_OUTSIDE)
    return page_by(db, runs, RunRow.number, paging, RunView.model_validate)


def list_roles(db: Tx, principal: Principal, run_id: str, paging: Paging) -> Page[RoleView]:
    access.own_run(db, principal, run_id)
    return page_by(db, select(RoleRow).filter_by(run_id=run_id), RoleRow.id, paging, RoleView.model_validate)


def list_entries(db: Tx, principal: Principal, run_id: str, role_id: str, paging: Paging) -> Page[EntryView]:
    access.own_run(db, principal, run_id)
    role = db.get(RoleRow, role_id)
    if role is None or role.run_id != run_id:
        raise access.missing("role", role_id)
    entries = select(EntryRow).filter_by(role_id=role_id)

    def view(row: EntryRow) -> EntryView:
        slot = row.body["target"][1] if row.kind == EntryKind.EDIT else row.slot
        is_withheld = slot == SYSTEM_SLOT and ADMIN not in principal.roles
        body = row.body | {"content": FOR_ADMINS} if is_withheld else row.body
        return EntryView(run_id=run_id, slot=row.slot, kind=row.kind, body=body)

    return page_by_count(db, entries, [EntryRow.slot], paging, view)


def _without_instructions(hook: HookRecord) -> HookRecord:
    """A hook that edits one message of a model's request gives them all back."""
    match hook.patch:
        case {"arguments": {"messages": [{"role": "system"} as system, *rest]} as arguments, **others}:
            messages = [system | {"content": FOR_ADMINS}, *rest]
            return hook.model_copy(update={"patch": others | {"arguments": arguments | {"messages": messages}}})
    return hook


def list_operations(db: Tx, principal: Principal, run_id: str, paging: Paging) -> Page[OperationView]:
    access.own_run(db, principal, run_id)
    operations = select(OperationRow).filter_by(run_id=run_id).options(undefer(OperationRow.entry))
    standing = {
        row.id: row.status for row in db.execute(select(EffectRow.id, EffectRow.status).filter_by(run_id=run_id))
    }

    def view(row: OperationRow) -> OperationView:
        hooks = row.hooks if ADMIN in principal.roles else list(map(_without_instructions, row.hooks))
        changes = {"effect_status": standing.get(row.effect_id), "hooks": hooks}
        return OperationView.model_validate(row).model_copy(update=changes)

    return page_by_count(db, operations, _OPERATION_ORDER, paging, view)


def list_batches(db: Tx, principal: Principal, run_id: str, paging: Paging) -> Page[BatchView]:
    access.own_run(db, principal, run_id)

    def batch(first: OperationRow) -> BatchView:
        members = select(OperationRow).filter_by(run_id=run_id, seq=first.seq, role_id=first.role_id, turn=first.turn)
        calls = members.where(OperationRow.position.is_not(None)).order_by(OperationRow.position)
        return _batch(db.scalars(calls).all())

    return page_by(db, select(OperationRow).filter_by(run_id=run_id, position=0), OperationRow.seq, paging, batch)


def _batch(calls: Sequence[OperationRow]) -> BatchView:
    return BatchView(
        id=calls[0].id.rpartition(".")[0],
        role_id=calls[0].role_id,
        turn=calls[0].turn,
        status="settled" if all(call.finished_at for call in calls) else "open",
        operations=[OperationSummary.model_validate(call) for call in calls],
    )
