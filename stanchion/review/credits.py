"""Tells money that is owed back from money that is asked for. A credit note often prints its total without a sign."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise, takewhile
from typing import NamedTuple

from stanchion.domain.passages import Passage

CREDIT_MARK = "in a credit note, not a bill"

_CREDIT = (
    r"credit[- ]?(?:note|memo(?:randum)?|advice|invoice|voucher)|refund ?(?:advice|note|notice|receipt|confirmation)"
    r"|adjustment note|cancellation invoice|gutschrifts?(?:anzeige)?|storno-?rechnung|rechnungskorrektur"
    # Within a sentence, "avoir" is mostly the verb.
    r"|(?<![\w'’] )(?<!['’])avoir|(?:(?:facture|note) d['’]|(?:un|cet|[nv]otre|total) |montant de l['’])avoir"
    r"|not[ae] d[ei] cr[eé]dito?|(?:factura|nota) de abono|[ck]redit-?(?:not[ae]|fa[ck]tu(?:ur|ra))|hyvityslasku"
    r"|dobropis|кредит-нота|[红紅]字\w{0,7}[发發]票|[贷貸][项項记]通知[单單]?|退款(?:通知[单书]?|单)|返金通知書?"
)
_BILL = r"invoice|bill|debit note|rechnung|facture|fa[ck]tu(?:ur|ra)|fattura|lasku|[发發]票|請求書"
# What may stand before a title's name: a label, or the issuer.
_BEFORE = (
    r"(?P<kind>(?:document )?type: |document: |belegart: )|(?P<label>.*: )|.*(?:[|/–—]| -|\b(?:ltd|inc|gmbh)\.?) ?"
)
_RUN_IN = r"(?!.*\b(?:not?|by|less)\b)(?:.*, (?=(?-i:[A-Z]))|.* (?=(?-i:[A-Z -]{5,})$))"
_SORT = r"(?:(?:tax|vat|sales|supplier|vendor|customer|commercial|copy|duplicate) )?"
# And after it: a number, and what it is for.
_AFTER = (
    r"(?: ?\(.*\))?(?P<rest>(?P<numbered>[ -]?(?:no|nr|n[°º]|number|nummer|date)\.?)?"
    r"(?:(?P<field> ?[:：|])? ?#? ?(?:[a-z]+ )?\S*\d\S*)?"
    r"(?: ?[|/–—,(].*| (?:-|for|against|re|of|dated?|to invoice|zur?|für|vom|sur|du|del?|page) .*[^.])?)"
)
_CREDIT_TITLE = re.compile(rf"(?:{_BEFORE}|{_RUN_IN})??{_SORT}(?:{_CREDIT}){_AFTER}", re.IGNORECASE)
_BILL_TITLE = re.compile(rf"(?:{_BEFORE})??{_SORT}(?:{_BILL}){_AFTER}", re.IGNORECASE)
# A PDF's widely spaced title comes as single letters, and beside an address each of its words as a cell.
_SPACED_CELLS = re.compile(r"(?<!\S)[^\W\d](?: (?:\| )?[^\W\d](?!\S)){4,}")
_ANY_NAME = re.compile(f"{_CREDIT}|{_BILL}")
_NAME = re.compile(
    rf"(?<![a-z])(?:{_CREDIT}|total credit(?:ed)?(?! card)|(?:amount|total) (?:credited|refunded))(?:betrag)?(?![a-z])",
    re.IGNORECASE,
)
_TYPE_CELL = re.compile(rf"(?:^|[|:] )(?:{_CREDIT})(?: \||$)", re.IGNORECASE)
_CENTS = r"\d[.,]\d\d(?![.,]?\d)"
_MONEY = re.compile(rf"{_CENTS}|[$£€¥] ?\d|\d ?€|(?i:amount|betrag|montant): ")
_TOTAL = re.compile(r"(?:\b(?:total|amount due|balance|gesamt|summe)|[合总][计計])\D{0,30}\d", re.IGNORECASE)
_LEFT_TO_PAY = re.compile(
    r"\b(?:due(?![ _]date)|pay(?:able)?|after|net of|remaining|zahl\w*|nach|payer|après|reste)\b", re.IGNORECASE
)
_OF_A_BILL = re.compile(rf"\b(?:{_BILL}|total|balance)\b", re.IGNORECASE)
_ENCLOSED = re.compile(r"attach|enclos|anbei|anhang|beigef|joint|adjunt|allegat|bijlage|附件", re.IGNORECASE)
_CREDITED_BILL = re.compile(rf"\b(?:for|against|to|of|zur?|für|sur) (?:\w+ )?(?:{_BILL})", re.IGNORECASE)
_PART = re.compile(r"(?i)^.*(?:\.(?:pdf|docx|od[ts]|rtf|xlsx?|eml|msg|png|jpe?g|tiff?|html?|md|txt|csv)\b|, row )")
_PAGE = re.compile(r"\b(?:page|slide) \d+")
# A title stands among so many of a page's first passages, on a line of at most so many characters.
_HEAD, _LONGEST_TITLE = 40, 120
# How surely a line names its own document: "Credit note: CN-7", "Credit note CN-7", "Credit note".
_FIELD, _NUMBERED, _BARE = 1, 2, 3


class _Title(NamedTuple):
    rank: int = 0
    is_credit: bool = False


def with_credits_marked(passages: Iterable[Passage]) -> Iterator[Passage]:
    """One file may hold several documents: attachments, sheets, or one after another's total."""
    for _, part in groupby(passages, lambda each: _PART.findall(each.location)):
        title, has_total = _Title(), False
        for _, page in groupby(part, lambda each: _PAGE.findall(each.location)):
            head = list(islice(page, _HEAD))
            own = _title_of(takewhile(lambda each: not _TOTAL.search(each.text), head))
            is_titled_below = not (title.rank or own.rank)
            if not title.rank:
                title = _title_of(head) if is_titled_below else own
            elif own.rank > _FIELD and (has_total or own.is_credit):
                title, has_total = own, False
            for passage in chain(head, page):
                # Below its total, a credit note may well name the invoice that it is set against.
                may_begin = has_total and passage.text.count("|") < 2
                if may_begin and (own := _title_of([passage])).rank >= (_NUMBERED if own.is_credit else _BARE):
                    title, has_total = own, is_titled_below and own == title
                has_total = has_total or bool(_TOTAL.search(passage.text))
                yield replace(passage, mark=CREDIT_MARK) if title.is_credit and not passage.mark else passage


