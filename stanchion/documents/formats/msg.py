"""E-mail as Outlook saves it."""

import io
from collections.abc import Iterator
from dataclasses import replace
from email.utils import format_datetime
from functools import partial

import compressed_rtf  # type: ignore[import-untyped]
from olefile import OleFileIO

from stanchion.documents.blocks import Block, Blocks
from stanchion.documents.charsets import decode_declared
from stanchion.documents.formats import rtf
from stanchion.documents.formats.html import read_markup
from stanchion.documents.mail import mime
from stanchion.documents.mail.attachments import Attachment
from stanchion.documents.mail.encapsulated import extract_html
from stanchion.documents.mail.mapi import TOP_MESSAGE, Properties
from stanchion.documents.mail.message import encrypted, read_message
from stanchion.documents.mail.plain import read_plain_body
from stanchion.documents.source import Source
from stanchion.domain.errors import Unsupported

# Property tags, named as in [MS-OXPROPS].
_MESSAGE_CLASS, _SUBJECT, _SUBMIT_TIME, _DELIVERY_TIME = 0x001A, 0x0037, 0x0039, 0x0E06
_BODY, _RTF_COMPRESSED, _HTML, _INTERNET_CODE_PAGE = 0x1000, 0x1009, 0x1013, 0x3FDE
_RECIPIENT_TYPE, _DISPLAY_TO, _DISPLAY_CC, _DISPLAY_NAME = 0x0C15, 0x0E04, 0x0E03, 0x3001
_ATTACH_DATA, _ATTACH_FILENAME, _ATTACH_METHOD, _ATTACH_LONG_FILENAME = 0x3701, 0x3704, 0x3705, 0x3707
_ATTACH_MIME_TAG, _ATTACH_CONTENT_ID = 0x370E, 0x3712
# A name, an SMTP address, and an address of any type.
_SENT_REPRESENTING = (0x0042, 0x5D02, 0x0065)
_SENDER = (0x0C1A, 0x5D01, 0x0C1F)
_RECIPIENT = (_DISPLAY_NAME, 0x39FE, 0x3003)

_RTF_HEADER_LENGTH = 100
_TO, _CC = 1, 2
_BY_VALUE, _EMBEDDED_MESSAGE = 1, 5


def read(source: Source) -> Iterator[Block]:
    with OleFileIO(io.BytesIO(source.content)) as file:
        yield from _read(Properties(source, file, file.root, TOP_MESSAGE), source)


def _read(message: Properties, source: Source) -> Blocks:
    time = message.time(_SUBMIT_TIME) or message.time(_DELIVERY_TIME)
    fields = {
        "From": _address(message, *_SENT_REPRESENTING) or _address(message, *_SENDER),
        "To": _recipients(message, _TO) or message.text(_DISPLAY_TO),
        "Cc": _recipients(message, _CC) or message.text(_DISPLAY_CC),
        "Date": format_datetime(time) if time else "",
        "Subject": message.text(_SUBJECT),
    }
    attachments = map(_attachment, message.children("__attach"))
    message_class = message.text(_MESSAGE_CLASS).lower()
    if message_class.endswith(".smime.multipartsigned"):
        # Outlook keeps what was signed as it came, in the only attachment.
        return read_message(source, fields, *mime.contents(source, mime.parse(source, next(attachments).content)))
    if message_class.endswith(".smime") or ".rpmsg" in message_class:
        raise encrypted(source)
    return read_message(source, fields, _body(source, message), attachments)


def _address(party: Properties, name_tag: int, *address_tags: int) -> str:
    name = party.text(name_tag)
    # Within a company, the address may be a path in Exchange's directory, which Outlook does not show.
    address = next((each for each in map(party.text, address_tags) if "@" in each), "")
    return f"{name} <{address}>" if name and address not in name else name or address


def _recipients(message: Properties, kind: int) -> str:
    recipients = (each for each in message.children("__recip") if each.number(_RECIPIENT_TYPE) & 0xF == kind)
    return ", ".join(_address(recipient, *_RECIPIENT) for recipient in recipients)


def _body(source: Source, message: Properties) -> Blocks:
    markup = decode_declared(source, message.binary(_HTML), message.charset(_INTERNET_CODE_PAGE)) or message.text(_HTML)
    if markup:
        return read_markup(source, markup)
    compressed = message.binary(_RTF_COMPRESSED)
    rich_text = compressed_rtf.decompress(compressed) if compressed else b""
    header = rich_text[:_RTF_HEADER_LENGTH]
    if b"\\fromhtml" in header:
        return read_markup(source, extract_html(rich_text))
    if not rich_text or b"\\fromtext" in header:
        return read_plain_body(source, message.text(_BODY))
    return rtf.read(replace(source, content=rich_text))


def _attachment(properties: Properties) -> Attachment:
    name = properties.text(_ATTACH_LONG_FILENAME) or properties.text(_ATTACH_FILENAME) or properties.text(_DISPLAY_NAME)
    method = properties.number(_ATTACH_METHOD)
    if method == _EMBEDDED_MESSAGE:
        title = properties.text(_DISPLAY_NAME) or name or "attached message"
        return Attachment(title, "", b"", read=partial(_read_embedded, properties))
    if method > _BY_VALUE:
        return Attachment(name, "", b"", read=_refuse_link)
    media_type = properties.text(_ATTACH_MIME_TAG).lower()
    return Attachment(name, media_type, properties.binary(_ATTACH_DATA), bool(properties.text(_ATTACH_CONTENT_ID)))


def _read_embedded(attachment: Properties, source: Source) -> Blocks:
    return _read(attachment.message(_ATTACH_DATA), source)


def _refuse_link(source: Source) -> Blocks:
    raise Unsupported(
        "unknown_format",
        f"{source.name} is a link or an embedded object, not a file. Open it in Outlook, save it, and use that copy.",
    )
