"""Small steps for reading WordprocessingML."""

from collections.abc import Iterator
from zipfile import ZipFile

from lxml import etree

from stanchion.documents.formats.office import Element, parse_part

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
VALUE = W + "val"

_STRICT_W = "{http://purl.oclc.org/ooxml/wordprocessingml/main}"
# A fallback is a second copy for older programs, a change holds the formatting before a tracked edit, and `rt` is a
# guide to pronunciation.
_UNREAD = ("{*}Fallback", W + "pPrChange", W + "rPrChange", W + "sectPrChange", W + "rt")


def load(package: ZipFile, part: str) -> Element:
    return normalised(parse_part(package, part))


def normalised(root: Element) -> Element:
    """In the usual namespace, and without what is not read."""
    if str(root.tag).startswith(_STRICT_W):
        root = etree.fromstring(etree.tostring(root).replace(_STRICT_W[1:-1].encode(), W[1:-1].encode()))
    etree.strip_elements(root, *_UNREAD)
    return root


def child(element: Element | None, *path: str) -> Element | None:
    for name in path:
        if element is None or not len(element):
            return None
        # What is asked for is mostly the first child, and that is much quicker to get than an iterator.
        first, tag = element[0], W + name
        element = first if first.tag == tag else next(first.itersiblings(tag), None) if len(element) > 1 else None
    return element


def setting(element: Element | None, *path: str, default: str = "") -> str:
    found = child(element, *path)
    return default if found is None else found.get(VALUE, "")


def is_on(switch: Element | None) -> bool:
    return switch is not None and switch.get(VALUE) not in ("0", "false", "off")


def is_filled(shading: Element | None) -> bool:
    if shading is None:
        return False
    has_pattern = shading.get(VALUE, "clear") not in ("clear", "nil")
    return has_pattern or shading.get(W + "fill", "auto").upper() not in ("AUTO", "FFFFFF")


def children(parent: Element, *tags: str) -> Iterator[Element]:
    """Looks through wrappers such as content controls."""
    for element in parent:
        if element.tag in tags:
            yield element
        else:
            yield from children(element, *tags)
