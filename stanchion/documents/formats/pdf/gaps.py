"""The gaps in a line: those that struck and hidden text leave, and those that hold a raised mark."""

from bisect import bisect
from itertools import groupby

from stanchion.documents.formats.pdf.text import Run, TextLayer

_LONGEST_MARK = 4


def parted_at_marks(layer: TextLayer, runs: list[Run]) -> list[Run]:
    """The raised "th" of "5th day" may be drawn after its line, into a gap that would read as a space."""
    upright = sorted((run for run in runs if run.style.turns == layer.frame.turns), key=lambda run: run.style.baseline)
    baselines = [run.style.baseline for run in upright]
    cuts: dict[int, list[float]] = {}
    for mark in (run for run in upright if run.end - run.start <= _LONGEST_MARK):
        first, last = (bisect(baselines, mark.style.baseline + rise * mark.style.size) for rise in (0.2, 0.9))
        for run in upright[first:last]:
            if run.left < mark.left and mark.right < run.right:
                cuts.setdefault(id(run), []).append(mark.rect.centre[0])
    return [part for run in runs for part in (_parted(layer, run, cuts[id(run)]) if id(run) in cuts else [run])]


def _parted(layer: TextLayer, run: Run, cuts: list[float]) -> list[Run]:
    letters = layer.letters(run)
    # An accent stands above a letter, and not in a gap.
    cuts = sorted(cut for cut in cuts if not any(each.left < cut < each.right for each in letters))
    parts = groupby(letters, lambda letter: bisect(cuts, letter.left))
    return [each for _, part in parts for each in layer.rejoin(list(part))] if cuts else [run]


def close_gaps(kept: list[Run], removed: list[Run]) -> None:
    """Its neighbours reach over what was removed, or the gap would be taken for the end of a cell or a paragraph."""
    gone = set(map(id, removed))
    runs = sorted([*kept, *removed], key=lambda run: (round(run.style.baseline), run.left))
    for _, line in groupby(runs, lambda run: round(run.style.baseline)):
        phrase: list[Run] = []
        for run in line:
            if phrase and not -run.style.size / 2 < run.left - phrase[-1].right < run.style.size:
                _close(phrase, gone)
                phrase = []
            phrase.append(run)
        _close(phrase, gone)


def _close(phrase: list[Run], gone: set[int]) -> None:
    before = None
    # The widest space since `before`, which says whether two words or two parts of one are brought together.
    space = 0.0
    for position, run in enumerate(phrase):
        space = max(space, run.left - phrase[position - 1].right) if position else 0
        if id(run) not in gone:
            if position and phrase[position - 1] is not before:
                run.rect = run.rect._replace(left=before.right + space if before else phrase[0].left)
            before, space = run, 0
    if before:
        before.rect = before.rect._replace(right=max(before.right, phrase[-1].right))
