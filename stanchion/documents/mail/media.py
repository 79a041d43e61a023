"""What an attachment is, judged from its name, its media type and its first bytes."""

import io
import re
from pathlib import PurePath

from stanchion.documents.reader import known_extension
from stanchion.domain.errors import Unsupported

# Logos, icons and the banners under signatures stay below this. A legible page of text does not.
MAX_DECORATION_PIXELS = 600 * 200

_OFFICE = "application/vnd.openxmlformats-officedocument"
_EXTENSIONS = {
    "application/pdf": ".pdf",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.ms-excel": ".xls",
    "application/vnd.ms-outlook": ".msg",
    "application/json": ".json",
    "application/rtf": ".rtf",
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "image/tiff": ".tif",
    "message/global": ".eml",
    "message/rfc822": ".eml",
    "text/csv": ".csv",
    "text/html": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
    "text/tab-separated-values": ".tsv",
}
_UNIQUE_MAGIC: dict[str, bytes | tuple[bytes, ...]] = {
    ".pdf": b"%PDF-",
    ".rtf": b"{\\rtf",
    ".png": b"\x89PNG",
    ".jpg": b"\xff\xd8\xff",
    ".tif": (b"II*\0", b"MM\0*"),
}
_MAGIC = {
    **_UNIQUE_MAGIC,
    ".jpeg": _UNIQUE_MAGIC[".jpg"],
    ".tiff": _UNIQUE_MAGIC[".tif"],
    **dict.fromkeys((".docx", ".xlsx", ".pptx", ".odt", ".ods"), b"PK\x03\x04"),
    **dict.fromkeys((".xls", ".msg"), b"\xd0\xcf\x11\xe0"),
}
# Outlook names the pictures of a body so, and forwarding can turn them into attachments.
_ONCE_INLINE = re.compile(r"image\d{3}\.\w+")
_SIGNATURES = {"application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature"}


def extension_of(name: str, media_type: str, content: bytes) -> str:
    """Senders get both names and types wrong, so the content settles it where it can. Otherwise the name leads."""
    named = PurePath(name).suffix.lower()
    declared = _EXTENSIONS.get(media_type, named)
    for extension in (named, declared, *_UNIQUE_MAGIC):
        if content.startswith(_MAGIC.get(extension, ())):
            return extension
    try:
        return known_extension(name)
    except Unsupported:
        return declared


def is_binary(content: bytes) -> bool:
    return any(map(content.startswith, _MAGIC.values()))


def is_signature(name: str, media_type: str) -> bool:
    return media_type in _SIGNATURES or name.lower() == "smime.p7s"


def is_decoration(name: str, content: bytes, *, is_inline: bool) -> bool:
    if not (is_inline or _ONCE_INLINE.fullmatch(name)):
        return False
    from PIL import Image

    try:
        width, height = Image.open(io.BytesIO(content)).size
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return width * height <= MAX_DECORATION_PIXELS
