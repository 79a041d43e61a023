"""What sharing a conversation would show."""

from collections.abc import Collection

from sqlalchemy import select

from stanchion.domain.access import Principal, joined
from stanchion.domain.views import Sharing
from stanchion.store.db.transaction import Tx
from stanchion.store.people import access
from stanchion.store.people.visibility import Visibility
from stanchion.store.reviews import cards, files, grids
from stanchion.store.tables import FileRow, RunRow

# Stands for a member who has uploaded none of the files.
_ANY_MEMBER = "\0"


def preview(db: Tx, principal: Principal, conversation_id: str, open_files: Collection[str]) -> Sharing:
    project = access.own_conversation(db, principal, conversation_id).project
    access.require_member(principal, project)
    basis = joined(*db.scalars(select(RunRow.basis).filter_by(scope_id=conversation_id, kind="task")))
    file_ids = [*basis, *grids.file_ids(db, conversation_id)]
    behind = db.scalars(select(FileRow).where(FileRow.id.in_(file_ids)).order_by(FileRow.id))
    readable = [file for file in behind if files.may_read(principal, file)]
    opened = {file.id for file in readable if file.id in open_files and file.owner == principal.name}
    member = Visibility(db, Principal(_ANY_MEMBER, projects=[project]), as_if_opened=opened)
    return Sharing(
        cards=member.shown(cards.conversation_cards(db, principal, conversation_id).cards),
        files=[files.get_file(db, principal, file.id) for file in readable],
    )
