"""When a context is summarised, and where it is cut."""

from collections.abc import Sequence

from stanchion.domain import prompts
from stanchion.domain.context import NEVER_COMPACTED, Context, EntryKind, Item, Key
from stanchion.domain.failure import Failure
from stanchion.domain.messages import Message
from stanchion.domain.text import clip_to_tokens, estimate_tokens, fair_shares

START_SHARE = 0.8
GOAL_SHARE = 0.6
MOST_ROUNDS = 4
_SUMMARY_SHARE = 0.1
_TRANSCRIPT_SHARE = 0.7
_TASK_SHARE = 0.025
_LONGEST_SUMMARY_TOKENS = 4000
_CLIPPED = " […]"

_RESPONSES = frozenset({EntryKind.RESULT, EntryKind.CUT_RESULT, EntryKind.FEEDBACK})


def summary_tokens(window: int) -> int:
    return min(int(window * _SUMMARY_SHARE), _LONGEST_SUMMARY_TOKENS)


def summary_failure(text: str, window: int) -> Failure | None:
    """A summary outlasts its run, so one that is of no use must not replace anything."""
    if not text.strip():
        return Failure(code="model_error", message="The model gave no summary. Try again, or use another model.")
    if estimate_tokens(text) > GOAL_SHARE * window:
        return Failure(code="context_overflow", message="The summary would fill the window again. Use another model.")
    return None


def choose_cut(context: Context, size: int, window: int, rounds: int) -> Key | None:
    """The last item to summarise, or None if the request should go, or fail, as it is."""
    fits = size < window
    if size < START_SHARE * window or rounds >= (1 if fits else MOST_ROUNDS):
        return None
    if sum(item.tokens for item in context.items if item.kind in NEVER_COMPACTED) >= window:
        return None  # No summary could make it fit, so none is paid for.
    groups = _groups(context.items)
    if fits and groups and groups[-1][-1].kind in _RESPONSES:
        groups.pop()  # The model has not yet seen these.
    cut, freed = None, 0
    for group in groups:
        tokens = sum(item.tokens for item in group)
        enough = size - freed + summary_tokens(window) <= GOAL_SHARE * window
        if cut is not None and (enough or freed + tokens > _TRANSCRIPT_SHARE * window):
            break
        freed += tokens
        # A summary of nothing but a summary would be no progress.
        if group[-1].kind is not EntryKind.SUMMARY:
            cut = group[-1].order
    return cut


def _groups(items: Sequence[Item]) -> list[list[Item]]:
    """What may be summarised, with each reply beside the results or feedback that it got."""
    groups: list[list[Item]] = []
    for item in items:
        if item.kind in _RESPONSES and groups:
            groups[-1].append(item)
        elif item.kind not in NEVER_COMPACTED:
            groups.append([item])
    return groups


def compaction_messages(context: Context, through: Key, window: int, instructions: str) -> list[Message]:
    lines = [_line(item.message) for item in context.items if item.is_summarised_by(through)]
    question = next(item for item in reversed(context.items) if item.kind is EntryKind.QUESTION)
    task = clip_to_tokens(question.message.content, int(window * _TASK_SHARE))
    transcript = "\n\n".join(_fitted(lines, int(window * _TRANSCRIPT_SHARE)))
    return [
        Message(role="system", content=prompts.summariser(summary_tokens(window), instructions)),
        Message(role="user", content=prompts.work_to_summarise(task, transcript)),
    ]


def _line(message: Message) -> str:
    calls = "".join(f"\ncalled {call.name}({call.arguments})" for call in message.tool_calls)
    return f"{message.role}: {message.content}{calls}"


def _fitted(lines: list[str], room: int) -> list[str]:
    """Only one oversized batch can pass the room. Its longest parts are then clipped, and the short ones stay whole."""
    sizes = [estimate_tokens(line) for line in lines]
    return [
        line if share == size else clip_to_tokens(line, max(share - estimate_tokens(_CLIPPED), 0)) + _CLIPPED
        for line, size, share in zip(lines, sizes, fair_shares(sizes, room), strict=True)
    ]
