"""Numbers whose words and digits disagree, as in "forty-five (60) days"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from stanchion.review import numerals
from stanchion.review.excerpts import Document
from stanchion.review.proofs.proof import Proof

_DIGITS = r"(?P<digits>\d{1,3}(?:[,. ]\d{3}){1,5}(?:[.,]\d\d?)?|\d{1,15}(?:[.,]\d\d?)?)"
_FIGURE = rf"(?P<sign>(?:US ?)?[$€£]|USD|EUR|GBP)? ?{_DIGITS} ?(?P<percent>%)?"
_WORD = rf"(?:{'|'.join(numerals.ENGLISH_WORDS)})\b"
_WORDS = (
    rf"\b(?P<words>{_WORD}(?:(?:[ ‐‑–-]{{1,2}}"
    rf"|(?:(?<=hundred)|(?<=thousand)|(?<=illion)),? (?:and )?){_WORD}){{0,20}}+)"
    r"(?: (?:U\.?S\.? )?(?P<unit>dollars?|euros?|pounds?|per ?cent))?(?: only)?"
)
_CHINESE_WORDS = (
    rf"(?P<words>{numerals.CHINESE})(?P<unit>[元圆])?(?P<change>(?:零?[壹贰叁肆伍陆柒捌玖][角分]){{0,2}})[整正]?"
)
_CHINESE_FIGURE = rf"(?:人民币|RMB)? ?(?P<sign>[¥￥])? ?{_DIGITS} ?(?P<scale>万|亿)?(?P<yuan>元)?整?"
_ENGLISH_FORMS = [
    re.compile(rf"{_WORDS} ?\( ?{_FIGURE} ?\)", re.IGNORECASE),
    re.compile(rf"(?<![\w.,/-]){_FIGURE} ?\({_WORDS}\)", re.IGNORECASE),
]
_CHINESE_FORMS = [
    re.compile(rf"{_CHINESE_WORDS} ?[(（](?:小写[:：]?)? ?{_CHINESE_FIGURE}[)）]"),
    re.compile(rf"(?<![\d.,]){_CHINESE_FIGURE} ?[(（](?:大写[:：]?)? ?(?:人民币)?{_CHINESE_WORDS}[)）]"),
    re.compile(rf"大写[)）]?[:：]? ?(?:人民币)?{_CHINESE_WORDS}[ ,，;；|]*[(（]?小写[)）]?[:：]? ?{_CHINESE_FIGURE}"),
    re.compile(rf"(?<![\d.,]){_CHINESE_FIGURE}[ ,，;；]*大写[:：]? ?(?:人民币)?{_CHINESE_WORDS}"),
]
_BRACKET = re.compile(r"[(（]|大写")
# The words are then the end of a longer number, or they name a thing and count nothing.
_PART_OR_NAME = re.compile(
    r"(?:\b(?:point|half|\w*(?:[^ier]ty|irty|ou?rty|nety|teen)|(?:halves|quarters?|thirds?|\w+ths?) of|\d+"
    r"|phase|year|level|tier"
    r"|part|section|article|clause|schedule|exhibit|step|day|number|no\.)[ -]|\w[/-]|[点之第分百千万零佰仟几两\d])$",
    re.IGNORECASE,
)
_COUNTS_SOMETHING = re.compile(r"[ -]?[^\W\d]")
# "一万五" is 15,000 in speech.
_CLIPPED = re.compile(r"[百千万佰仟][^零十百千万亿拾佰仟]$")


def check_spelling(document: Document) -> Iterator[Proof]:
    for passage in document.passages:
        text = passage.text
        if not _BRACKET.search(text):
            continue
        found = [(match, _english(match)) for form in _ENGLISH_FORMS for match in form.finditer(text)]
        if not text.isascii():
            found += [(match, _chinese(match)) for form in _CHINESE_FORMS for match in form.finditer(text)]
        for match, value in found:
            if value is None or _PART_OR_NAME.search(text, max(match.start("words") - 20, 0), match.start("words")):
                continue
            scale = numerals.read_numeral(f"一{match.groupdict().get('scale') or ''}")
            if all(value != reading * scale for reading in _readings(match["digits"])):
                stated = match["digits"] + (match.groupdict().get("scale") or "")
                source = document.sentence_at(passage, *match.span())
                yield Proof(
                    "words", stated, f"{value:,f}", (source,), match["words"] + (match.groupdict().get("change") or "")
                )


def _readings(digits: str) -> Iterator[Decimal]:
    for decimal, group in (".,", ",."):
        plain = digits.replace(group, "").replace(" ", "").replace(decimal, ".")
        if plain.count(".") < 2 and not re.search(rf"\{group}\d\d?$", digits):
            yield Decimal(plain)


def _english(match: re.Match[str]) -> Decimal | None:
    """None unless the words and the digits are plainly meant to be one number."""
    words, unit = match["words"].casefold(), (match["unit"] or "").casefold()
    is_large = bool(re.search("hundred|thousand|illion", words))
    if unit and unit.startswith("per") != bool(match["percent"]):
        return None
    if not unit and not is_large and (match["sign"] or match["percent"]):
        return None  # "Option two ($500)"
    if not (unit or is_large or _COUNTS_SOMETHING.match(match.string, match.end())):
        return None  # A footnote's mark.
    if not is_large and re.fullmatch(r"(?:19|20)\d\d", match["digits"]):
        return None
    return Decimal(numerals.read_numeral(words)) if numerals.is_well_formed(words) else None


def _chinese(match: re.Match[str]) -> Decimal | None:
    is_money = match["unit"] or "写" in match[0]
    if _CLIPPED.search(match["words"]) or not (
        is_money or re.match("[个日天年月周份次名%]", match.string[match.end() :][:1])
    ):
        return None
    change = re.findall("(.)([角分])", match["change"])
    cents = sum(numerals.read_numeral(digit) * (10 if place == "角" else 1) for digit, place in change)
    return numerals.read_numeral(match["words"]) + Decimal(cents) / 100