def _title_of(passages: Iterable[Passage]) -> _Title:
    """Nearly every credit note names an invoice, and few invoices a credit note. So the credit note wins a tie."""
    best = _Title()
    for passage in passages:
        for start, end in pairwise([0, *passage.breaks, None]):
            line = "" if passage.mark else passage.text[start:end].strip()
            is_covering = passage.location.endswith("body") and _encloses_only_a_credit(line)
            title = _Title(_BARE, is_credit=True) if is_covering else _as_title(line)
            if title > best and (title.is_credit or best.rank < _NUMBERED):
                best = title
    return best


def _encloses_only_a_credit(line: str) -> bool:
    """A mail that says so repeats the credit note's amount, often on a line of its own."""
    others = _NAME.sub("", _CREDITED_BILL.sub("", line))
    return bool(_ENCLOSED.search(line) and _NAME.search(line)) and not re.search(_BILL, others, re.IGNORECASE)


def _as_title(line: str) -> _Title:
    if len(line) > _LONGEST_TITLE or _MONEY.search(line):
        return _Title()
    line = line.strip("*=_# ") if line[1::2].strip() else line[::2]  # As in "C R E D I T".
    line = _SPACED_CELLS.sub(lambda letters: re.sub("[ |]", "", letters[0]), line)
    found = _ANY_NAME.search(line.lower()) and (_CREDIT_TITLE.fullmatch(line) or _BILL_TITLE.fullmatch(line))
    # A row of a list, such as a statement, speaks only for itself.
    if not found or ((found["label"] or found["kind"]) and "|" in line):
        return _Title()
    is_credit = found.re is _CREDIT_TITLE
    is_field = found["label"] or (found["field"] and not (is_credit and found["numbered"]))
    return _Title(_FIELD if is_field else _NUMBERED if found["rest"] else _BARE, is_credit)


def is_called_a_credit(before: str, after: str) -> bool:
    """Of a figure between these parts of its sentence or row, as in a statement or a covering letter."""
    if _TYPE_CELL.search(before + after) and "|" in before + after:
        return True
    # What stands before another amount is said of that one.
    lead = re.split(_CENTS, before)[-1]
    if not (name := _NAME.search(lead)) or _LEFT_TO_PAY.search(lead):
        return False
    return not _OF_A_BILL.search(lead, 0, name.start()) or not re.search(r"[\d|)]", lead[name.end() :])
