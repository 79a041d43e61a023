"""PDF: liteparse finds the reading order, and this module repairs its paragraphs and table rows."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, pairwise

from liteparse import LiteParse, ParseError
from liteparse.types import AnnotationRect, LayoutBlock, LayoutCell, ParsedPage, TextItem

from stanchion.documents.blocks import CELL_SEPARATOR, BlankPage, Blocks, Source
from stanchion.documents.refusals import damaged, locked
from stanchion.documents.tables import describe_rows, is_figure

# Liteparse writes a paragraph's emphasis as Markdown, and escapes the same marks where they are text.
_MARKDOWN = re.compile(r"\\([^\w\s]|_)|[*`]+|~~")
_LETTERS = re.compile(r"[^\W_]+")
_SENTENCE_ENDS = tuple(".!?:。！？：")
_EVERY_PAGE = 2**31 - 1
_Line = list[TextItem]


def read(source: Source) -> Blocks:
    # Given anything but a PDF, liteparse would start another program to convert it.
    start = source.content.find(b"%PDF-", 0, 1024)
    if start < 0:
        raise damaged(source.name, "it is not a PDF")
    parser = LiteParse(
        ocr_enabled=False,
        quiet=True,
        max_pages=_EVERY_PAGE,
        extract_blocks=True,
        extract_links=False,
        keep_headers_footers=True,
    )
    try:
        pages = parser.parse(source.content[start:]).pages
    except ParseError as error:
        if "password" in str(error).lower():
            raise locked(source.name) from error
        raise
    for page in pages:
        location = f"page {page.page_num}"
        texts = [text for text in _Page(page).texts() if text.strip()]
        yield from ((text, location) for text in texts)
        if not texts:
            yield BlankPage(location)


def _middle(item: TextItem) -> float:
    return item.y + item.height / 2


class _Page:
    def __init__(self, page: ParsedPage) -> None:
        self._blocks = page.blocks or []
        self._items = sorted(page.text_items, key=_middle)
        self._middles = [_middle(item) for item in self._items]

    def texts(self) -> Iterator[str]:
        paragraph = ""
        for block in self._blocks:
            text = _plain_text(block)
            rows = self._table_rows(block) if block.kind == "table" else self._rows_run_together(block, text)
            if not rows and paragraph and text[:1].islower() and not paragraph.endswith(_SENTENCE_ENDS):
                paragraph += f" {text}"
                continue
            yield paragraph
            yield from rows
            paragraph = "" if rows else text
        yield paragraph

    def _table_rows(self, table: LayoutBlock) -> list[str]:
        rows = [row for cells in (table.header or [], *(table.rows or [])) for row in self._separate(cells)]
        return [text for _, text in describe_rows(rows)]

    def _separate(self, cells: list[LayoutCell]) -> list[list[str]]:
        """Rows without a rule between them arrive as one. Figures one above another give that away."""
        whole = [cell.text.strip() for cell in cells]
        stacks = [self._lines(cell.bbox) if text else [] for cell, text in zip(cells, whole, strict=True)]
        tallest = max((stack for stack in stacks if is_figure(_join(stack[-1:]))), key=len, default=[])
        if len(tallest) < 2 or sum(len(stack) == len(tallest) for stack in stacks) < 2:
            return [whole]
        borders = [line[0].y for line in tallest[1:]]
        rows = [[""] * len(cells) for _ in tallest]
        for column, stack in enumerate(stacks):
            if not _same_letters(_join(stack), whole[column]):
                return [whole]
            for line in stack:
                row = rows[bisect_left(borders, _middle(line[0]))]
                row[column] = f"{row[column]} {_join([line])}".strip()
        return rows

    def _rows_run_together(self, block: LayoutBlock, text: str) -> list[str]:
        """The lines of a table that was taken for a paragraph."""
        if block.kind == "grid_fallback":
            return [re.sub(r"\s{2,}", CELL_SEPARATOR, line.strip()) for line in block.lines or []]
        lines = self._lines(block.bbox)
        if not any(map(_is_row, lines)) or not _same_letters(_join(lines), text):
            return []
        texts = []
        for is_row, group in groupby(lines, _is_row):
            if is_row:
                texts += [CELL_SEPARATOR.join(item.text.strip() for item in line) for line in group]
            else:
                texts.append(_join(list(group)))
        return texts

    def _lines(self, box: AnnotationRect | None) -> list[_Line]:
        if box is None:
            return []
        lines: list[_Line] = []
        for item in self._items[bisect_left(self._middles, box.y) : bisect_left(self._middles, box.y + box.height)]:
            if box.x <= item.x + item.width / 2 <= box.x + box.width:
                if lines and _middle(item) - _middle(lines[-1][0]) < item.height / 2:
                    lines[-1].append(item)
                else:
                    lines.append([item])
        for line in lines:
            line.sort(key=lambda item: item.x)
        return lines


def _plain_text(block: LayoutBlock) -> str:
    if block.lines:
        return " ".join(block.lines)
    text = _MARKDOWN.sub(r"\1", block.text or "").strip()
    return f"{block.marker} {text}" if block.ordered and block.marker else text


def _is_row(line: _Line) -> bool:
    """A figure stands well apart from what precedes it."""
    return any(
        right.x - (left.x + left.width) > 1.5 * right.height and is_figure(right.text.strip())
        for left, right in pairwise(line)
    )


def _join(lines: list[_Line]) -> str:
    return " ".join(item.text.strip() for line in lines for item in line)


def _same_letters(rebuilt: str, original: str) -> bool:
    """Boxes can overlap, so a rebuilt text is used only if it loses and gains nothing."""
    return sorted("".join(_LETTERS.findall(rebuilt))) == sorted("".join(_LETTERS.findall(original)))
