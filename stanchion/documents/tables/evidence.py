"""Whether a row that could name columns does. It may also be the first of several labels with their values."""

import re
from collections.abc import Callable, Sequence

from stanchion.documents.tables.cells import (
    Row,
    cell_at,
    filled_columns,
    first_value,
    has_year,
    is_box,
    is_figure,
    is_placeholder,
    is_words,
)

Weights = Sequence[int]
"""How much each filled cell of a row stands out, as by bold type or shading. Empty if none does."""
Emphasis = Callable[[int], Weights]
"""The weights of the row at a position."""

_MAX_NAME_LENGTH = 120
_MIN_SENTENCE_LENGTH = 40
# Forms have up to three labels in a row, and are seldom longer than this. Addresses side by side are shorter still.
_FORM_WIDTHS, _LONGEST_FORM, _LONGEST_ADDRESS = (2, 4, 6), 40, 8
_MOST_ADDRESSES = 4
SAMPLE_ROWS = _LONGEST_FORM + 1
# So many figures under one another are more than the amounts at the end of a form.
_SERIES = 5
_USUAL_NAME = re.compile(
    r"(?:(?:unit|total|net|gross|due|start|end|job|first|last|full)[ _])?"
    r"(?:action|address|amount|answer|balance|budget|category|city|code|comment|contact|cost|count|country|date|day|deadline"
    r"|definition|deposit|department|description|detail|due|e-?mail|fee|hour|id|item|location|meaning|name|note|number|owner"
    r"|phone|price|qty|quantity|rate|remark|response|result|revenue|role|score|size|status|text|title|total|type|unit"
    r"|value|weight)s?(?: ?\(.*\))?|.*\([%$€£]\)|名称|姓名|数量|单价|金额|价格|费用|日期|内容|说明|备注|状态|负责人",
    re.IGNORECASE,
)
# These stand under a name, and say which of its kind the column holds.
_QUALIFIER = re.compile(
    r"net(?:to)?|gross|brutto|actual|plan|forecast|no\.?|(?:in|ex)cl\.? \w+|per \w+"
    r"|ytd|(?:q[1-4]|h[12]|fy)(?: ?\d{2,4})?",
    re.IGNORECASE,
)


def no_emphasis(_position: int) -> Weights:
    return ()


def is_prose(text: str) -> bool:
    # Chinese says as much in a third of the characters, each of which takes three bytes.
    is_sentence = text.endswith((".", ";", "。", "；")) and len(text.encode()) >= _MIN_SENTENCE_LENGTH
    return is_sentence or len(text) > _MAX_NAME_LENGTH


def sets_label_apart(weights: Weights) -> bool:
    return len(weights) > 1 and weights[0] > weights[1]


def stands_out(own: Weights, following: Weights) -> bool:
    return min(own, default=0) > min(following, default=0)


def is_name(cell: str) -> bool:
    return bool(_USUAL_NAME.fullmatch(cell) or _QUALIFIER.fullmatch(cell))


def names_columns(row: Row, body: Sequence[Row], own: Weights, following: Weights) -> bool:
    """`body` is the rows below it, of which `SAMPLE_ROWS` are enough. `following` are the weights of the first."""
    if stands_out(own, following):
        return True
    columns = list(filled_columns(row))
    if len(columns) > max(_FORM_WIDTHS) or not any(row[: next(filled_columns(body[0])) + 1]):
        return True
    if (sets_label_apart(own) and sets_label_apart(following)) or any(map(is_prose, row)):
        return False
    body = [each for each in body if each != row]
    below = {column: [cell for each in body if (cell := cell_at(each, column))] for column in columns}
    if len(columns) in _FORM_WIDTHS and all(_are_labels(below[column]) for column in columns[::2]):
        pairs = zip(columns[::2], columns[1::2], strict=True)
        return (
            len(body) > _LONGEST_FORM
            or any(_names_values(row[column], below[column]) for column in columns[1::2])
            or all(_heads_short_list(row[at], below[left], below[at]) for left, at in pairs)
        )
    if len(columns) > _MOST_ADDRESSES:
        return True
    if any(_USUAL_NAME.fullmatch(row[column]) or is_figure(first_value(body, column)) for column in columns):
        return True
    return len(body) > _LONGEST_ADDRESS and not any(row[column] in below[column] for column in columns)


def _are_labels(cells: list[str]) -> bool:
    """Most are different words. A form may repeat some, as it does "Address" for each party."""
    return 2 * len(set(filter(is_words, cells))) > len(cells)


def _are_measures(cells: list[str]) -> bool:
    return bool(cells) and all(is_figure(cell) or is_box(cell) or is_placeholder(cell) for cell in cells[:_SERIES])


def _names_values(name: str, values: list[str]) -> bool:
    return bool(_USUAL_NAME.fullmatch(name)) or (_are_measures(values) and (len(values) >= _SERIES or has_year(name)))


def _heads_short_list(name: str, labels: list[str], values: list[str]) -> bool:
    """In "Customer | Acme" above "Fee | 100", the names run down the side."""
    has_names_at_side = any(_USUAL_NAME.fullmatch(label.rpartition(" ")[2]) for label in labels)
    return " " not in name and _are_measures(values) and not has_names_at_side
