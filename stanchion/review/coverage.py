"""Which passages a run was given."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from stanchion.domain.material import Label
from stanchion.domain.text import counted

# By source number, as text because it is a JSON key: sorted, separate ranges, both ends included.
Given = dict[str, list[list[int]]]

_SHOWN = re.compile(r"^\[s(\d+)\.(\d+)\] ", re.MULTILINE | re.ASCII)


def labels_shown(text: str) -> list[Label]:
    return [Label(int(source), int(passage)) for source, passage in _SHOWN.findall(text)]


def with_labels(given: Given, labels: Iterable[Label]) -> Given:
    added: defaultdict[str, list[list[int]]] = defaultdict(list)
    for label in labels:
        added[str(label.source)].append([label.passage, label.passage])
    return _with_ranges(given, added)


def _with_ranges(given: Given, added: Given) -> Given:
    return given | {source: _merged(given.get(source, []) + ranges) for source, ranges in added.items()}


def _merged(ranges: list[list[int]]) -> list[list[int]]:
    merged: list[list[int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1][1] = max(merged[-1][1], last)
        else:
            merged.append([first, last])
    return merged


def was_given(given: Given, label: Label) -> bool:
    return any(first <= label.passage <= last for first, last in given.get(str(label.source), []))


def with_starts(given: Given, passages: Mapping[int, int]) -> Given:
    """With that many of the first passages of each source."""
    return _with_ranges(given, {str(source): [[1, count]] for source, count in passages.items() if count})


def first_not_given(given: Given, source: int) -> int:
    return next((last + 1 for first, last in given.get(str(source), []) if first == 1), 1)


def count_given(given: Given) -> int:
    return sum(last - first + 1 for ranges in given.values() for first, last in ranges)


def describe_coverage(given: Given, passages: int, files: int) -> str:
    return f"The model was given {count_given(given):,} of {counted(passages, 'passage')} in {counted(files, 'file')}."
