"""Text from outside, made safe to store and cheap to measure."""

import re
from collections.abc import Sequence
from typing import Any

# PostgreSQL rejects NUL, and a lone surrogate cannot be encoded as UTF-8.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Control characters, which start a terminal's escape sequences, and the marks that make a line read backwards.
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_MESSAGE = 4000


def storable(text: str) -> str:
    # Python knows without looking whether a text is ASCII, and most are.
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def reportable(message: str) -> str:
    """A message from an app or a server, which may be of any length."""
    return storable(message[:_LONGEST_MESSAGE])


def storable_json(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable_json(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item) for item in value]
    return value


def estimate_tokens(text: str) -> int:
    """About four ASCII characters a token, and one token for each Chinese character."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return (len(text) * 2 + extra_bytes * 3 + 7) // 8


def shorten(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"


def clip_to_bytes(text: str, size: int) -> str:
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")


def clip_to_tokens(text: str, tokens: int) -> str:
    text = text[: tokens * 4]
    while (estimate := estimate_tokens(text)) > tokens:
        text = text[: len(text) * tokens // estimate]
    return text


def fair_shares(sizes: Sequence[int], room: int) -> list[int]:
    """How much of the room each gets: the small ones all that they need, and the large ones equal parts of the rest."""
    shares = [0] * len(sizes)
    for served, position in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        shares[position] = min(sizes[position], room // (len(sizes) - served))
        room -= shares[position]
    return shares


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
