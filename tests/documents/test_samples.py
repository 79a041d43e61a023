"""Files written by real programs. They belong to other projects, so they live outside this repository."""

import json
import re
from pathlib import Path

import pytest

from stanchion.domain.errors import Invalid
from tests.documents.files import read, texts

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "documents"
if not SAMPLES.is_dir():
    pytest.skip("the outside sample documents are not on this machine", allow_module_level=True)
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["file"])
def test_a_sample_reads_as_expected(expected):
    name, content = expected["file"], (SAMPLES / expected["file"]).read_bytes()
    if expected["outcome"] == "refused":
        with pytest.raises(Invalid) as refusal:
            read(name, content)
        assert refusal.value.code == "locked"
        return

    reading = read(name, content)

    found = [passage.text for passage in reading.passages]
    assert bool(found) == (expected["outcome"] == "reads")
    assert [phrase for phrase in expected["contains"] if not any(phrase in text for text in found)] == []
    assert [phrase for phrase in expected["omits"] if phrase in " ".join(found)] == []
    blank_pages = expected.get("pages_without_text", [])
    assert [warning.code for warning in reading.warnings] == (["no_text"] if blank_pages or not found else [])
    named = [int(page) for warning in reading.warnings for page in re.findall(r"page (\d+)", warning.message)]
    assert named == blank_pages


def test_rows_of_a_dense_pdf_table_stay_apart():
    rows = texts("table.pdf", (SAMPLES / "wide-table.pdf").read_bytes())

    for start in ("State / Territory: Alaska | Permit: 209 |", "State / Territory: Arizona | Permit: 2,303 |"):
        assert sum(row.startswith(start) for row in rows) == 1
    assert sum(row.startswith("Totals | 804,006 |") and row.endswith("2,236,457") for row in rows) == 1
