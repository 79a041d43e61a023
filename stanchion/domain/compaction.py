"""When a context is summarised, and where it is cut."""

from collections.abc import Sequence

from stanchion.domain.context import NEVER_COMPACTED, Context, EntryKind, Item, Key
from stanchion.domain.messages import Message
from stanchion.domain.text import clip_to_tokens

START_SHARE = 0.8
GOAL_SHARE = 0.6
SUMMARY_SHARE = 0.1
_TRANSCRIPT_SHARE = 0.7
MOST_ROUNDS = 4

_INSTRUCTIONS = (
    "You summarise part of an agent's work, so that it can go on without the original. Keep every fact, figure, id, "
    "passage label, decision and open problem that it may need. Say what was done and what failed. Add nothing."
)


def choose_cut(context: Context, size: int, window: int, rounds: int) -> Key | None:
    """The last item to summarise, or None if the request should go, or fail, as it is."""
    fits = size < window
    if size < START_SHARE * window or rounds >= (1 if fits else MOST_ROUNDS):
        return None
    groups = _groups(context.items)
    if fits and groups and groups[-1][-1].message.role == "tool":
        groups.pop()  # The model has not yet seen these results.
    cut, freed = None, 0
    for group in groups:
        tokens = sum(item.tokens for item in group)
        enough = size - freed <= (GOAL_SHARE - SUMMARY_SHARE) * window
        if cut is not None and (enough or freed + tokens > _TRANSCRIPT_SHARE * window):
            break
        freed += tokens
        if group[0].kind is not EntryKind.SUMMARY:
            cut = group[-1].order
    return cut


def _groups(items: Sequence[Item]) -> list[list[Item]]:
    """What may be summarised, with each call beside its results."""
    groups: list[list[Item]] = []
    for item in items:
        if item.message.role == "tool" and groups:
            groups[-1].append(item)
        elif item.kind not in NEVER_COMPACTED:
            groups.append([item])
    return groups


def compaction_messages(context: Context, through: Key, window: int, instructions: str) -> list[Message]:
    items = [item for item in context.items if item.order <= through and item.kind not in NEVER_COMPACTED]
    questions = [item.message.content for item in context.items if item.kind is EntryKind.QUESTION]
    # Only one oversized batch can pass the share. Each of its parts is then clipped in proportion.
    share = min(1.0, _TRANSCRIPT_SHARE * window / sum(item.tokens for item in items))
    lines = [_line(item.message) for item in items]
    if share < 1:
        lines = [clip_to_tokens(line, int(item.tokens * share)) for line, item in zip(lines, items, strict=True)]
    task = clip_to_tokens(questions[-1], window // 40)
    return [
        Message(role="system", content=f"{_INSTRUCTIONS}\n\n{instructions}".strip()),
        Message(role="user", content=f"# Summarise\n\nThe task: {task}\n\nThe work so far:\n\n" + "\n\n".join(lines)),
    ]


def _line(message: Message) -> str:
    calls = "".join(f"\ncalled {call.name}({call.arguments})" for call in message.tool_calls)
    return f"{message.role}: {message.content}{calls}"
