"""The materials, what is known about them, and the cases that are made of them."""

import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

MATERIALS = Path(__file__).parents[1] / "materials"
SETS = ("tuning", "held-out")
_LANGUAGES = ("en", "zh")
# A download that broke off after its first lines.
_DAMAGED_PDF = b"%PDF-1.7\n1 0 obj\n<< /Type /Catalog /Pages 2 0 R"


@dataclass(frozen=True)
class Fact:
    name: str
    # For each file that has a part in it, a pattern for that part however a review may spell it.
    patterns: dict[str, str]

    def is_in(self, text: str) -> bool:
        return all(re.search(pattern, text, re.IGNORECASE | re.ASCII) for pattern in self.patterns.values())


@dataclass(frozen=True)
class Case:
    name: str
    texts: dict[str, str]
    differences: list[Fact]
    # Pairs of values that seem to differ, but are equal or are about different things.
    lookalikes: list[Fact]
    caveats: list[Fact]
    proposals: list[Fact]
    focus: str | None = None
    # The name of the difference that answers `focus`.
    asked_about: str | None = None
    unreadable: str | None = None

    def files(self) -> dict[str, bytes]:
        readable = {name: text.encode() for name, text in self.texts.items()}
        return {**readable, self.unreadable: _DAMAGED_PDF} if self.unreadable else readable


def load_cases(set_name: str) -> list[Case]:
    return [case for language in _LANGUAGES for case in _cases_in(MATERIALS / set_name / language)]


def _cases_in(folder: Path) -> list[Case]:
    known = tomllib.loads((folder / "facts.toml").read_text(encoding="utf-8"))
    texts = {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.md"))}

    def case(kind: str, readable: dict[str, str]) -> Case:
        def facts(table: str) -> list[Fact]:
            return [Fact(name, parts) for name, parts in known[table].items() if parts.keys() <= readable.keys()]

        name = f"{folder.name}-{kind}"
        return Case(name, readable, facts("differences"), facts("lookalikes"), facts("caveats"), facts("proposals"))

    lost = known["unreadable"]
    others = {name: text for name, text in texts.items() if name != lost}
    return [
        case("open", texts),
        replace(case("focus", texts), focus=known["focus"], asked_about=known["asked_about"]),
        replace(case("unreadable", others), unreadable=f"{Path(lost).stem}.pdf"),
    ]
