"""Numbers written in words, in English and Chinese."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SMALL, TENS = _SMALL.split(), _TENS.split()
_DIGITS = (
    {word: value for value, word in enumerate(SMALL)}
    | {word: value * 10 for value, word in enumerate(TENS, 2)}
    | {char: value for value, char in enumerate("零一二三四五六七八九")}
    | {char: value for value, char in enumerate("〇壹贰叁肆伍陆柒捌玖")}
    | {"两": 2}
)
_PLACES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000, "hundred": 100}
_GROUPS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "万": 10**4, "亿": 10**8}

_ENGLISH_DIGIT = "|".join([*TENS, *reversed(SMALL)])
_ENGLISH_BELOW_100 = rf"(?:(?:{'|'.join(TENS)})[ -])?(?:{_ENGLISH_DIGIT})(?![a-z])"
_ENGLISH_SCALE = "(?:hundred|thousand|million|billion)(?![a-z])"
ENGLISH = rf"(?<![a-z]){_ENGLISH_BELOW_100}(?: {_ENGLISH_SCALE}(?: (?:and )?{_ENGLISH_BELOW_100})?){{0,6}}"
CHINESE = (
    "[一二两三四五六七八九十壹贰叁肆伍陆柒捌玖拾][零〇一二两三四五六七八九十百千万亿壹贰叁肆伍陆柒捌玖拾佰仟]{0,20}+"
)

ENGLISH_WORDS = (*TENS, *reversed(SMALL), "hundred", "thousand", "million", "billion")

_PART = re.compile(r"[a-z]+|.")


def is_well_formed(words: str) -> bool:
    """Whether English words make one number, as "two thirty" and "hundred five" do not."""
    return bool(re.fullmatch(ENGLISH, " ".join(re.findall("[a-z]+", words.casefold()))))


def read_numeral(text: str) -> int:
    """The value of "45", "forty-five", "一百二十万" or "二〇二七"."""
    if text.isdecimal():
        return int(text)
    parts = _PART.findall(text.casefold())
    if not text.isascii() and all(part in _DIGITS for part in parts):
        return int("".join(str(_DIGITS[part]) for part in parts))
    total = group = digit = 0
    for part in parts:
        if part in _DIGITS:
            digit += _DIGITS[part]
        elif part in _PLACES:
            group, digit = group + (digit or 1) * _PLACES[part], 0
        elif part in _GROUPS:
            size = _GROUPS[part]
            # In 一万亿 the larger group multiplies all that came before it.
            total = (total + group + digit) * size if total < size else total + (group + digit) * size
            group = digit = 0
    return total + group + digit
