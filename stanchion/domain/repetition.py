"""A model that has nothing more to say may go round in a circle until its output cap stops it."""

import re

_LIST_NUMBER = re.compile(r"^\s*\d+[.)、]")
_PIECE = re.compile(r".*?(?:[.!?](?<!\d\.)\s|[。！？，\n]|$)\s*")
_ROUNDS = 3
_LONGEST_ROUND = 40


def before_the_loop(text: str) -> str | None:
    """`text` up to the end of the first round, if it ends by saying the same thing three times or more."""
    # The last piece is where the cap fell.
    pieces = [piece for piece in _PIECE.findall(text) if piece][:-1]
    said = [_LIST_NUMBER.sub("", piece).strip() for piece in pieces]
    for length in range(1, min(_LONGEST_ROUND, len(said) // _ROUNDS) + 1):
        end = len(said)
        while end > length and said[end - 1] == said[end - 1 - length]:
            end -= 1
        if len(said) - end >= (_ROUNDS - 1) * length:
            return "".join(pieces[:end]).strip()
    return None
