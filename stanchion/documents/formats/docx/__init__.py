"""Word documents, read as if every tracked change were accepted."""

from stanchion.documents.blocks import Blocks
from stanchion.documents.formats.docx.markup import W, is_on, load, normalised
from stanchion.documents.formats.docx.story import Document, Story
from stanchion.documents.formats.office import Element, open_main_part, relationships
from stanchion.documents.richtext.flow import read_pages
from stanchion.documents.richtext.lists import report_number_fields
from stanchion.documents.source import Source


def read(source: Source) -> Blocks:
    package, part, root = open_main_part(source, "document", "a Word document")
    root = normalised(root)
    document = Document(package, part, root)
    fields = root.iter(W + "instrText", W + "fldSimple")
    report_number_fields((field.get(W + "instr") or field.text or "" for field in fields), source)
    unused = _unused_margins(root, document.settings)
    margins = {
        link.part: load(package, link.part)
        for link in relationships(package, part)
        if link.kind in ("header", "footer") and link.id not in unused
    }
    return read_pages(
        source,
        Story(document, part).read(root),
        (Story(document, name).read(margin) for name, margin in margins.items()),
        backdrop=any(map(_has_backdrop, (root, *margins.values()))),
    )


def _unused_margins(root: Element, settings: Element) -> set[str]:
    """Word keeps the headers of first and even pages after they are switched off."""
    shown = {
        "first": any(map(is_on, root.iter(W + "titlePg"))),
        "even": is_on(settings.find(W + "evenAndOddHeaders")),
    }
    return {
        value
        for reference in root.iter(W + "headerReference", W + "footerReference")
        if not shown.get(reference.get(W + "type", ""), True)
        for key, value in reference.items()
        if key.endswith("}id")
    }


def _has_backdrop(root: Element) -> bool:
    return (
        any(page.get(W + "color", "").upper() != "FFFFFF" for page in root.iterchildren(W + "background"))
        or any(anchor.get("behindDoc") in ("1", "true") for anchor in root.iter("{*}anchor"))
        or any("z-index:-" in shape.get("style", "") for shape in root.iterfind(f".//{W}pict/*"))
    )
