"""Reads the files attached to a message. One that cannot be read becomes a warning."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath, PureWindowsPath

from stanchion.documents.blocks import Block, Blocks, as_location
from stanchion.documents.mail.media import extension_of, is_decoration, is_signature
from stanchion.documents.reader import read_blocks, refusing_if_broken
from stanchion.documents.source import Source
from stanchion.documents.warnings import Warnings
from stanchion.domain.errors import StanchionError, TooLarge

# Both count over a file and all the messages within it.
MAX_DEPTH = 10
MAX_ATTACHMENTS = 200


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    media_type: str
    content: bytes
    # Shown within the body, as a logo or a pasted photo is.
    is_inline: bool = False
    # Outlook keeps some attachments in a form that is no file, and these bring their own reader.
    read: Callable[[Source], Blocks] = read_blocks


def read_attachments(source: Source, attachments: Iterable[Attachment]) -> Iterator[Block]:
    names: Counter[str] = Counter()
    for attachment in attachments:
        if is_signature(attachment.name, attachment.media_type):
            continue
        if is_decoration(attachment.name, attachment.content, is_inline=attachment.is_inline):
            continue
        name = _distinct(attachment.name, names)
        source.unpacked.attachments += 1
        if source.unpacked.attachments > MAX_ATTACHMENTS:
            _warn_unread(
                source,
                f"{name} and any after it are past the limit of {MAX_ATTACHMENTS} attachments. "
                "Save them, and upload them on their own.",
            )
            return
        for block in _read_or_warn(source, attachment, name):
            location = f"{name}, {block.location}" if block.location else name
            # A page and its boxes would be looked for in the message's own file.
            yield replace(block, location=location, page=None, boxes=())


def _distinct(given: str, names: Counter[str]) -> str:
    path = PurePath(as_location(PureWindowsPath(given).name) or "attachment")
    names[path.name] += 1
    return path.name if names[path.name] == 1 else f"{path.stem} ({names[path.name]}){path.suffix}"


def _read_or_warn(message: Source, attachment: Attachment, name: str) -> list[Block]:
    """Nothing is kept of an attachment that fails half way: no blocks, no warnings and no pictures to recognise."""
    extension = extension_of(attachment.name, attachment.media_type, attachment.content)
    file_name = name if name.lower().endswith(extension) else name + extension
    source = replace(message.attachment(file_name, attachment.content), warnings=Warnings())
    pictures = source.scans.pictures
    first_picture, size_before = len(pictures), source.unpacked.size
    try:
        with refusing_if_broken(source.name):
            _count_against_limits(source)
            blocks = [block for block in attachment.read(source) if block.text.strip()]
    except StanchionError as refusal:
        # The second reading fails at the same place, so the later pictures have the same numbers in both.
        del pictures[first_picture:]
        if isinstance(refusal, TooLarge):
            source.unpacked.size = size_before  # It was not unpacked, and smaller ones may still fit.
        _warn_unread(message, refusal.message)
        return []
    # Apple's Mail attaches the empty stretches of a body between its other attachments.
    if not blocks and len(pictures) == first_picture and attachment.media_type != "text/html":
        source.warn("no_text")
    for warning in source.warnings.all():
        # A picture in the body is often just a picture.
        if not (attachment.is_inline and pictures[first_picture:] and warning.code == "no_text"):
            message.warnings.add_worded(warning.code, warning.message)
    return blocks


def _count_against_limits(source: Source) -> None:
    if len(source.within) > MAX_DEPTH:
        raise TooLarge(
            "too_large",
            f"{source.name} lies more than {MAX_DEPTH} messages deep. Save it, and upload it on its own.",
        )
    source.charge(len(source.content), f"{source.name}, with the attachments before it,")


def _warn_unread(message: Source, cause_and_remedy: str) -> None:
    warning = f"An attachment of {message.full_name} was not read. {cause_and_remedy}"
    message.warnings.add_worded("unread_attachment", warning)
