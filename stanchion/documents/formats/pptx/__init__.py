"""Slides, with their tables, charts, SmartArt, speaker notes and comments."""

from collections.abc import Iterator
from functools import cache, partial
from zipfile import ZipFile

from stanchion.documents.blocks import Block, Blocks, comment_mark
from stanchion.documents.formats.drawingml import Graphics
from stanchion.documents.formats.office import Element, open_main_part, parse_part, relationships
from stanchion.documents.formats.pptx.background import is_plain_white
from stanchion.documents.formats.pptx.shapes import Shapes
from stanchion.documents.formats.pptx.text import read_text
from stanchion.documents.richtext.content import Aside, Content, Paragraph, plain
from stanchion.documents.richtext.flow import Flow
from stanchion.documents.source import Source

_OFF = ("0", "false")


def read(source: Source) -> Blocks:
    package, part, presentation = open_main_part(source, "presentation", "a presentation")
    deck = _Deck(package, part, presentation)
    parts = {link.id: link.part for link in relationships(package, part)}
    listed = presentation.iterfind("{*}sldIdLst/{*}sldId")
    slides = dict.fromkeys(parts[value] for slide in listed for key, value in slide.items() if key.endswith("}id"))
    for number, slide in enumerate(slides, 1):
        flow = Flow(source, f"slide {number}", by_heading=False)
        blocks = list(deck.blocks(slide, flow))
        if not blocks:
            source.warn("no_text", flow.location)
        yield from blocks


class _Deck:
    def __init__(self, package: ZipFile, part: str, presentation: Element) -> None:
        self._package = package
        self._size = presentation.find("{*}sldSz")
        self._template = cache(partial(parse_part, package))
        self._links = cache(partial(relationships, package))
        self._authors = {
            author.get("id"): author.get("name", "")
            for name in self._linked(part, "commentAuthors", "authors")
            for author in parse_part(package, name)
        }
        self._read_templates: set[str] = set()

    def blocks(self, part: str, flow: Flow) -> Iterator[Block]:
        slide = parse_part(self._package, part)
        mark = "hidden slide" if slide.get("show") in _OFF else ""
        layouts = self._linked(part, "slideLayout")[:1]
        templates = [*layouts, *(master for layout in layouts for master in self._linked(layout, "slideMaster")[:1])]
        layers = [slide, *map(self._template, templates)]
        shapes = Shapes(layers, Graphics(self._package, part), self._size)
        themes = [self._template(theme) for name in templates for theme in self._linked(name, "theme")]
        yield from flow.read(shapes.of_slide(), mark, shaded=not is_plain_white(layers, themes))
        flow.report_pictures()
        # The fixed text of a layout or master is read once, on the first slide that shows it.
        for name, layer, above in zip(templates, layers[1:], layers, strict=False):
            if mark or above.get("showMasterSp") in _OFF:
                break
            if name not in self._read_templates:
                self._read_templates.add(name)
                yield from flow.read(shapes.of_template(layer), shaded=True)
        yield from flow.read([Paragraph(anchored=[*self._notes(part), *self._comments(part)])])

    def _linked(self, part: str, *kinds: str) -> list[str]:
        return list(dict.fromkeys(link.part for link in self._links(part) if link.kind in kinds))

    def _notes(self, part: str) -> Iterator[Aside]:
        for name in self._linked(part, "notesSlide"):
            for shape in parse_part(self._package, name).iter("{*}sp"):
                if shape.find(".//{*}ph[@type='body']") is not None:
                    yield Aside(read_text(shape.find("{*}txBody"), []), "speaker notes", floating=True)

    def _comments(self, part: str) -> Iterator[Aside]:
        """An old comment holds plain text. A modern one holds formatted text, and replies."""
        for name in self._linked(part, "comments"):
            for comment in parse_part(self._package, name).iter("{*}cm", "{*}reply"):
                content: Content = [plain(comment.findtext("{*}text", "")), *read_text(comment.find("{*}txBody"), [])]
                yield Aside(content, comment_mark(self._authors.get(comment.get("authorId"), "")), floating=True)
