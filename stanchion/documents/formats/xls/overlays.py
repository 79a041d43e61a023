"""Check boxes, text boxes and pictures, which xlrd skips. The records are those of Microsoft's [MS-XLS]."""

import struct
from collections.abc import Iterator

from xlrd.book import Book

from stanchion.documents.runs import Run
from stanchion.documents.sheets.sheet import COLUMN_WIDTH, ROW_HEIGHT, Sheet

Record = tuple[int, bytes]

_BOF, _EOF, _DRAWING, _OBJECT, _TEXT, _CONTINUE = 0x809, 0x0A, 0xEC, 0x5D, 0x1B6, 0x3C
_PAINT = {0x1B0, 0x872, 0xE9}  # A conditional format, a table, a background picture.
_KEPT = {_DRAWING, _OBJECT, _TEXT, _CONTINUE, *_PAINT}
_WORKSHEET = b"\x10\x00"
_ANCHOR = b"\x00\x00\x10\xf0\x12\x00\x00\x00"
_PICTURE, _BUTTON, _CHECK_BOX, _OPTION_BUTTON, _NOTE = 0x08, 0x07, 0x0B, 0x0C, 0x19
_BOX, _BOX_STATE, _CONTROL_FLAGS = 0x0A, 0x12, 0x08
_IS_ACTIVEX = 0x10
_EXCEL_97 = 80


def sheet_records(book: Book) -> Iterator[list[Record]]:
    """For each worksheet, the records of what is drawn on it."""
    stream, position = book.mem or b"", book.base
    depth, is_worksheet, records = 0, False, list[Record]()
    while book.biff_version >= _EXCEL_97 and position + 4 <= min(book.base + book.stream_len, len(stream)):
        kind, size = struct.unpack_from("<HH", stream, position)
        position += 4 + size
        if kind == _BOF and (depth := depth + 1) == 1:
            is_worksheet, records = stream[position - size + 2 : position - size + 4] == _WORKSHEET, []
        elif kind == _EOF and (depth := depth - 1) == 0 and is_worksheet:
            yield records
        elif kind in _KEPT and depth == 1:
            records.append((kind, stream[position - size : position]))


def is_painted(records: list[Record]) -> bool:
    return any(kind in _PAINT for kind, _ in records)


def add_overlays(sheet: Sheet, records: list[Record]) -> None:
    left, right, top, bottom, has_activex = 0, 0, 0.0, 0.0, False
    for index, (kind, data) in enumerate(records):
        if kind in (_DRAWING, _CONTINUE) and (found := data.rfind(_ANCHOR)) >= 0:
            _, left, _, first, down, right, _, last, further = struct.unpack_from("<9H", data, found + len(_ANCHOR))
            top, bottom = first + down / 256, last + further / 256
        if kind != _OBJECT:
            continue
        parts = dict(_parts(data))
        shape, text = int.from_bytes(data[4:6], "little"), _text_after(records, index)
        if shape in (_CHECK_BOX, _OPTION_BUTTON):
            state = parts.get(_BOX_STATE) or parts.get(_BOX, b"")  # LibreOffice writes only the second.
            sheet.add_box(int((top + bottom) / 2), left, text, is_ticked=state.startswith(b"\x01"))
        elif shape == _PICTURE and int.from_bytes(parts.get(_CONTROL_FLAGS, b""), "little") & _IS_ACTIVEX:
            has_activex = True
        elif shape == _PICTURE:
            sheet.add_picture(int(top), (bottom - top) * ROW_HEIGHT * (right - left) * COLUMN_WIDTH)
        elif text and shape not in (_NOTE, _BUTTON):
            sheet.add_text_box(int(top), [Run(text)])
    if has_activex:
        sheet.source.warn("unread_controls", sheet.name)


def _parts(data: bytes) -> Iterator[Record]:
    position = 0
    while position + 4 <= len(data):
        kind, size = struct.unpack_from("<HH", data, position)
        position += 4 + size
        yield kind, data[position - size : position]


def _text_after(records: list[Record], index: int) -> str:
    """An object's text follows it, after at most one more piece of its drawing."""
    for at in range(index + 1, min(index + 3, len(records))):
        kind, data = records[at]
        if kind == _OBJECT:
            break
        if kind == _TEXT:
            left, pieces = int.from_bytes(data[10:12], "little"), []
            while left > 0 and (at := at + 1) < len(records) and records[at][0] == _CONTINUE:
                is_wide, letters = records[at][1][0], records[at][1][1:]
                pieces.append(letters.decode("utf-16-le" if is_wide else "latin-1", "replace"))
                left -= len(letters) // (2 if is_wide else 1)
            return "".join(pieces)
    return ""
