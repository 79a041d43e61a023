"""Writes the numbers of automatic lists. Styles have the names that Word gives them."""

from collections.abc import Callable
from functools import partial
from string import ascii_lowercase

from stanchion.review.numerals import SMALL, TENS

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5}
_ROMAN |= {"iv": 4, "i": 1}
_IRREGULAR_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_IRREGULAR_ORDINALS |= {"nine": "ninth", "twelve": "twelfth"}
_HAN_DIGITS = "〇一二三四五六七八九"
_RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя"
# Past this every style is written in digits, so that a huge start value cannot make a huge label.
_MAX_STYLED = 3999


def write_list_number(number: int, style: str) -> str:
    """A style that is not known here, or that cannot write `number`, gives digits."""
    if style in ("none", "bullet"):
        return ""
    if style == "decimalZero":
        return f"{number:02}"
    return _STYLES[style](number) if style in _STYLES and 0 < number <= _MAX_STYLED else str(number)


def _repeated(symbols: str, number: int) -> str:
    """After z come aa, bb and cc."""
    repeats, position = divmod(number - 1, len(symbols))
    return symbols[position] * (repeats + 1)


def _base_26(number: int) -> str:
    """After z come aa, ab and ac."""
    higher, position = divmod(number - 1, 26)
    return (_base_26(higher) if higher else "") + ascii_lowercase[position]


def _listed(symbols: str, number: int) -> str:
    return symbols[number - 1] if number <= len(symbols) else str(number)


def _digit_by_digit(digits: str, number: int) -> str:
    return "".join(digits[int(digit)] for digit in str(number))


def _roman(number: int) -> str:
    text = ""
    for letters, value in _ROMAN.items():
        count, number = divmod(number, value)
        text += letters * count
    return text


def _ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def _in_words(number: int) -> str:
    if number < len(SMALL):
        return SMALL[number]
    if number < 100:
        return TENS[number // 10 - 2] + (f"-{_in_words(number % 10)}" if number % 10 else "")
    unit, name = (100, "hundred") if number < 1000 else (1000, "thousand")
    return f"{_in_words(number // unit)} {name}" + (f" {_in_words(number % unit)}" if number % unit else "")


def _ordinal_in_words(number: int) -> str:
    words = _in_words(number)
    last = words.replace("-", " ").split()[-1]
    regular = f"{last[:-1]}ieth" if last.endswith("y") else f"{last}th"
    return words.removesuffix(last) + _IRREGULAR_ORDINALS.get(last, regular)


def _counted(digits: str, units: str, number: int) -> str:
    text = ""
    for power, digit in zip(range(len(str(number)) - 1, -1, -1), map(int, str(number)), strict=True):
        if digit:
            text += digits[digit] + (units[power - 1] if power else "")
        elif not text.endswith(digits[0]):
            text += digits[0]
    return text.rstrip(digits[0])


def _chinese(number: int) -> str:
    text = _counted("零" + _HAN_DIGITS[1:], "十百千", number)
    return text[1:] if text.startswith("一十") else text


def _japanese(number: int) -> str:
    return _chinese(number).replace("零", "").replace("一十", "十").replace("一百", "百").replace("一千", "千")


_STYLES: dict[str, Callable[[int], str]] = {
    "lowerLetter": partial(_repeated, ascii_lowercase),
    "upperLetter": partial(_repeated, ascii_lowercase.upper()),
    # OpenDocument and HTML count this way. Word has no name for it.
    "lowerAlpha": _base_26,
    "upperAlpha": lambda number: _base_26(number).upper(),
    "lowerRoman": _roman,
    "upperRoman": lambda number: _roman(number).upper(),
    "ordinal": _ordinal,
    "cardinalText": lambda number: _in_words(number).capitalize(),
    "ordinalText": lambda number: _ordinal_in_words(number).capitalize(),
    "chicago": partial(_repeated, "*†‡§"),
    "numberInDash": "- {} -".format,
    "russianLower": partial(_repeated, _RUSSIAN),
    "russianUpper": partial(_repeated, _RUSSIAN.upper()),
    "chineseCounting": _chinese,
    "chineseCountingThousand": _chinese,
    "taiwaneseCounting": _chinese,
    "taiwaneseCountingThousand": _chinese,
    "japaneseCounting": _japanese,
    "chineseLegalSimplified": partial(_counted, "零壹贰叁肆伍陆柒捌玖", "拾佰仟"),
    "ideographLegalTraditional": partial(_counted, "零壹貳參肆伍陸柒捌玖", "拾佰仟"),
    "ideographDigital": partial(_digit_by_digit, _HAN_DIGITS),
    "ideographTraditional": partial(_listed, "甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": partial(_listed, "子丑寅卯辰巳午未申酉戌亥"),
    "decimalEnclosedCircle": partial(_listed, "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
    "decimalEnclosedCircleChinese": partial(_listed, "①②③④⑤⑥⑦⑧⑨⑩"),
    "decimalEnclosedParen": "({})".format,
    "decimalEnclosedFullstop": "{}.".format,
    "decimalFullWidth": partial(_digit_by_digit, "０１２３４５６７８９"),
    "ganada": partial(_listed, "가나다라마바사아자차카타파하"),
    "chosung": partial(_listed, "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
}
