"""Whether a value stands in a text or a field. It is strict: a figure's sign counts, and a part is never the whole."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from stanchion.domain.evidence import fields_of, keys_of

Span = tuple[int, int]

# A sign stands outside the currency, so one that is not known here would hide it.
_NAMES = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|HKD|INR|CAD|AUD|SEK|NOK|DKK|PLN|AED|ARS|BDT|BGN|BHD|BRL|CLP|COP|CZK|EGP|HUF|IDR|ILS|"
    "ISK|KES|KRW|KWD|MXN|MYR|NGN|NZD|PEN|PHP|PKR|QAR|RON|RUB|SAR|SGD|THB|TRY|TWD|UAH|VND|ZAR|"
    r"[Ee]uros?|(?:Rs|Rp|S?Fr|kr)\.?|zł|Kč|Ft|lei|[A-Z]{1,3}[$¥]"
)
_SYMBOL = "[$£¥￥฿\u20a0-\u20c0]"
_MINUS = "-−–‐‑－‒﹣"
# Never surely a sign, but typed or recognised in place of one.
_LONG_DASH = "—―"
# An account or card number, printed in fours.
_GROUPED = r"(?:[A-Z]{2}\d\d(?: [A-Z]{4})?|\d{4})(?: (?=[A-Z]*\d)[A-Z\d]{4}\b){2,}(?: \d{1,3}\b(?![.,]\d))?"
_ACCOUNT = re.compile(rf"\b{_GROUPED}", re.ASCII)
_FIGURE = re.compile(
    rf"\b{_GROUPED}|(?P<open>\( ?)?"
    # Set off by a space, a dash is a sign only where it opens a cell. A row of dashes or dots only leads the eye.
    rf"(?P<minus>− |(?<=[:|] )[{_MINUS}] |(?<!-)[{_MINUS}])?"
    rf"(?:(?P<before>{_SYMBOL}|\b(?:{_NAMES})) ?(?P<inner>[{_MINUS}]|\( ?)?)?"
    r"(?P<digits>(?:(?<!\.)\.)?\d++(?:[.,'’]\d++| \d{3}(?!\d))*+)"
    rf"(?P<no_cents>[.,][{_MINUS}]{{1,2}}(?!\w))?(?: ?(?P<after>{_SYMBOL}|{_NAMES})(?![A-Za-z]))?"
    rf"(?:(?P<bracket> ?\))|(?P<credit>[{_MINUS}](?![\w-])| ?CR\b))?",
    re.ASCII,
)
_FIXED_SPACE = re.compile("[\u00a0\u2007\u2009\u202f]")
# The marks between thousands that go with each decimal mark. So "4,200" is thousands, and "4.200" a fraction.
_SPELLINGS = [
    (re.compile(rf"(0?|[1-9]\d*|[1-9]\d{{0,2}}(?:[{groups}'’\s]\d{{3}})+{more})(?:[{point}](\d+))?"))
    for groups, point, more in ((",", ".", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (".", ",", ""))
]
_SCALE = re.compile(r" ?(?:(?i:thousand|million|billion|trillion|mn|bn|mio|lakh|crore)\b|Cr\b|[千万亿百])")
_PER_UNIT = re.compile(r"/[a-z]")
_SPELT_OUT = re.compile(r"(?:dollars|euros?|pounds) $", re.IGNORECASE)
# What stands around a figure and leaves its reading in doubt is looked for within this many characters.
_NEAR = 80
_SUM = (
    r"(?i:\b(?:(?:sub)?total|sum|amount|due|balance|montant|somme|summ[ae]|\w*betrag|belopp|beløp|razem|kwota|celkem"
    r"|yhteensä|итого|сумма)\b)"
)
_NAMED_AS_A_SUM = re.compile(rf"{_SUM}[^\d|:\n]{{0,30}}(?::| is| est) $")
_QUANTITY = re.compile(r"(?i:qty|qté|quant|menge|anzahl|antal)[^|:\n]*: $")
_TWO_FIGURES = re.compile(r" [1-9]")
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_COMMA = re.compile(r"\d,\d\d(?![.,]?\d)")
_CURRENCY = rf"(?:{_SYMBOL}|{_NAMES})"
_CELL_START, _CELL_END, _NAME = r"(?:^|\| )", r"(?: \||$)", r"[^|\n]*: "
_SIGN_COLUMN = r"(?i:sign|vorzeichen|\+/?-|±): "
_LONE_SIGN = rf"(?:{_CURRENCY} ?)?[{_MINUS}(](?: ?{_CURRENCY})?"
_CURRENCY_CELL = rf"(?:(?:{_NAME})?{_CURRENCY} \| )?"
# A dash in a column that has a name of its own, beside a figure that has one too, stands for an empty cell.
_SIGN_CELL_BEFORE = re.compile(
    rf"{_CELL_START}(?:(?:{_SIGN_COLUMN})?{_LONE_SIGN}(?: \| {_CURRENCY_CELL}(?:{_NAME})?|: )"
    rf"|{_NAME}{_LONE_SIGN} \| {_CURRENCY_CELL})$"
)
_SIGN_CELL_AFTER = re.compile(
    rf"(?: \| (?:{_NAME})?{_CURRENCY})?(?: (?:\| (?:{_SIGN_COLUMN})?)?[{_MINUS})]"
    rf"| \| (?:{_NAME})?(?:CR|Cr)){_CELL_END}",
    re.MULTILINE,
)
_LOOSE_DASH = re.compile(rf"(?<![{_MINUS}{_LONG_DASH}])(?:[{_MINUS}]\s+|[{_LONG_DASH}]\s*)$")
_WORDS_FOLLOW = re.compile(r" [^\W\d]")
_PLAIN_NUMBER = re.compile(r"-?\d{1,60}(?:\.\d{1,60})?", re.ASCII)
# Chinese has no spaces, so its characters end no word.
_LETTER = r"[^\W\u2e80-\u9fff]"
_JOINT = rf"[{_MINUS}./@+'’]"
_GOES_ON = re.compile(rf"(?<={_LETTER}){_JOINT}?{_LETTER}|(?<=\d)[,:]\d")
_WENT_BEFORE = re.compile(rf"(?:(?<={_LETTER})|(?<={_LETTER}{_JOINT})){_LETTER}|(?:(?<=\d[,:])|(?<=\^))\d")
_NOT_BARE = re.compile(r"[\W_]+")
# A text this long does not turn up inside another by chance.
_DISTINCTIVE = 8


def bare(text: str) -> str:
    return _NOT_BARE.sub("", text).casefold()


class Figure(NamedTuple):
    number: Decimal
    match: re.Match[str]
    # The text as it was given, with its fixed spaces.
    written: str

    @property
    def span(self) -> Span:
        return self.match.span("digits")

    @property
    def is_in_doubt(self) -> bool:
        """Whether it can also be read as another number. It then shows none."""
        return self._may_be_two() or self._may_be_signed() or self._may_have_a_decimal_comma()

    @property
    def readings(self) -> set[Decimal]:
        """All that it or a part of it could be taken for, without a sign."""
        digits = self.match["digits"]
        spellings = (each.fullmatch(part) for part in (digits, *digits.split()) for each in _SPELLINGS)
        return {_number_spelt(spelt) for spelt in spellings if spelt}

    @property
    def _before(self) -> str:
        start = self.match.start()
        return self.match.string[max(start - _NEAR, 0) : start].rpartition("\n")[2]

    def _may_be_two(self) -> bool:
        """In "2 206.00" a quantity may stand beside a price. A fixed space parts nothing, and 000 is no figure."""
        if not _TWO_FIGURES.search(self.written, *self.span) or self.match["before"]:
            return False
        is_bracketed = self.match["open"] and self.match["bracket"]
        return not is_bracketed and (not _NAMED_AS_A_SUM.search(self._before) or bool(_QUANTITY.search(self._before)))

    def _may_be_signed(self) -> bool:
        """A dash that stands apart is a minus sign, an empty cell or punctuation."""
        before, text, end = self._before, self.match.string, self.match.end()
        if self.number <= 0:
            return False
        if _SIGN_CELL_BEFORE.search(before) or _SIGN_CELL_AFTER.match(text, end):
            return True
        is_bullet = len(before.strip()) == 1 and _WORDS_FOLLOW.match(text, end)
        return bool(_LOOSE_DASH.search(before)) and not is_bullet

    def _may_have_a_decimal_comma(self) -> bool:
        """Beside "3,50", neither "1,250" nor "4.200" can be read the English way."""
        digits = self.match["digits"]
        is_english = _THOUSANDS_OR_FRACTION.fullmatch(digits) and ("," in digits or not _is_whole_euros(self.match))
        return bool(is_english and _DECIMAL_COMMA.search(self.written))


def _figures_in(written: str) -> Iterator[Figure]:
    """Not the digits of a date, a reference such as INV-4200, an account, or a figure such as "4.2 million"."""
    text = _plainly_spaced(written)
    for match in _FIGURE.finditer(text):
        if not match["digits"]:
            continue
        end = match.end("digits")
        first = match.end("open") if match["open"] else match.start()
        is_joined = first > 0 and re.match(_LETTER, text[first - 1]) and (match["minus"] or text[first] == ".")
        if is_joined or _WENT_BEFORE.match(text, first) or _SCALE.match(text, end):
            continue
        is_rate = match["before"] and _PER_UNIT.match(text, end)
        if match.end() == end and _GOES_ON.match(text, end) and not is_rate:
            continue
        if spelt := _spelling_of(match):
            number = _number_spelt(spelt)
            yield Figure(number.copy_negate() if _is_negative(match) else number, match, written)


def _plainly_spaced(text: str) -> str:
    return _FIXED_SPACE.sub(" ", text)


def _spelling_of(figure: re.Match[str]) -> re.Match[str] | None:
    spellings = filter(None, (each.fullmatch(figure["digits"]) for each in _SPELLINGS))
    if _is_whole_euros(figure):
        return min(spellings, key=lambda spelt: spelt[2] is not None, default=None)
    return next(spellings, None)


def _number_spelt(spelling: re.Match[str]) -> Decimal:
    return Decimal(f"{bare(spelling[1]) or 0}.{spelling[2] or 0}")


def _is_whole_euros(figure: re.Match[str]) -> bool:
    """In "4.200,-" and "4.200 €" the point marks thousands."""
    return bool(figure["no_cents"]) or (figure["after"] or "").casefold().startswith(("€", "eur"))


def _is_negative(figure: re.Match[str]) -> bool:
    inner = (figure["inner"] or "").strip()
    if figure["minus"] or figure["credit"] or inner not in ("", "("):
        return True
    if figure["bracket"] and (figure["open"] or inner):
        # As in accounts, but not as in "ten dollars ($10)".
        return not _SPELT_OUT.search(figure.string, max(figure.start() - 10, 0), figure.start())
    return False


def _number_of(value: Any) -> Decimal | None:
    return Decimal(repr(value)) if type(value) in (int, float) else None


def _squeezed(text: str) -> str:
    return "".join(text.split())


class Value:
    """A string, number or truth value that is looked for."""

    def __init__(self, value: Any, *, may_be_number: bool = False) -> None:
        """`may_be_number` is for a parameter, such as a Decimal, that takes its number in quotes too."""
        self._value = value
        self._text = _squeezed(value) if isinstance(value, str) else ""
        self.digits = Decimal(self._text) if _PLAIN_NUMBER.fullmatch(self._text) else _number_of(value)
        self._number = self.digits if may_be_number or not self._text else None
        self.is_text = bool(self._text)
        # Whatever holds the value holds this, once it is bare. Most texts need no closer look.
        self.needle = bare(self._text) if self._number is None else bare(f"{self._number:f}").strip("0")

    @property
    def may_be_a_payment(self) -> bool:
        """Whether it is a figure above zero. In a string, digits alone are a reference."""
        if self._number is not None:
            return self._number > 0
        is_figure = not self._text.isdigit() and _FIGURE.fullmatch(self._text)
        return bool(is_figure) and any(each.number > 0 for each in _figures_in(self._text))

    def span_in(self, text: str, *, or_negated: bool = False) -> Span | None:
        if self._number is not None:
            wanted = (self._number, self._number.copy_negate()) if or_negated else (self._number,)
            figures = (each for each in _figures_in(text) if each.number in wanted)
            return next((each.span for each in figures if not each.is_in_doubt), None)
        return next((span for span in self._spans_in(text) if self._is_whole(text, span)), None)

    def is_in_doubt_in(self, text: str) -> bool:
        """Whether it is one reading of a figure that has several."""
        if self.digits is None:
            return False
        return any(self.digits.copy_abs() in each.readings and each.is_in_doubt for each in _figures_in(text))

    def _spans_in(self, text: str) -> Iterator[Span]:
        squeezed = _squeezed(text)
        if not self._text or (found := squeezed.find(self._text)) < 0:
            return
        places = [at for at, letter in enumerate(text) if not letter.isspace()]
        while found >= 0:
            yield places[found], places[found + len(self._text) - 1] + 1
            found = squeezed.find(self._text, found + 1)

    def _is_whole(self, text: str, span: Span) -> bool:
        if _WENT_BEFORE.match(text, span[0]) or _GOES_ON.match(text, span[1]):
            return False
        accounts = _ACCOUNT.finditer(_plainly_spaced(text))
        if any(account.start() < end < account.end() for account in accounts for end in span):
            return False
        figures = _figures_in(text) if self.digits is not None else ()
        touched = (each for each in figures if each.span[0] < span[1] and span[0] < each.span[1])
        # Digits alone may be a reference, whose spacing means nothing. With a fraction they are an amount.
        return all(each.number == self.digits and not ("." in self._text and each.is_in_doubt) for each in touched)

    def is_field(self, field: Any) -> bool:
        if isinstance(field, bool) or isinstance(self._value, bool):
            return field is self._value
        if not isinstance(field, str):
            return _number_of(field) == self._number if self._number is not None else self._text == repr(field)
        if self._number is None:
            return bool(self._text) and _squeezed(field) == self._text
        is_one_figure = _FIGURE.fullmatch(_plainly_spaced(field).strip())
        return bool(is_one_figure) and any(each.number == self._number for each in _figures_in(field))

    def is_used_in(self, arguments: Any) -> bool:
        """As lenient as the rest is strict, since a tool may tidy what it is given before it gives it back."""
        fields = [field for _, field in fields_of(arguments)]
        if isinstance(self._value, bool):
            return any(field is self._value for field in fields)
        texts = [*map(str, fields), *keys_of(arguments)]
        if self.digits is not None:
            runs = (each for text in texts for each in (text, *re.findall(r"\d+(?:\.\d+)?", text)))
            if any(abs(figure.number) == abs(self.digits) for each in runs for figure in _figures_in(each)):
                return True
        if len(self.needle) >= _DISTINCTIVE:
            return self.needle in bare("".join(texts))
        folded = Value(self._text.casefold())
        return bool(self._text) and any(bare(text) == self.needle or folded.span_in(text.casefold()) for text in texts)
