"""What one reader may see of a record, decided anew at every read.

Hiding goes by run. Once the reader cannot read a file in a run's basis, none of that run's text is shown.
"""

from functools import cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from stanchion.domain import views
from stanchion.domain.access import Principal
from stanchion.domain.cards import Availability, Citation, Source, card_body
from stanchion.domain.hiding import HIDDEN, hidden_task, without_text
from stanchion.store import files
from stanchion.store.tables import CardRow, FileRow, RunRow
from stanchion.store.transaction import Tx

Shown = TypeVar("Shown")
Quote = TypeVar("Quote", Source, Citation)

_EVENT_RECORDS: dict[str, type[BaseModel]] = {
    "card": views.Card,
    "message": views.MessageView,
    "run": views.RunView,
    "approval": views.ApprovalView,
    "effect": views.EffectView,
    "question": views.QuestionView,
}
# Events of any other kind hold only ids and states.
_WORDED_EVENTS = ("notice", "workspace")


class Sight:
    def __init__(self, db: Tx, reader: Principal) -> None:
        self._db, self._reader = db, reader
        self._present_hash = cache(self._look_up_hash)
        self._hides = cache(self._look_up_hiding)

    def _look_up_hash(self, file_id: str) -> str | None:
        file = self._db.get(FileRow, file_id)
        readable = file is not None and files.may_read(self._reader, file)
        return files.current_version(self._db, file).content_hash if file and readable else None

    def _look_up_hiding(self, run_id: str | None) -> bool:
        run = self._db.get(RunRow, run_id) if run_id else None
        return run is not None and not all(map(self._present_hash, run.basis))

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
            case views.RunView():
                run = value.model_copy(update={"citations": [self._quote(each) for each in value.citations]})
                return without_text(run) if self._hides(run.id) else run
            case views.ApprovalView() | views.EffectView() if self._must_judge(value):
                return value
            case views.View() if self._hides(getattr(value, "run_id", None)):
                return without_text(value)
        return value

    def _must_judge(self, record: views.ApprovalView | views.EffectView) -> bool:
        """Whoever decides on an action sees all of it, though never its sources."""
        is_own = record.requester == self._reader.name
        return not is_own or (
            isinstance(record, views.ApprovalView) and record.allow_self and record.status == "pending"
        )

    def _event(self, event: views.Event) -> views.Event:
        noun = event.type.partition(".")[0]
        if (record := event.data.get(noun)) is None:
            return event
        if noun in _EVENT_RECORDS and not record.get("removed"):
            record = self._shown(_EVENT_RECORDS[noun].model_validate(record)).model_dump(mode="json")
        elif noun in _WORDED_EVENTS and self._hides(event.run_id):
            record = {name: value for name, value in record.items() if name == "code" or name.endswith("_id")}
            record["message"] = HIDDEN
        return event.model_copy(update={"data": {noun: record}})

    def _availability(self, file_id: str, content_hash: str | None) -> Availability:
        present = self._present_hash(file_id)
        return "unavailable" if present is None else "current" if present == content_hash else "changed"

    def _quote(self, quote: Quote) -> Quote:
        if quote.file_id is None:
            return quote
        return quote.model_copy(update={"availability": self._availability(quote.file_id, quote.content_hash)})

    def _card(self, card: views.Card) -> views.Card:
        task, row = card.task, self._db.get(CardRow, card.id)
        findings = [
            finding.model_copy(update={"sources": [self._quote(source) for source in finding.sources]})
            for finding in task.findings
        ]
        result = task.result and task.result.model_copy(
            update={"citations": [self._quote(citation) for citation in task.result.citations]}
        )
        is_changed = any(self._availability(*file) == "changed" for file in task.files.items())
        task = task.model_copy(
            update={"findings": findings, "result": result, "basis": "changed" if is_changed else "current"}
        )
        if row is None or self._hides(row.run_id):
            task = hidden_task(task)
        return card.model_copy(update={"task": task, "body": card_body(task)})
