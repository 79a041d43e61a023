"""What lies over a worksheet's cells: comments, check boxes, text boxes and pictures."""

import re
from zipfile import ZipFile

from lxml import etree

from stanchion.documents.formats.drawingml import picture_of
from stanchion.documents.formats.office import Element, parse_part, relationships
from stanchion.documents.formats.pptx.text import read_text
from stanchion.documents.formats.xlsx.looks import runs_of
from stanchion.documents.formats.xlsx.markup import cell_of
from stanchion.documents.richtext.content import Paragraph
from stanchion.documents.runs import Run, join_runs
from stanchion.documents.sheets.sheet import COLUMN_WIDTH, ROW_HEIGHT, Sheet

_CONTROL = re.compile(rb'<control [^<>]*?:id="([^"<>]*)"')
_ROW_PIXELS = 20


class Overlays:
    def __init__(self, package: ZipFile, persons_part: str | None) -> None:
        self._package = package
        persons = parse_part(package, persons_part) if persons_part else ()
        self._persons = {person.get("id"): person.get("displayName", "") for person in persons}
        self._read: set[str] = set()

    def add_to(self, sheet: Sheet, part: str) -> None:
        links = [link for link in relationships(self._package, part) if link.part not in self._read]
        self._read.update(link.part for link in links)
        kinds = {link.part: link.kind for link in links}
        is_threaded = "threadedComment" in kinds.values()
        states = self._box_states(part, {link.id: link.part for link in links if link.kind == "ctrlProp"})
        for linked, kind in kinds.items():
            if kind == "threadedComment":
                self._add_threads(sheet, parse_part(self._package, linked))
            elif kind == "comments":
                _add_notes(sheet, parse_part(self._package, linked), is_threaded=is_threaded)
            elif kind == "drawing":
                _add_drawings(sheet, parse_part(self._package, linked))
            elif kind == "vmlDrawing":
                # Excel leaves <br> unclosed here.
                parser = etree.XMLParser(resolve_entities=False, recover=True)
                _add_boxes(sheet, etree.fromstring(self._package.read(linked), parser), states)
        if "control" in kinds.values():
            sheet.source.warn("unread_controls", sheet.name)

    def _box_states(self, part: str, controls: dict[str, str]) -> list[bool]:
        """Whether each box is ticked, in order. Excel repeats this in the boxes' drawing, but LibreOffice does not."""
        ids = dict.fromkeys(map(bytes.decode, _CONTROL.findall(self._package.read(part)))) if controls else {}
        settings = (parse_part(self._package, controls[link]) for link in ids if link in controls)
        return [
            each.get("checked") == "Checked" for each in settings if each.get("objectType") in ("CheckBox", "Radio")
        ]

    def _add_threads(self, sheet: Sheet, threads: Element) -> None:
        for comment in threads.iterchildren("{*}threadedComment"):
            row, _ = cell_of(comment.get("ref", "A1"))
            sheet.add_comment(row, self._persons.get(comment.get("personId"), ""), comment.findtext("{*}text", ""))


def _add_notes(sheet: Sheet, notes: Element, *, is_threaded: bool) -> None:
    authors = dict(enumerate(author.text or "" for author in notes.iter("{*}author")))
    for note in notes.iter("{*}comment"):
        author = authors.get(int(note.get("authorId", 0)), "")
        # For older programs, Excel copies each thread into a note by such an author.
        is_copy = author.startswith("tc=")
        if not (is_copy and is_threaded):
            row, _ = cell_of(note.get("ref", "A1"))
            runs = [run for text in note.iterchildren("{*}text") for run in runs_of(text, Run(""))]
            sheet.add_comment(row, "" if is_copy else author, join_runs(runs, sheet.source, sheet.location(row)))


def _add_boxes(sheet: Sheet, drawing: Element | None, states: list[bool]) -> None:
    boxes = [
        (shape, control)
        for shape in (() if drawing is None else drawing.iter("{*}shape"))
        for control in shape.iterchildren("{*}ClientData")
        if control.get("ObjectType") in ("Checkbox", "Radio")
    ]
    drawn = [control.findtext("{*}Checked", "").strip() == "1" for _, control in boxes]
    if any(drawn) or len(states) != len(boxes):
        states = drawn
    for (shape, control), is_ticked in zip(boxes, states, strict=True):
        if "visibility:hidden" not in shape.get("style", ""):
            left, _, top, down, _, _, bottom, further = map(int, control.findtext("{*}Anchor", "").split(","))
            middle = (top + bottom + sum(min(pixels / _ROW_PIXELS, 0.99) for pixels in (down, further))) / 2
            label = " ".join(word for box in shape.iter("{*}textbox") for word in "".join(box.itertext()).split())
            sheet.add_box(int(middle), left, label, is_ticked=is_ticked)


def _add_drawings(sheet: Sheet, drawing: Element) -> None:
    # Shapes that are wrapped in alternatives stand for controls and slicers, and are skipped.
    for anchor in drawing.iterchildren("{*}twoCellAnchor", "{*}oneCellAnchor", "{*}absoluteAnchor"):
        row = int(anchor.findtext("{*}from/{*}row", "0"))
        for body in anchor.iterfind(".//{*}sp/{*}txBody"):
            if next(body.iterancestors("{*}Fallback"), None) is not None:
                continue
            if body.find("../{*}nvSpPr/{*}cNvPr[@hidden='1']") is not None:
                if "".join(body.itertext()).strip():
                    sheet.source.warn("hidden_text", sheet.location(row))
                continue
            for paragraph in read_text(body, []):
                if isinstance(paragraph, Paragraph):
                    sheet.add_text_box(row, [Run(f"{paragraph.label} "), *paragraph.runs])
        if anchor.find(".//{*}pic") is not None:
            sheet.add_picture(row, _square_points(anchor))


def _square_points(anchor: Element) -> float:
    if (extent := anchor.find(".//{*}ext[@cx]")) is not None:
        return picture_of(extent).square_points
    rows, columns = (
        int(anchor.findtext(f"{{*}}to/{{*}}{axis}", "0")) - int(anchor.findtext(f"{{*}}from/{{*}}{axis}", "0"))
        for axis in ("row", "col")
    )
    return rows * ROW_HEIGHT * columns * COLUMN_WIDTH
