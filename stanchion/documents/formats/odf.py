"""What OpenDocument texts and spreadsheets share: the package, styles, inline text and annotations."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple
from zipfile import ZipFile

from stanchion.documents.blocks import LINE_BREAK
from stanchion.documents.formats.office import Element, open_package, parse_part
from stanchion.documents.refusals import damaged, locked
from stanchion.documents.richtext.content import points
from stanchion.documents.runs import UNREADABLE_POINTS, Run, is_white, visible_text
from stanchion.documents.source import Source
from stanchion.documents.symbols import as_drawn

OFFICE, STYLE, TEXT, TABLE, DRAW, FORM = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "text", "table", "drawing", "form")
)
FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
XML_ID = "{http://www.w3.org/XML/1998/namespace}id"
ANNOTATION = OFFICE + "annotation"

_AUTHOR = "{http://purl.org/dc/elements/1.1/}creator"
_MANIFEST = "META-INF/manifest.xml"
_SPACES = {TEXT + "s": " ", TEXT + "tab": "\t", TEXT + "line-break": LINE_BREAK}
_NOT_SHOWN = {TEXT + "ruby-text", TEXT + "number", TEXT + "script", OFFICE + "event-listeners"}
_APART = {ANNOTATION, TEXT + "note"}
_NO_FILL = ("transparent", "#ffffff")

Properties = dict[str, str]


class Styles:
    """Each style's properties, with those that it inherits. Later `roots` win."""

    def __init__(self, *roots: Element) -> None:
        self._styles = {
            (style.get(STYLE + "family", ""), style.get(STYLE + "name", "")): style
            for root in roots
            for group in root.iterchildren(OFFICE + "styles", OFFICE + "automatic-styles")
            for style in group.iterchildren(STYLE + "style")
        }
        self.properties: Callable[[str, str], Properties] = cache(self._properties)

    def lineage(self, family: str, name: str) -> list[Element]:
        """The style, then its parent, and so on."""
        found: dict[str, Element] = {}
        while name not in found and (style := self._styles.get((family, name))) is not None:
            found[name] = style
            name = style.get(STYLE + "parent-style-name", "")
        return list(found.values())

    def _properties(self, family: str, name: str) -> Properties:
        """The attributes of the style and of its children, by qualified name."""
        return {
            str(key): str(value)
            for style in reversed(self.lineage(family, name))
            for element in (style, *style)
            for key, value in element.items()
        }


class Document(NamedTuple):
    package: ZipFile
    # The roots of content.xml and styles.xml. The second is the first where the file has no styles.xml.
    content: Element
    shared: Element
    # The `office:text` or `office:spreadsheet` element.
    body: Element
    styles: Styles


def open_document(source: Source, kind: str) -> Document:
    """`kind` is "text" or "spreadsheet"."""
    package = open_package(source)
    if _MANIFEST in package.namelist() and parse_part(package, _MANIFEST).find(".//{*}encryption-data") is not None:
        raise locked(source.name)
    content = parse_part(package, "content.xml")
    if (body := content.find(f"{OFFICE}body/{OFFICE}{kind}")) is None:
        raise damaged(source.name, f"it is not an OpenDocument {kind}")
    shared = parse_part(package, "styles.xml") if "styles.xml" in package.namelist() else content
    return Document(package, content, shared, body, Styles(shared, content))


def is_shaded(properties: Properties) -> bool:
    is_filled = properties.get(DRAW + "fill", "none") != "none" and properties.get(DRAW + "fill-color") != "#ffffff"
    return is_filled or properties.get(FO + "background-color", "transparent").lower() not in _NO_FILL


def is_ticked(control: Element) -> bool:
    """Of a check box, a radio button or an option of a list."""
    return control.get(FORM + "current-state") == "checked" or control.get(FORM + "current-selected") == "true"


def styled(text: str, properties: Properties) -> Run:
    position = (properties.get(STYLE + "text-position") or "0").split()[0]
    # For part of a cell, Calc may save only the line's type, and not the style that says that there is a line.
    strike = properties.get(STYLE + "text-line-through-style") or properties.get(STYLE + "text-line-through-type")
    return Run(
        as_drawn(text, properties.get(STYLE + "font-name", "").rstrip("1")),  # A font's second entry ends in 1.
        struck=strike not in (None, "none"),
        hidden=properties.get(TEXT + "display") == "none"
        or 0 < points(properties.get(FO + "font-size", "")) <= UNREADABLE_POINTS,
        raised=position == "super" or (position != "sub" and float(position.rstrip("%")) > 0),
        white=is_white(properties.get(FO + "color", "").lstrip("#"))
        and properties.get(STYLE + "use-window-font-color") != "true"
        and not is_shaded(properties),
        bold=properties.get(FO + "font-weight") == "bold",
    )


def inline(element: Element, styles: Styles, inherited: Properties) -> Iterator[Run | tuple[Element, Run]]:
    """A paragraph's runs. Notes, drawings and empty markers come as they are, each with an empty run in its style."""
    family = "paragraph" if element.tag in (TEXT + "p", TEXT + "h") else "text"
    properties = inherited | styles.properties(family, element.get(TEXT + "style-name", ""))
    if element.get(TEXT + "is-hidden") == "true":
        properties[TEXT + "display"] = "none"
    if element.text:
        yield styled(element.text, properties)
    for child in element:
        tag = child.tag
        if tag in _SPACES:
            yield styled(_SPACES[tag], properties)
        elif isinstance(tag, str) and tag not in _NOT_SHOWN:
            if tag in _APART or tag.startswith(DRAW) or tag.endswith("}fieldmark") or not (child.text or len(child)):
                yield child, styled("", properties)
            else:
                yield from inline(child, styles, properties)
        if child.tail:
            yield styled(child.tail, properties)


def paragraph_runs(paragraphs: Iterable[Element], styles: Styles, inherited: Properties) -> list[Run]:
    """The runs of several paragraphs, such as a cell's, without notes, annotations or drawings."""
    runs = []
    for paragraph in paragraphs:
        runs += [Run(" "), *(piece for piece in inline(paragraph, styles, inherited) if isinstance(piece, Run))]
    return [run._replace(text=" ") if run.text == LINE_BREAK else run for run in runs[1:]]


def author_of(annotation: Element) -> str:
    return annotation.findtext(_AUTHOR, "")


def annotation_text(annotation: Element, styles: Styles) -> str:
    return visible_text(paragraph_runs(annotation.iter(TEXT + "p"), styles, {}))
