"""Turns formatted text into blocks, in reading order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from stanchion.documents.blocks import Block, as_location, one_line
from stanchion.documents.richtext.content import MAX_COLUMNS, Aside, Cell, Content, Paragraph, Picture, Table
from stanchion.documents.richtext.prose import is_layout, lead_in
from stanchion.documents.runs import Run, join_runs, visible_text
from stanchion.documents.source import Source
from stanchion.documents.tables import SPANNED, describe_rows, is_prose
from stanchion.documents.warnings import LARGE_PICTURE_SQUARE_POINTS


def read_pages(source: Source, body: Content, margins: Iterable[Content], *, backdrop: bool) -> Iterator[Block]:
    """A document's body, then each line of its headers and footers once."""
    flow = Flow(source, backdrop=backdrop)
    yield from flow.read(body)
    flow.report_pictures()
    # A large picture in a margin is a letterhead or a watermark, so it is not reported.
    flow.location, flow.by_heading = "", False
    yield from {block.text: block for margin in margins for block in flow.read(margin)}.values()


@dataclass(slots=True)
class Flow:
    source: Source
    location: str = ""
    # Whether a heading becomes the location of what follows it.
    by_heading: bool = True
    # Whether the page has a colour, or drawings behind its text, on which white letters may show.
    backdrop: bool = False
    _has_text: bool = False
    _pictures: list[tuple[Picture, str]] = field(default_factory=list)
    _asides: list[Aside] = field(default_factory=list)

    def read(self, content: Content, mark: str = "", *, shaded: bool = False) -> Iterator[Block]:
        for item in content:
            for block in self._table(item, shaded) if isinstance(item, Table) else [self._paragraph(item, shaded)]:
                if block.text:
                    self._has_text = True
                    block.mark = block.mark or mark
                    yield block
            asides, self._asides = self._asides, []
            for aside in asides:
                location = self.location
                yield from self.read(aside.content, aside.mark or mark, shaded=aside.floating)
                self.location = location

    def report_pictures(self) -> None:
        """Call it after reading: even a small picture matters where there is nothing else."""
        for picture, location in self._pictures:
            if picture.square_points >= LARGE_PICTURE_SQUARE_POINTS or not self._has_text:
                self.source.warn("unread_picture", location)

    def _paragraph(self, paragraph: Paragraph, shaded: bool) -> Block:
        # Contracts set whole clauses in heading styles, to have them numbered.
        title = visible_text(self._runs(paragraph, shaded)).strip() if paragraph.heading else ""
        is_heading = paragraph.heading and not is_prose(title) and not paragraph.is_removed()
        if is_heading and self.by_heading:
            self.location = as_location(f"{paragraph.label} {title}") or self.location
        return Block(self._text(paragraph, shaded), self.location, "heading" if is_heading else "paragraph")

    def _runs(self, paragraph: Paragraph, shaded: bool) -> list[Run]:
        if shaded or paragraph.shaded or not any(run.white and run.text.strip() for run in paragraph.runs):
            return paragraph.runs
        if self.backdrop:
            self.source.warn("white_text")
            return paragraph.runs
        # White letters still take up room, so they keep their neighbours apart.
        hidden = ([run._replace(hidden=True), Run(" ")] if run.white else [run] for run in paragraph.runs)
        return [run for runs in hidden for run in runs]

    def _text(self, paragraph: Paragraph, shaded: bool) -> str:
        for anchored in paragraph.anchored:
            if isinstance(anchored, Aside):
                self._asides.append(anchored)
            else:
                self._pictures.append((anchored, self.location))
        text = join_runs(self._runs(paragraph, shaded), self.source, self.location).strip()
        return f"{paragraph.label} {text}".strip() if paragraph.label and not paragraph.is_removed() else text

    def _table(self, table: Table, shaded: bool) -> Iterator[Block]:
        if not is_layout(table):
            yield from (Block(text, self.location, "row") for text in self._rows(table, shaded))
            return
        for row in table.rows:
            cells = [list(self.read(cell.content, shaded=shaded or cell.shaded)) for cell in row]
            yield from _side_by_side([blocks for blocks in cells if blocks])

    def _rows(self, table: Table, shaded: bool) -> list[str]:
        rows: list[list[str]] = []
        kept: list[list[Cell]] = []
        for cells in table.rows:
            row: list[str] = []
            for cell in cells:
                text = self._cell(cell, shaded or cell.shaded)
                repeats = cell.continues_above and not text and rows and len(row) < len(rows[-1])
                row.append(rows[-1][len(row)] if repeats else text)
                row += [SPANNED if row[-1] else ""] * (min(cell.columns, MAX_COLUMNS) - 1)
            # A row that is struck out must not be taken for the gap between two tables.
            if any(row) or not any(map(_is_removed, cells)):
                rows.append(row)
                kept.append(cells)

        def emphasis(position: int) -> list[int]:
            is_styled = table.has_styled_top and not position
            return [is_styled + cell.shaded + all(bold) for cell in kept[position] if (bold := _boldness(cell))]

        def warn(_position: int) -> None:
            self.source.warn("uncertain_header", self.location)

        return [
            text for _, text in describe_rows(rows, header_rows=table.header_rows, emphasis=emphasis, on_doubt=warn)
        ]

    def _cell(self, cell: Cell, shaded: bool) -> str:
        texts: list[str] = []
        for item in cell.content:
            texts += self._rows(item, shaded) if isinstance(item, Table) else [self._text(item, shaded)]
        return one_line(" ".join(texts))


def _side_by_side(cells: list[list[Block]]) -> list[Block]:
    """A row of a layout table. A number or a term in the left cell begins the paragraph on its right."""
    if len(cells) == 2 and len(cells[0]) == 1 and (lead := lead_in(cells[0][0].text)):
        cells[1][0].text = f"{lead} {cells[1][0].text}"
        return cells[1]
    return [block for blocks in cells for block in blocks]


def _boldness(cell: Cell) -> list[bool]:
    return [run.bold for item in cell.content if isinstance(item, Paragraph) for run in item.runs if run.text.strip()]


def _is_removed(cell: Cell) -> bool:
    return any(isinstance(item, Paragraph) and item.is_removed() for item in cell.content)
