"""What lies over an OpenDocument sheet's cells: comments, check boxes, text boxes and pictures."""

from stanchion.documents.formats import odf
from stanchion.documents.formats.odf import ANNOTATION, DRAW, FORM, OFFICE, SVG, TEXT, XML_ID
from stanchion.documents.formats.office import Element
from stanchion.documents.richtext.content import points
from stanchion.documents.sheets.sheet import Sheet


class Overlays:
    def __init__(self, sheet: Sheet, table: Element, styles: odf.Styles) -> None:
        self._sheet, self._styles = sheet, styles
        self._boxes = {
            box.get(XML_ID) or box.get(FORM + "id"): box
            for forms in table.iterchildren(OFFICE + "forms")
            for box in forms.iter(FORM + "checkbox", FORM + "radio")
        }

    def add(self, row: int, column: int, element: Element) -> None:
        sheet = self._sheet
        if element.tag == ANNOTATION:
            sheet.add_comment(row, odf.author_of(element), odf.annotation_text(element, self._styles))
            return
        for control in element.iter(DRAW + "control"):
            if (box := self._boxes.get(control.get(DRAW + "control"))) is not None:
                sheet.add_box(row, column, box.get(FORM + "label", ""), is_ticked=odf.is_ticked(box))
        for paragraph in element.iter(TEXT + "p"):
            sheet.add_text_box(row, odf.paragraph_runs([paragraph], self._styles, {}))
        # A chart comes with a picture of itself, and its data are in the cells.
        if element.find(DRAW + "image") is not None and element.find(DRAW + "object") is None:
            sheet.add_picture(row, points(element.get(SVG + "width", "")) * points(element.get(SVG + "height", "")))
