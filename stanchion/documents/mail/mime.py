"""Parses MIME within limits, and sorts its parts into the body and the attachments."""

import codecs
import email.policy
from collections.abc import Iterator
from email import errors, message_from_bytes
from email.message import EmailMessage
from functools import cache
from itertools import chain, count
from typing import Any, cast

from stanchion.documents.blocks import Blocks
from stanchion.documents.charsets import as_unicode, decode_declared
from stanchion.documents.formats.html import read_markup
from stanchion.documents.mail.attachments import Attachment
from stanchion.documents.mail.media import is_binary
from stanchion.documents.mail.message import encrypted
from stanchion.documents.mail.plain import read_plain_body
from stanchion.documents.source import Source
from stanchion.domain.errors import TooLarge

MAX_PART_DEPTH = 30
MAX_PARTS = 2000
MAX_FIELD_LENGTH = 100_000

_ENVELOPES = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_PGP_MESSAGE = "-----BEGIN PGP MESSAGE-----"
_REPORTS = {"message/delivery-status", "message/disposition-notification", "text/rfc822-headers"}
_MISSING_PARTS = (errors.CloseBoundaryNotFoundDefect, errors.StartBoundaryNotFoundDefect)


def parse(source: Source, content: bytes) -> EmailMessage:
    parts = count(1)

    def refuse(excess: str) -> TooLarge:
        return TooLarge(
            "too_large",
            f"{source.name} is too large: it has {excess}. Save its text and its attachments, and use those.",
        )

    class Part(EmailMessage):
        """The parser has no limits of its own, but it calls these methods as it goes."""

        depth = 0

        def attach(self, payload: Any) -> None:
            payload.depth = self.depth + 1
            if payload.depth > MAX_PART_DEPTH:
                raise refuse(f"parts nested more than {MAX_PART_DEPTH} deep")
            if next(parts) > MAX_PARTS:
                raise refuse(f"more than {MAX_PARTS:,} parts")
            super().attach(payload)

        def set_raw(self, name: str, value: str) -> None:
            if len(value) > MAX_FIELD_LENGTH:
                raise refuse(f"a header field of more than {MAX_FIELD_LENGTH:,} characters")
            # The library would take "base64 " for an unknown encoding, and leave the part undecoded.
            super().set_raw(name, value.rstrip())

        def get_content_type(self) -> str:
            declared = super().get_content_type()
            return "text/plain" if declared in _REPORTS else declared

        def get_content_maintype(self) -> str:
            # An attached message stays unparsed bytes, so that a fault in it is only that attachment's.
            declared = super().get_content_maintype()
            return "application" if declared == "message" else declared

    # The library would parse a field again each time that it is asked for.
    policy = email.policy.default.clone(header_factory=cache(email.policy.default.header_factory))
    return message_from_bytes(content.removeprefix(codecs.BOM_UTF8).lstrip(), Part, policy=policy)


def contents(source: Source, message: EmailMessage) -> tuple[Blocks, Iterator[Attachment]]:
    if message.get_content_type() in _ENVELOPES:
        raise encrypted(source)
    if any(isinstance(defect, _MISSING_PARTS) for part in message.walk() for defect in part.defects):
        source.warn("cut_short")
    parts = list(_shown(message))
    body = chain.from_iterable(_read_text(source, part) for part, _ in parts if _is_body(part))
    return body, (_attachment(part, is_related) for part, is_related in parts if not _is_body(part))


def _shown(part: EmailMessage, is_related: bool = False) -> Iterator[tuple[EmailMessage, bool]]:
    """Each part that holds no others, and whether it belongs to the HTML beside it."""
    if not part.is_multipart():
        # The resource fork that a Mac sends beside a file.
        if part.get_content_type() != "application/applefile":
            yield part, is_related
        return
    subtype = part.get_content_subtype()
    children = [list(_shown(cast(EmailMessage, child), subtype == "related")) for child in part.iter_parts()]
    if subtype == "alternative":
        best = max(reversed(children), key=_richness, default=None)
        children = [
            child if child is best else [each for each in child if each[0].get_filename()] for child in children
        ]
    yield from chain.from_iterable(children)


def _richness(alternative: list[tuple[EmailMessage, bool]]) -> tuple[bool, bool]:
    subtypes = {part.get_content_subtype() for part, _ in alternative if _is_body(part) and _content(part).strip()}
    return "html" in subtypes, "plain" in subtypes


def _is_body(part: EmailMessage) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not (part.is_attachment() or part.get_filename())


def _content(part: EmailMessage) -> bytes:
    return cast(bytes, part.get_payload(decode=True))


def _read_text(source: Source, part: EmailMessage) -> Blocks:
    text = decode_declared(source, _content(part), part.get_content_charset(""))
    if part.get_content_subtype() == "html":
        return read_markup(source, text)
    if text.lstrip().startswith(_PGP_MESSAGE):
        raise encrypted(source)
    flowed, delete_space = (str(part.get_param(name)).lower() for name in ("format", "delsp"))
    return read_plain_body(source, text, flowed=flowed == "flowed", delete_space=delete_space == "yes")


def _attachment(part: EmailMessage, is_related: bool) -> Attachment:
    content, media_type = _content(part), part.get_content_type()
    if media_type.startswith("text/") and not is_binary(content):
        content = as_unicode(content, part.get_content_charset(""))
    kind, _, subtype = media_type.partition("/")
    name = part.get_filename() or {"message": "attached message", "image": f"picture.{subtype}"}.get(kind, "")
    return Attachment(name, media_type, content, is_inline=is_related or not part.is_attachment())
