"""What one reader may see of a record, decided anew at every read.

Hiding goes by run. Once the reader cannot read a file in a run's basis, none of that run's text is shown.
A grid's run has no basis: each of its rows and operations has its own.
"""

from collections.abc import Collection
from functools import cache, partial
from typing import Any, TypeVar, cast

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import load_only

from stanchion.domain import views
from stanchion.domain.access import Basis, Principal
from stanchion.domain.cards import Availability, card_body
from stanchion.domain.evidence import USER, Sighting
from stanchion.domain.hiding import Quote, hidden_record, hidden_row, hidden_task, without_text
from stanchion.domain.signatures import open_to
from stanchion.store.db.transaction import Tx
from stanchion.store.reviews import cards, files, sources
from stanchion.store.tables import ApprovalRow, CardRow, ConversationRow, EffectRow, FileRow, RoleRow, RunRow

Shown = TypeVar("Shown")

_ONLY_BASIS = load_only(RunRow.basis)
_EVENT_RECORDS: dict[str, type[BaseModel]] = {
    "card": views.Card,
    "message": views.MessageView,
    "run": views.RunView,
    "approval": views.ApprovalView,
    "effect": views.EffectView,
    "question": views.QuestionView,
}


class Visibility:
    def __init__(self, db: Tx, reader: Principal, *, as_if_opened: Collection[str] = ()) -> None:
        self._db, self._reader, self._opened = db, reader, as_if_opened
        self._file = cache(partial(db.get, FileRow))
        self._present_hash = cache(self._look_up_hash)
        self._run_of = cache(self._look_up_run)
        self._replacements = cache(partial(sources.replacements, db))
        self.hides = cache(self._look_up_hiding)

    def _may_read(self, file_id: str, version: int) -> bool:
        if (file := self._file(file_id)) is None:
            return False
        return version == file.version if file_id in self._opened else files.may_read(self._reader, file, version)

    def _may_read_all(self, basis: Basis) -> bool:
        return all(self._may_read(file_id, version) for file_id, version in basis.items())

    def _look_up_hash(self, file_id: str) -> str | None:
        file = self._file(file_id)
        readable = file is not None and self._may_read(file_id, file.version)
        return files.current_version(self._db, file).content_hash if file and readable else None

    def _look_up_run(self, table: type[CardRow | RoleRow], row_id: str) -> str | None:
        return self._db.scalar(select(table.run_id).where(table.id == row_id))

    def _look_up_hiding(self, run_id: str | None) -> bool:
        run = self._db.get(RunRow, run_id, options=[_ONLY_BASIS]) if run_id else None
        return run is not None and not self._may_read_all(run.basis)

    def _hides_card(self, card_id: str) -> bool:
        run_id = self._run_of(CardRow, card_id)
        return run_id is None or self.hides(run_id)

    def shown(self, value: Shown) -> Shown:
        return cast(Shown, self._shown(value))

    def _shown(self, value: Any) -> Any:
        match value:
            case tuple() | list():
                return type(value)(map(self._shown, value))
            case views.Page():
                return value.model_copy(update={"items": self._shown(value.items)})
            case views.Cards():
                return value.model_copy(update={"cards": self._shown(value.cards)})
            case views.Event():
                return self._event(value)
            case views.Card():
                return self._card(value)
            case views.ApprovalView() if value != value.without_quotes() and not self._reader_must_decide(value):
                value = value.model_copy(update={"evidence": [self._sighting(each, value) for each in value.evidence]})
            case views.GridRowView(file_id=str(file_id)):
                return self._row(value, file_id)
            case views.RunView():
                cited = [self._quote(each, value.conversation_id) for each in value.citations]
                value = value.model_copy(update={"citations": cited})
            case views.MessageView(kind="report", card_id=str(card_id)) if not self._hides_card(card_id):
                card = self._card(cards.card_view(self._db.get_one(CardRow, card_id)))
                value = value.model_copy(update={"text": card.body}) if card.task.basis == "changed" else value
        return without_text(value) if self._is_hidden(value) else value

    def _is_hidden(self, value: Any) -> bool:
        match value:
            case views.Posted():
                return False  # It holds only ids.
            case views.RunView():
                return self.hides(value.id)
            case views.OperationView(basis=dict(basis)):
                return not self._may_read_all(basis)
            case views.BatchView():
                return self.hides(self._run_of(RoleRow, value.role_id))
            # The report of a task that never had a slot names no run.
            case views.MessageView(kind="report", card_id=str(card_id)):
                return self._hides_card(card_id)
            case views.ApprovalView() | views.EffectView():
                return self._hides_action(value)
        return isinstance(value, views.View) and self.hides(getattr(value, "run_id", None))

    def _hides_action(self, record: views.ApprovalView | views.EffectView) -> bool:
        """Whoever decides on an action sees all of it. Afterwards they see as much of it as its requester does."""
        if not self.hides(record.run_id) or self._reader_must_decide(record):
            return False
        run = self._db.get_one(RunRow, record.run_id)
        return run.owner == self._reader.name or not sources.readable_by(self._db, run.principal)(run.basis)

    def _reader_must_decide(self, record: views.ApprovalView | views.EffectView) -> bool:
        # By the row, since an old event or a replayed answer says "pending" for ever.
        is_own = record.requester == self._reader.name
        if isinstance(record, views.EffectView):
            return not is_own and self._db.get_one(EffectRow, record.id).status == "reconciling"
        approval = self._db.get_one(ApprovalRow, record.id)
        may_decide = bool(open_to(approval.rules, self._reader.name, self._reader.roles, approval.requester))
        return may_decide and approval.status == "pending" and self._db.now < approval.expires_at

    def _sighting(self, seen: Sighting, approval: views.ApprovalView) -> Sighting:
        """Words and results belong to the requester's conversation. A field of a result only repeats the argument."""
        if seen.file_id:
            may_read = self._may_read(seen.file_id, self._db.get_one(ApprovalRow, approval.id).files[seen.file_id])
        else:
            is_own = approval.requester == self._reader.name
            is_field = seen.location is not None
            may_read = is_own if seen.origin == USER else (is_own or is_field) and not self.hides(approval.run_id)
        return seen if may_read else seen.without_quote()

    def _event(self, event: views.Event) -> views.Event:
        noun = event.type.partition(".")[0]
        if (record := event.data.get(noun)) is None or record.get("removed"):
            return event
        if noun in _EVENT_RECORDS:
            record = self._shown(_EVENT_RECORDS[noun].model_validate(record)).model_dump(mode="json")
        elif self.hides(event.run_id):
            record = hidden_record(noun, record)
        return event.model_copy(update={"data": {noun: record}})

    def _availability(self, file_id: str, content_hash: str | None, conversation_id: str | None) -> Availability:
        present = self._present_hash(file_id)
        if present is None:
            return "unavailable"
        is_replaced = conversation_id is not None and file_id in self._replacements(conversation_id)
        return "current" if present == content_hash and not is_replaced else "changed"

    def _quote(self, quote: Quote, conversation_id: str | None) -> Quote:
        if quote.file_id is None:
            return quote
        availability = self._availability(quote.file_id, quote.content_hash, conversation_id)
        return quote.model_copy(update={"availability": availability})

    def _row(self, row: views.GridRowView, file_id: str) -> views.GridRowView:
        if not ((file := self._file(file_id)) and self._may_read(file_id, row.version)):
            return hidden_row(row)
        if file.version == row.version:
            return row
        cells = {
            key: cell.model_copy(update={"sources": [self._quote(each, None) for each in cell.sources]})
            for key, cell in row.cells.items()
        }
        return row.model_copy(update={"cells": cells, "outdated": True})

    def _card(self, card: views.Card) -> views.Card:
        task, place = card.task, card.task.conversation_id
        findings = [
            finding.model_copy(update={"sources": [self._quote(source, place) for source in finding.sources]})
            for finding in task.findings
        ]
        result = task.result and task.result.model_copy(
            update={"citations": [self._quote(citation, place) for citation in task.result.citations]}
        )
        is_changed = any(self._availability(*file, place) == "changed" for file in task.files.items())
        replaced_by = {old: new for old, new in self._replacements(place).items() if old in task.files}
        task = task.model_copy(
            update={
                "findings": findings,
                "result": result,
                "basis": "changed" if is_changed else "current",
                "replaced_by": replaced_by,
            }
        )
        if self._hides_card(card.id):
            conversation = self._db.get(ConversationRow, place)
            task = hidden_task(task, for_owner=conversation is not None and conversation.owner == self._reader.name)
        return card.model_copy(update={"task": task, "body": card_body(task)})
