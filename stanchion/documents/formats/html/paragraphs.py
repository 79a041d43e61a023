"""Gathers a page's text into blocks."""

from stanchion.documents.blocks import LINE_BREAK, Block, as_location, one_line
from stanchion.documents.formats.html.forms import boxes_before_labels
from stanchion.documents.formats.html.grid import Cell
from stanchion.documents.formats.html.looks import Look
from stanchion.documents.formats.text import read_plain
from stanchion.documents.runs import Run, join_runs
from stanchion.documents.source import Source


class Paragraphs:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._texts: list[str] = []
        # By position in `_texts`. Most paragraphs have none, and are joined without making a run of each text.
        self._styled: dict[int, Run] = {}
        self._after_break = False
        # The page itself, and then the table cells that are open.
        self.cells = [Cell(is_header=False, columns=1, rows=1)]
        # The list numbers that wait for their item's first words.
        self.marker = ""
        self.location = ""
        self.has_controls = False

    def add(self, text: str, look: Look) -> None:
        if text.isspace():
            if self._texts or look.preformatted:
                self._texts.append(text)
            return
        if look.hidden or look.struck or look.raised:
            # Newsletters hide rows of fillers, which are no text to warn of.
            if look.hidden and not any(map(str.isalnum, text)):
                return
            self._styled[len(self._texts)] = Run(text, look.struck, look.hidden, look.raised)
        if not look.bold:
            self.cells[-1].is_bold = False
        self._after_break = False
        self._texts.append(text)

    def break_line(self, look: Look) -> None:
        if self._after_break and not look.preformatted:
            self.end(look)
        else:
            self.add(LINE_BREAK, look)
            self._after_break = True

    def end(self, look: Look) -> None:
        if not self._texts:
            return
        text = self._take_text()
        if look.preformatted:
            for block in read_plain(self._source, text):
                self.append(Block(one_line(block.text), self.location, block.kind))
        elif text := LINE_BREAK.join(filter(None, map(one_line, text.split(LINE_BREAK)))):
            if look.in_heading:
                self.location = as_location(self.marker + text)
            self.append(Block(text, self.location, "heading" if look.in_heading else "paragraph"))

    def append(self, block: Block) -> None:
        if self.marker:
            block.text, self.marker = self.marker + block.text, ""
        self.cells[-1].blocks.append(block)

    def _take_text(self) -> str:
        if self._styled:
            runs = [self._styled.get(position) or Run(text) for position, text in enumerate(self._texts)]
            text = join_runs(runs, self._source, self.location)
            self._styled = {}
        else:
            text = "".join(self._texts)
        self._texts = []
        if self.has_controls:
            text, self.has_controls = boxes_before_labels(text), False
        return text
