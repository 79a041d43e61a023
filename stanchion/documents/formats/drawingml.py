"""The charts, SmartArt and pictures that Word documents and slides share."""

from zipfile import ZipFile

from stanchion.documents.formats.office import Element, parse_part, relationships
from stanchion.documents.richtext.content import Aside, Cell, Content, Picture, Table, plain
from stanchion.documents.sheets.number_formats import parse_format
from stanchion.documents.sheets.values import from_serial, write_value

_EMU_PER_POINT = 12_700


class Graphics:
    """Those that one part refers to."""

    def __init__(self, package: ZipFile, part: str) -> None:
        self._package = package
        self._parts = {link.id: link.part for link in relationships(package, part)}
        self._read: set[str] = set()

    def read(self, graphic: Element) -> Aside | Picture:
        """`graphic` is an `a:graphicData` that holds a chart, SmartArt or an embedded object."""
        ids = (value for child in graphic for key, value in child.items() if key.endswith(("}id", "}dm")))
        part = self._parts.get(next(ids, "none"))
        # A part is read once, so that many references to it cannot multiply the work.
        if part is None or part in self._read:
            return Picture()
        self._read.add(part)
        root = parse_part(self._package, part)
        content = _paragraphs(root) if str(root.tag).endswith("}dataModel") else _chart(root)
        return Aside(content, floating=True) if content else Picture()


def picture_of(extent: Element | None) -> Picture:
    width, height = (0, 0) if extent is None else (int(extent.get(side, 0)) for side in ("cx", "cy"))
    return Picture(width * height / _EMU_PER_POINT**2)


def _paragraphs(element: Element) -> Content:
    lines = ("".join(text.text or " " for text in line.iter("{*}t", "{*}br")) for line in element.iter("{*}p"))
    return [plain(line) for line in lines if line]


def _chart(chart: Element) -> Content:
    """Series that have the same categories make one table. Empty if the chart holds no data."""
    from_1904 = any(system.get("val", "1") in ("1", "true") for system in chart.iterchildren("{*}date1904"))
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in chart.iter("{*}ser"):
        categories = _points(next(series.iterchildren("{*}cat", "{*}xVal"), None), from_1904)
        if values := _points(next(series.iterchildren("{*}val", "{*}yVal"), None), from_1904):
            tables.setdefault(tuple(categories.items()), []).append((series.findtext("{*}tx//{*}v", ""), values))
    content = [line for title in chart.iter("{*}title") for line in _paragraphs(title)] if tables else []
    for labels, all_series in tables.items():
        columns = [("", dict(labels)), *all_series]
        indexes = sorted({index for _, values in all_series for index in values})
        rows = [[name for name, _ in columns], *([values.get(index, "") for _, values in columns] for index in indexes)]
        content.append(Table([[Cell([plain(text)]) for text in row] for row in rows], int(any(rows[0]))))
    return content


def _points(data: Element | None, from_1904: bool) -> dict[int, str]:
    """The saved values by their index. Of categories on several levels, the innermost, which come first."""
    if data is None:
        return {}
    is_numeric = next(data.iter("{*}numRef", "{*}numLit"), None) is not None
    code = data.findtext(".//{*}formatCode", "")
    points: dict[int, str] = {}
    for point in data.iter("{*}pt"):
        value = point.findtext("{*}v", "")
        text = _number(value, point.get("formatCode", code), from_1904) if is_numeric else value
        points.setdefault(int(point.get("idx", 0)), text)
    return points


def _number(value: str, code: str, from_1904: bool) -> str:
    try:
        number = float(value)
    except ValueError:
        return value  # Such as #N/A.
    number_format = parse_format(code)
    if not number_format.calendar:
        return number_format.write_number(number)
    return write_value(from_serial(number, number_format.calendar, from_1904=from_1904))
