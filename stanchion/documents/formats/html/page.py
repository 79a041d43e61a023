"""Walks a page's elements in order."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from selectolax.lexbor import LexborHTMLParser, LexborNode

from stanchion.documents.blocks import Block
from stanchion.documents.formats.html.cascade import cascade
from stanchion.documents.formats.html.counters import Counters
from stanchion.documents.formats.html.forms import Form
from stanchion.documents.formats.html.grid import Cell
from stanchion.documents.formats.html.looks import TABLE_PARTS, Look, look_of
from stanchion.documents.formats.html.paragraphs import Paragraphs
from stanchion.documents.formats.html.table import Row, Table
from stanchion.documents.source import Source

# The location of what a reply quotes from earlier messages.
QUOTED = "quoted message"

_UNREAD = {
    *("-comment", "annotation", "audio", "canvas", "datalist", "head", "iframe", "noembed", "noframes", "noscript"),
    *("rp", "script", "style", "template", "title", "video"),
}
_WITHOUT_TEXT_NODES = {"br", "img", "input", "select", "svg"}
_WITH_MEANING = {*TABLE_PARTS, "blockquote", "label", "ol", "ul"}
_WHITE = (1.0, 1.0, 1.0)
_MAX_COLUMN_SPAN, _MAX_ROW_SPAN = 100, 1000
# A picture written into the page is a logo or an icon below this many characters.
_SHORTEST_PICTURE_OF_TEXT = 50_000

_Closing = Callable[[], object] | None


class Page:
    def __init__(self, source: Source, document: LexborHTMLParser) -> None:
        self._source, self._document = source, document
        self._styles = cascade(source, document)
        self._look_of = cache(look_of)
        self._form = Form(document)
        self._counters = Counters()
        self._paragraphs = Paragraphs(source)
        self._tables: list[Table] = []

    def read(self) -> list[Block]:
        """Keeps its own stack, because pages nest deeper than Python recurses."""
        root, paragraphs = self._document.root, self._paragraphs
        styles, before, after = (self._styles[name] for name in ("", "before", "after"))
        open_counters = self._counters.names_by_depth
        # A style sheet that is not in the file may give the page any colour.
        look = Look(background=None if self._document.css_first("link[rel~=stylesheet i]") else _WHITE)
        children: Iterator[LexborNode] = iter([root] if root else [])
        stack: list[tuple[Iterator[LexborNode], Look, LexborNode, _Closing]] = []
        while True:
            for node in children:
                tag = node.tag or ""
                if tag == "-text":
                    paragraphs.add(node.text_content or "", look)
                    continue
                if tag in _UNREAD:
                    continue
                key, outer = node.mem_id, look
                look = self._look_of(outer, tag, styles.get(key, ()))
                if look.is_block:
                    paragraphs.end(outer)
                elif look.is_spaced:
                    paragraphs.add(" ", look)
                depth = len(stack) + 1
                closing = self._open(node, tag, look, depth) if tag in _WITH_MEANING and not look.removed else None
                if look.counts:
                    self._counters.change(styles[key], depth)
                if look.is_list_item:
                    closing = self._open_item(node, look, depth)
                if key in before:
                    self._generate(node, "before", look, depth)
                stack.append((children, outer, node, closing))
                if tag in _WITHOUT_TEXT_NODES:
                    self._read_whole(node, tag, look)
                    children = iter(())
                else:
                    children = node.iter(include_text=True)
                break
            else:
                if not stack:
                    paragraphs.end(look)
                    return paragraphs.cells[0].blocks
                depth = len(stack)
                children, outer, node, closing = stack.pop()
                if after and node.mem_id in after:
                    self._generate(node, "after", look, depth)
                if look.is_block:
                    paragraphs.end(look)
                elif look.is_spaced:
                    paragraphs.add(" ", look)
                if closing:
                    closing()
                if depth in open_counters:
                    self._counters.close(depth)
                look = outer

    def _open(self, node: LexborNode, tag: str, look: Look, depth: int) -> _Closing:
        paragraphs, attributes = self._paragraphs, node.attributes
        if tag in ("td", "th") and self._tables and self._tables[-1].rows:
            cell = Cell(tag == "th", 1, 1)
            if attributes:
                cell.columns = _span(attributes.get("colspan"), _MAX_COLUMN_SPAN)
                cell.rows = _span(attributes.get("rowspan"), _MAX_ROW_SPAN)
            self._tables[-1].rows[-1].cells.append(cell)
            paragraphs.cells.append(cell)
            return paragraphs.cells.pop
        if tag == "tr" and self._tables and node.parent:
            self._tables[-1].rows.append(Row(node.parent.tag or ""))
        elif tag == "table":
            is_presentation = attributes.get("role") in ("presentation", "none")
            self._tables.append(Table(self._source, paragraphs.location, is_presentation))
            marker, paragraphs.marker = paragraphs.marker, ""
            return partial(self._close_table, marker)
        elif tag in ("ol", "ul"):
            self._counters.open_list(node, depth)
        elif tag == "label":
            paragraphs.add(self._form.box_of_label.get(node.mem_id, ""), look)
        elif tag == "blockquote" and (attributes.get("type") == "cite" or attributes.get("class") == "gmail_quote"):
            location, paragraphs.location = paragraphs.location, QUOTED
            return partial(setattr, paragraphs, "location", location)
        return None

    def _close_table(self, marker: str) -> None:
        self._paragraphs.marker = marker
        for block in self._tables.pop().blocks():
            self._paragraphs.append(block)

    def _open_item(self, node: LexborNode, look: Look, depth: int) -> _Closing:
        marker = self._counters.next_item(node, look.list_style, depth)
        style = self._styles["marker"].get(node.mem_id, ())
        if "content" in dict(style):
            marker = self._counters.generate(node, style, depth) + " "
        self._paragraphs.marker += marker
        # The number of an item that shows no words must not pass to the next.
        return partial(setattr, self._paragraphs, "marker", "") if marker else None

    def _generate(self, node: LexborNode, pseudo_element: str, outer: Look, depth: int) -> None:
        style = self._styles[pseudo_element][node.mem_id]
        look = self._look_of(outer, "", style)
        text = "" if look.removed else self._counters.generate(node, style, depth)
        if look.hidden or not text:
            return
        if pseudo_element == "before" and outer.is_block and node.first_child:
            self._paragraphs.marker += text.strip() + " "
        else:
            self._paragraphs.add(text, look)

    def _read_whole(self, node: LexborNode, tag: str, look: Look) -> None:
        if tag in ("input", "select"):
            self._paragraphs.add(self._form.value(node), look)
            self._paragraphs.has_controls = True
        elif look.removed:
            return
        elif tag == "br":
            self._paragraphs.break_line(look)
        elif node.css_first("text") if tag == "svg" else len(node.attrs.sget("src")) >= _SHORTEST_PICTURE_OF_TEXT:
            self._source.warn("unread_picture", self._paragraphs.location)


def _span(value: str | None, limit: int) -> int:
    return max(1, min(int(value[:5]), limit)) if value and value.isdecimal() else 1
