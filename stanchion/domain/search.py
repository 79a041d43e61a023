"""Ranked keyword search over English and Chinese text, with no index to keep."""

import heapq
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{CJK}]+)|(\d+(?:[.,]\d+)*|[^\W\d_{CJK}][^\W_{CJK}]*)")
_STOP_WORDS = """
    a about all also am an and any are as at be been being but by can could did do does for from had has have he her
    his how i if in into is it its many may me much must my of on or our s shall she should so than that the their
    them then there these they this those to us was we were what when where which who whom why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# The first ending that fits is replaced.
_PLURALS = (("ies", "y"), ("ss", "ss"), ("us", "us"), ("s", ""))
_ENDINGS = (
    ("ied", "y"),
    ("eed", "ee"),
    ("ing", ""),
    ("ed", ""),
    ("ment", ""),
    ("ery", "er"),
    ("val", "v"),
    ("able", ""),
)

# BM25's usual constants.
_SATURATION = 1.2
_LENGTH_WEIGHT = 0.75


@lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Light enough that "deliver", "delivered" and "deliveries" meet, and little else does."""
    if word[0].isdigit():
        return word.replace(",", "")
    for endings in (_PLURALS, _ENDINGS):
        for ending, replacement in endings:
            if word.endswith(ending) and len(word) - len(ending) + len(replacement) >= 3:
                word = word.removesuffix(ending) + replacement
                break
    if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    return word


def terms(text: str, ignore: frozenset[str] = STOP_WORDS) -> list[str]:
    """Stemmed words, and each pair of neighbouring Chinese, Japanese or Korean characters."""
    found: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        if run:
            found.extend(run[at : at + 2] for at in range(max(len(run) - 1, 1)))
        elif word not in ignore:
            found.append(stem(word))
    return found


def rank(query: str, texts: Iterable[str], limit: int) -> list[int]:
    """The positions of the best matches, best first and earliest among equals."""
    ignore = STOP_WORDS if terms(query) else frozenset()
    wanted = set(terms(query, ignore))
    # A lone character is in no pair, so it is looked for in the text itself.
    characters = {term for term in wanted if re.fullmatch(f"[{CJK}]", term)}
    matches: list[tuple[int, int, Counter[str]]] = []
    texts_with: Counter[str] = Counter()
    count = total_length = 0
    for position, text in enumerate(texts):
        found = terms(text, ignore)
        count += 1
        total_length += len(found)
        hits = [term for term in found if term in wanted]
        if characters:
            hits += [character for character in text if character in characters]
        if hits:
            matches.append((position, len(found), Counter(hits)))
            texts_with.update(set(hits))
    rarity = {term: math.log(1 + (count - n + 0.5) / (n + 0.5)) for term, n in texts_with.items()}

    def score(match: tuple[int, int, Counter[str]]) -> float:
        _, length, hits = match
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * length * count / total_length)
        return math.fsum(rarity[term] * n / (n + damping) for term, n in hits.items())

    return [position for position, _, _ in heapq.nlargest(limit, matches, key=score)]
