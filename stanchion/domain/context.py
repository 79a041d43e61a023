"""A role's context: an append-only list of entries, folded into the messages that a model gets."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from stanchion.domain.messages import Message
from stanchion.domain.text import estimate_tokens

# The run's number in its conversation, and the slot within that run.
Key = tuple[int, int]

SYSTEM_SLOT, BRIEFING_SLOT, QUESTION_SLOT, FIRST_FREE_SLOT = range(4)


class EntryKind(StrEnum):
    SYSTEM = "system"
    BRIEFING = "briefing"
    QUESTION = "question"
    SUPPLEMENT = "supplement"
    NOTE = "note"
    FEEDBACK = "feedback"
    REPLY = "reply"
    RESULT = "result"
    CUT_RESULT = "cut_result"
    ANSWER = "answer"
    STATUS = "status"
    EDIT = "edit"
    SUMMARY = "summary"


OWN_RUN_ONLY = frozenset({EntryKind.SYSTEM, EntryKind.BRIEFING})
# What is left of a run whose sources can no longer be read.
USERS_WORDS = frozenset({EntryKind.QUESTION, EntryKind.SUPPLEMENT, EntryKind.STATUS, EntryKind.EDIT})
# What is left of a run that is too old to come in full.
LASTING = USERS_WORDS | {EntryKind.ANSWER}
NEVER_COMPACTED = OWN_RUN_ONLY | {EntryKind.QUESTION, EntryKind.SUPPLEMENT, EntryKind.NOTE}


@dataclass(frozen=True, slots=True)
class Entry:
    key: Key
    kind: EntryKind
    body: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Item:
    key: Key
    kind: EntryKind
    message: Message
    tokens: int
    # Where it stands. A summary stands where the last item that it replaced stood.
    order: Key


def message_tokens(message: Message) -> int:
    calls = sum(estimate_tokens(call.name + call.arguments) + 8 for call in message.tool_calls)
    return estimate_tokens(message.content) + calls + 4


@dataclass(frozen=True)
class Context:
    items: tuple[Item, ...] = ()
    last: Key = (-1, -1)
    tokens: int = 0
    call_ids: frozenset[str] = frozenset()
    has_cut_result: bool = False

    @property
    def messages(self) -> list[Message]:
        return [item.message for item in self.items]

    def extended(self, entries: Iterable[Entry]) -> "Context":
        items, last, call_ids, has_cut = list(self.items), self.last, self.call_ids, self.has_cut_result
        for entry in entries:
            last = entry.key
            if entry.kind is EntryKind.EDIT:
                _edit(items, entry.body)
            elif entry.kind is EntryKind.SUMMARY:
                items = _summarised(items, entry)
            else:
                item = _item(entry, Message(**entry.body), entry.key)
                _add(items, item)
                has_cut = has_cut or entry.kind is EntryKind.CUT_RESULT
                if item.message.tool_calls:
                    call_ids = call_ids | {call.id for call in item.message.tool_calls}
        return Context(tuple(items), last, sum(item.tokens for item in items), call_ids, has_cut)


def _item(entry: Entry, message: Message, order: Key) -> Item:
    return Item(entry.key, entry.kind, message, message_tokens(message), order)


def _add(items: list[Item], item: Item) -> None:
    if item.kind is EntryKind.SYSTEM:
        items.insert(0, replace(item, order=(-1, -1)))
    # A hook that adds its note before every call must not fill the window with it.
    elif item.kind is not EntryKind.NOTE or not any(
        other.kind is EntryKind.NOTE and other.message == item.message for other in items
    ):
        items.append(item)


def _edit(items: list[Item], edit: dict[str, Any]) -> None:
    target = tuple(edit["target"])
    for position in reversed(range(len(items))):
        item = items[position]
        if item.key != target:
            continue
        if "content" in edit:
            message = item.message.model_copy(update={"content": edit["content"]})
        else:
            calls = list(item.message.tool_calls)
            calls[edit["position"]] = calls[edit["position"]].model_copy(update={"arguments": edit["arguments"]})
            message = item.message.model_copy(update={"tool_calls": calls})
        items[position] = replace(item, message=message, tokens=message_tokens(message))
        return


def _summarised(items: list[Item], entry: Entry) -> list[Item]:
    through: Key = tuple(entry.body["through"])
    kept = [item for item in items if item.order <= through and item.kind in NEVER_COMPACTED]
    summary = _item(entry, Message(role="user", content=entry.body["content"]), through)
    return [*kept, summary, *(item for item in items if item.order > through)]
