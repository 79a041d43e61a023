"""Reads frames, shapes, embedded formulas and form fields."""

from collections.abc import Callable, Iterator

from stanchion.documents.formats.odf import DRAW, FORM, SVG, TABLE, XML_ID, Document, is_ticked
from stanchion.documents.formats.office import Element, parse_part
from stanchion.documents.richtext.content import Aside, Content, Picture, points
from stanchion.documents.richtext.equations import write_equation
from stanchion.documents.symbols import box

_FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"
_LINK = "{http://www.w3.org/1999/xlink}href"


class Drawings:
    def __init__(self, document: Document, read_content: Callable[[Element], Content]) -> None:
        self._package = document.package
        self._read_content = read_content
        self._unread_parts = set(document.package.namelist())
        self._controls = {
            control.get(XML_ID, control.get(FORM + "id")): control for control in document.body.iter(FORM + "*")
        }

    def read(self, drawing: Element) -> Iterator[str | Aside | Picture]:
        """A string stands in the line of text."""
        if drawing.tag in (DRAW + "g", DRAW + "a"):
            for member in drawing.iterchildren(DRAW + "*"):
                yield from self.read(member)
        elif drawing.tag == DRAW + "control":
            if (control := self._controls.get(drawing.get(DRAW + "control", ""))) is not None:
                yield f" {_control_text(control)} "
        # A frame's first child is its content. The others are stand-ins for programs that cannot show that.
        elif drawing.tag != DRAW + "frame" or (shown := drawing.find(DRAW + "*")) is None:
            yield Aside(self._read_content(drawing), floating=True)
        elif shown.tag == DRAW + "text-box":
            yield Aside(self._read_content(shown), floating=True)
        elif shown.tag == DRAW + "image":
            yield Picture(points(drawing.get(SVG + "width", "")) * points(drawing.get(SVG + "height", "")))
        else:
            yield self._object(shown)

    def _object(self, embedded: Element) -> str | Aside | Picture:
        part = f"{embedded.get(_LINK, '').removeprefix('./').rstrip('/')}/content.xml"
        if part in self._unread_parts:
            self._unread_parts.remove(part)
            embedded = parse_part(self._package, part)
        if (formula := next(embedded.iter("{*}math"), None)) is not None:
            return write_equation(formula)
        chart = embedded.find("{*}body/{*}chart/{*}chart")
        if chart is not None and chart.find(TABLE + "table") is not None:
            return Aside(self._read_content(chart), floating=True)
        return Picture()


def field_text(field: Element) -> str:
    """What a check box or a menu from Word shows. Empty for any other marker."""
    settings = [(setting.get(_FIELD + "name"), setting.get(_FIELD + "value", "")) for setting in field]
    kind = field.get(_FIELD + "type", "")
    if kind.endswith("FORMCHECKBOX"):
        return box(ticked=("Checkbox_Checked", "true") in settings)
    entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
    return {str(index): entry for index, entry in enumerate(entries)}.get(
        dict(settings).get("Dropdown_Selected", "0"), ""
    )


def _control_text(control: Element) -> str:
    label = control.get(FORM + "label", "")
    if control.tag in (FORM + "checkbox", FORM + "radio"):
        return box(ticked=is_ticked(control)) + label
    if control.tag in (FORM + "password", FORM + "hidden"):
        return ""
    chosen = (option.get(FORM + "label", "") for option in control if is_ticked(option))
    return control.get(FORM + "current-value") or ", ".join(chosen) or label
