"""The zip package that Office and OpenDocument files share."""

import copy
import io
import posixpath
from typing import NamedTuple
from weakref import WeakKeyDictionary
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from lxml import etree

from stanchion.documents.refusals import damaged, locked
from stanchion.documents.source import Source
from stanchion.domain.errors import Unsupported

Element = etree._Element

# Office wraps a password-protected package in the same container that its 97-2003 formats use.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_ENCRYPTED_MEMBER = 0x1
_CHUNK_BYTES = 1024 * 1024
# Names of parts ignore case. They are indexed once for a package, because every slide looks some up.
_MEMBERS: WeakKeyDictionary[ZipFile, dict[str, str]] = WeakKeyDictionary()


class Relationship(NamedTuple):
    id: str
    kind: str
    part: str


def open_package(source: Source) -> ZipFile:
    """Refuses a package that is locked, or that would unpack past the limit."""
    if source.content.startswith(_COMPOUND_FILE):
        if _ENCRYPTED_STREAM in source.content:
            raise locked(source.name)
        raise Unsupported(
            "unknown_format",
            f"{source.name} is in an Office 97-2003 format. Save it as .docx, .xlsx or .pptx, "
            "or rename it to .xls if it is a workbook.",
        )
    package = ZipFile(io.BytesIO(source.content))
    source.charge(sum(member.file_size for member in package.infolist()))
    for member in package.infolist():
        if member.flag_bits & _ENCRYPTED_MEMBER:
            raise locked(source.name)
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) or _outgrows_stated_size(package, member):
            raise damaged(source.name, "it is not packed as an Office file should be")
    return package


def _outgrows_stated_size(package: ZipFile, member: ZipInfo) -> bool:
    """The libraries unpack a member whole before they notice that its stated size was false."""
    longer = copy.copy(member)
    longer.file_size += 1
    with package.open(longer) as stream:
        return sum(map(len, iter(lambda: stream.read(_CHUNK_BYTES), b""))) > member.file_size


def parse_part(package: ZipFile, part: str) -> Element:
    return etree.fromstring(package.read(part), etree.XMLParser(resolve_entities=False))


def open_main_part(source: Source, tag: str, kind: str) -> tuple[ZipFile, str, Element]:
    """The package, and its main part's name and root. A root other than `tag` is refused as not `kind`."""
    package = open_package(source)
    part = next(link.part for link in relationships(package, "") if link.kind == "officeDocument")
    root = parse_part(package, part)
    if etree.QName(root).localname != tag:
        raise damaged(source.name, f"it is not {kind}")
    return package, part, root


def relationships(package: ZipFile, part: str) -> list[Relationship]:
    """The parts that `part` refers to and that the package holds."""
    folder, name = posixpath.split(part)
    if (members := _MEMBERS.get(package)) is None:
        members = _MEMBERS[package] = {member.lower(): member for member in package.namelist()}
    listing = members.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
    links = []
    for link in parse_part(package, listing) if listing else ():
        target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/").lower()
        if target in members:
            links.append(Relationship(link.get("Id", ""), posixpath.basename(link.get("Type", "")), members[target]))
    return links
