"""What the files of a workspace rest on: the basis of the runs that saved them."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from stanchion.domain.access import Basis, Principal, joined
from stanchion.domain.workspaces import MAIN
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import sources
from stanchion.store.tables import FileRow, RunRow, WorkspaceFileRow


@dataclass(frozen=True)
class Origin:
    # Of each run that may have saved it, by id.
    bases: Mapping[str, Basis]
    is_hidden: bool
    # It surely rests on a file that has been deleted, so nobody will ever be shown it again.
    is_void: bool

    @property
    def basis(self) -> Basis:
        return joined(*self.bases.values())

    def needs(self, run_ids: Set[str]) -> bool:
        """Whether it would seem to rest on less without these runs."""
        return self.basis != joined(*(basis for run_id, basis in self.bases.items() if run_id not in run_ids))


def has_sources(db: Tx, scope_id: str) -> bool:
    on_files = select(RunRow.id).filter_by(scope_id=scope_id).where(sources.rests_on(RunRow.basis))
    return db.scalar(on_files.limit(1)) is not None


def latest_principal(db: Tx, scope_id: str) -> Principal | None:
    return db.scalar(select(RunRow.principal).filter_by(scope_id=scope_id).order_by(RunRow.number.desc()).limit(1))


def loses_all(db: Tx, scope_id: str, file_id: str) -> bool:
    """Whether all its workspaces must go: a flow's visits share one basis, which a file's deletion ends."""
    run = db.get(RunRow, scope_id)
    return run is not None and run.kind == "flow" and not run.is_open and db.get(FileRow, file_id) is None


def origins(db: Tx, reader: Principal, scope_id: str, modified: Mapping[str, datetime]) -> dict[str, Origin]:
    """By path. A save with no record, as by an app's tool or a stopped script, rests on every run open at its time."""
    lives = select(RunRow.id, RunRow.basis, RunRow.created_at, RunRow.finished_at).filter_by(scope_id=scope_id)
    runs = {run.id: run for run in db.execute(lives)}
    records = db.scalars(select(WorkspaceFileRow).filter_by(scope_id=scope_id, workspace=MAIN))
    savers = {row.path: runs.get(row.run_id) for row in records if row.content_hash}
    can_read, named = sources.readable_by(db, reader), joined(*(run.basis for run in runs.values()))
    deleted = named.keys() - set(db.scalars(select(FileRow.id).where(FileRow.id.in_(list(named)))))

    def origin(path: str, at: datetime) -> Origin:
        saver = savers.get(path)
        if saver and at <= (saver.finished_at or at):
            bases = {saver.id: saver.basis}
        else:
            open_then = [run for run in runs.values() if run.created_at <= at <= (run.finished_at or at)]
            bases = {run.id: run.basis for run in open_then or filter(None, [saver])}
        is_void = bool(bases) and not any(map(deleted.isdisjoint, bases.values()))
        return Origin(bases, not can_read(joined(*bases.values())), is_void)

    return {path: origin(path, at) for path, at in modified.items()}
