"""A role's context: an append-only list of entries, folded into the messages that a model gets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

from stanchion.domain.messages import Message
from stanchion.domain.streaks import Streak
from stanchion.domain.text import estimate_tokens

# The run's number in its conversation, and the slot within that run.
Key = tuple[int, int]

SYSTEM_SLOT, BRIEFING_SLOT, QUESTION_SLOT, FIRST_FREE_SLOT = range(4)
_FRONT: Key = (-1, -1)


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
    # A model's server has shown that it takes fewer tokens than its window was thought to hold.
    WINDOW = "window"


OWN_RUN_ONLY = frozenset({EntryKind.SYSTEM, EntryKind.BRIEFING})
# What is left of a run whose sources can no longer be read.
USERS_WORDS = frozenset({EntryKind.QUESTION, EntryKind.SUPPLEMENT, EntryKind.STATUS, EntryKind.EDIT})
# What is left of a run that is too old to come in full.
LASTING = USERS_WORDS | {EntryKind.ANSWER}
WORD_FOR_WORD = OWN_RUN_ONLY | {EntryKind.QUESTION, EntryKind.SUPPLEMENT, EntryKind.NOTE}
RESPONSES = frozenset({EntryKind.RESULT, EntryKind.CUT_RESULT, EntryKind.FEEDBACK})


class Cut(NamedTuple):
    """What a summary replaces."""

    through: Key
    # The number of the first run whose questions and notes stay word for word.
    kept_from: int = 0

    @classmethod
    def of(cls, stored: dict[str, Any]) -> "Cut":
        return cls(tuple(stored["through"]), stored.get("kept_from", 0))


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
    # The number of the last run that added it. Only a note can be added again.
    run: int

    def is_kept(self, kept_from: int) -> bool:
        return self.kind in WORD_FOR_WORD and self.run >= kept_from

    def is_summarised_by(self, cut: Cut) -> bool:
        return self.order <= cut.through and not self.is_kept(cut.kept_from)


def message_tokens(message: Message) -> int:
    calls = sum(estimate_tokens(call.name + call.arguments) + 8 for call in message.tool_calls)
    return estimate_tokens(message.content) + calls + 4


@dataclass(frozen=True)
class Context:
    items: tuple[Item, ...] = ()
    last: Key = (-1, -1)
    tokens: int = 0
    call_ids: frozenset[str] = frozenset()
    # By their text as first written, so that a note is still known after a hook has edited it.
    notes: Mapping[str, Key] = field(default_factory=dict)
    has_cut_result: bool = False
    streak: Streak = field(default_factory=Streak)
    # By model.
    windows: Mapping[str, int] = field(default_factory=dict)

    @property
    def messages(self) -> list[Message]:
        return [item.message for item in self.items]

    def extended(self, entries: Iterable[Entry]) -> "Context":
        # Every turn comes here, so the earlier items are walked only by built-ins.
        items = dict(zip(map(attrgetter("key"), self.items), self.items, strict=True))
        last, call_ids, notes, has_cut = self.last, set(self.call_ids), dict(self.notes), self.has_cut_result
        streak, windows = self.streak, self.windows
        for entry in entries:
            last = entry.key
            if entry.kind is EntryKind.EDIT:
                _edit(items, entry.body)
            elif entry.kind is EntryKind.SUMMARY:
                items = _summarised(items, entry)
            elif entry.kind is EntryKind.WINDOW:
                windows = {**windows, entry.body["model"]: entry.body["tokens"]}
            # A hook that adds its note before every call must not fill the window with it.
            elif entry.kind is EntryKind.NOTE and (same := items.get(notes.get(entry.body["content"], entry.key))):
                items[same.key] = replace(same, run=entry.key[0])
            else:
                message = Message(**entry.body)
                items[entry.key] = _item(entry, message, _FRONT if entry.kind is EntryKind.SYSTEM else entry.key)
                call_ids.update(call.id for call in message.tool_calls)
                has_cut = has_cut or entry.kind is EntryKind.CUT_RESULT
                streak = _followed(streak, entry.kind, message)
                if entry.kind is EntryKind.NOTE:
                    notes[message.content] = entry.key
        ordered = tuple(sorted(items.values(), key=attrgetter("order")))
        tokens = sum(map(attrgetter("tokens"), ordered))
        return Context(ordered, last, tokens, frozenset(call_ids), notes, has_cut, streak, windows)


def _followed(streak: Streak, kind: EntryKind, message: Message) -> Streak:
    if kind is EntryKind.REPLY:
        return streak.after_reply(message)
    if kind is EntryKind.CUT_RESULT:
        return streak.after_response(message.content.rpartition("\n")[0])  # Its last line names the operation.
    if kind in RESPONSES:
        return streak.after_response(message.content)
    return Streak() if kind in (EntryKind.QUESTION, EntryKind.SUPPLEMENT) else streak


def _item(entry: Entry, message: Message, order: Key) -> Item:
    return Item(entry.key, entry.kind, message, message_tokens(message), order, entry.key[0])


def _edit(items: dict[Key, Item], edit: dict[str, Any]) -> None:
    # Edits last longer in history than most of what they change.
    if (item := items.get(tuple(edit["target"]))) is None:
        return
    if "content" in edit:
        message = item.message.model_copy(update={"content": edit["content"]})
    else:
        calls = list(item.message.tool_calls)
        calls[edit["position"]] = calls[edit["position"]].model_copy(update={"arguments": edit["arguments"]})
        message = item.message.model_copy(update={"tool_calls": calls})
    items[item.key] = replace(item, message=message, tokens=message_tokens(message))


def _summarised(items: dict[Key, Item], entry: Entry) -> dict[Key, Item]:
    cut = Cut.of(entry.body)
    kept = {key: item for key, item in items.items() if not item.is_summarised_by(cut)}
    return {**kept, entry.key: _item(entry, Message(role="user", content=entry.body["content"]), cut.through)}
