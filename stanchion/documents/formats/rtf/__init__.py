"""Rich Text Format, read as if every tracked change were accepted."""

from stanchion.documents.blocks import Blocks
from stanchion.documents.formats.rtf.header import Header
from stanchion.documents.formats.rtf.story import MARGINS, Story
from stanchion.documents.formats.rtf.syntax import Group, parse
from stanchion.documents.richtext.flow import read_pages
from stanchion.documents.richtext.lists import report_number_fields
from stanchion.documents.source import Source

# The headers of first and left pages stay in the file after these switches are taken out.
_SWITCHES = {"headerf": "titlepg", "footerf": "titlepg", "headerl": "facingp", "footerl": "facingp"}


def read(source: Source) -> Blocks:
    root = parse(source.content)
    header = Header(root)
    _report_unsaved(root, source)
    margins = (
        Story(header).read(group)
        for group in root.descendants()
        if group.name in MARGINS and _SWITCHES.get(group.name, "rtf") in header.words
    )
    return read_pages(source, Story(header).read(root), margins, backdrop=any(map(_is_backdrop, root.descendants())))


def _report_unsaved(root: Group, source: Source) -> None:
    codes = [group for group in root.descendants() if group.name == "fldinst"]
    boxes = (code for code in codes if "FORMCHECKBOX" in code.text())
    if any(all(part.name != "formfield" for part in box.descendants()) for box in boxes):
        source.warn("unread_boxes")
    lists = any("ls" in group.words() for group in (root, *root.groups()))
    if lists and not any(group.name in ("listtext", "pntext") for group in root.descendants()):
        source.warn("unread_numbers")
    else:
        report_number_fields((code.text() for code in codes), source)


def _is_backdrop(group: Group) -> bool:
    return group.name == "background" or (group.name == "shpinst" and group.words().get("shpfblwtxt") == 1)
