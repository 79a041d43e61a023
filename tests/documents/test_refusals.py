import random
import struct

import pytest

from stanchion.domain.errors import Invalid, TooLarge, Unsupported
from tests.documents.files import archive, docx, paragraph, pdf, pptx, read, texts, xlsx

COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)
OFFICE = ["a.docx", "a.xlsx", "a.pptx"]
BINARY = {
    "a.pdf": lambda: pdf([[(72, 300, "Text.")]]),
    "a.docx": lambda: docx(paragraph("Text.")),
    "a.xlsx": lambda: xlsx([["Text."]]),
    "a.pptx": lambda: pptx([("Text.", "")]),
}
TEXTUAL = ["a.html", "a.md", "a.txt", "a.csv", "a.tsv", "a.json"]


def refusal(kind, code, name, content, **options):
    with pytest.raises(kind) as raised:
        read(name, content, **options)
    assert raised.value.code == code
    assert name in raised.value.message
    return raised.value.message


@pytest.mark.parametrize("name", BINARY)
def test_an_extension_may_be_in_any_case(name):
    assert texts(name.upper(), BINARY[name]()) == ["Text."]


@pytest.mark.parametrize("name", ["photo.gif", "README", "old.doc"])
def test_an_unknown_format_is_refused_with_the_known_ones(name):
    assert ".pdf, .docx" in refusal(Unsupported, "unknown_format", name, b"data")


@pytest.mark.parametrize(("name", "content"), [*((n, "") for n in [*BINARY, *TEXTUAL]), *((n, " \n") for n in TEXTUAL)])
def test_an_empty_file_gives_a_warning(name, content):
    reading = read(name, content)

    assert (reading.passages, [warning.code for warning in reading.warnings]) == ([], ["no_text"])


@pytest.mark.parametrize("name", BINARY)
def test_a_cut_off_file_is_damaged(name):
    refusal(Invalid, "damaged", name, BINARY[name]()[:150])


@pytest.mark.parametrize("name", [*BINARY, *TEXTUAL])
def test_noise_is_damaged(name):
    refusal(Invalid, "damaged", name, random.Random(1).randbytes(4000))


@pytest.mark.parametrize(("name", "other"), [(name, other) for name in BINARY for other in BINARY if name != other])
def test_a_file_under_the_wrong_extension_is_refused(name, other):
    assert "misnamed" in refusal(Invalid, "damaged", name, BINARY[other]())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"a": 1,\n"b": }', "line 2, column 6"),
        ("a.json", "[" * 5000 + "]" * 5000, "nested too deeply"),
        ("a.csv", 'Item,Cost\n"Pumps,1\nValves,2\n', "row 2 is never closed"),
    ],
    ids=["json", "nesting", "quote"],
)
def test_broken_syntax_is_named(name, content, cause):
    assert cause in refusal(Invalid, "damaged", name, content)


def test_a_pdf_that_needs_a_password_is_locked():
    # The empty password does not give these hashes, so another is needed.
    hashes = f"/O<{'11' * 32}>/U<{'22' * 32}>"
    encryption = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4{hashes}>>/ID[<01><01>]"

    assert "without the password" in refusal(Invalid, "locked", "a.pdf", pdf([[(72, 300, "Text.")]], encryption))


@pytest.mark.parametrize("name", OFFICE)
def test_a_locked_office_file_is_told_from_an_old_one(name):
    assert "password" in refusal(Invalid, "locked", name, COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"))
    assert "97-2003" in refusal(Unsupported, "unknown_format", name, COMPOUND_FILE)


@pytest.mark.parametrize("name", OFFICE)
def test_an_archive_past_the_limit_is_refused_before_it_is_unpacked(name):
    content = bytearray(archive({"part": bytes(100_000)}))
    content[40:50] = bytes(10)  # Unpacking would now fail as `damaged`.

    assert "STANCHION_MAX_UNPACKED_BYTES" in refusal(TooLarge, "too_large", name, bytes(content), limit=99_999)


def test_an_archive_that_understates_its_size_is_refused():
    content = bytearray(docx(paragraph("Text."), unused=" " * 100_000))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 10)

    refusal(Invalid, "damaged", "a.docx", bytes(content), limit=10_000)


def test_a_sheet_whose_cells_cannot_be_brought_together_is_refused():
    diagonal = xlsx([], {(n, n): n for n in range(1000)})

    assert "STANCHION_MAX_UNPACKED_BYTES" in refusal(TooLarge, "too_large", "a.xlsx", diagonal, limit=1_000_000)
