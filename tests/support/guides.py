"""Runs the Python examples of a page under docs/, in order and as one program."""

import re
from collections import deque
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


class Guide:
    """`guide["name"]` is what the examples so far have defined."""

    def __init__(self, page):
        self._path, self._names = DOCS / page, {"__name__": "guide"}
        self._text = self._path.read_text()
        self._examples = deque(re.finditer(r"^```python\n(.*?)^```", self._text, re.DOTALL | re.MULTILINE))

    def __getitem__(self, name):
        return self._names[name]

    def run(self, *, until=None):
        """Run the examples that have not yet run, stopping at the heading `until`."""
        end = self._text.index(f"# {until}\n") if until else len(self._text)
        assert self._examples and self._examples[0].start() < end, "there is no example to run"
        while self._examples and self._examples[0].start() < end:
            example = self._examples.popleft()
            # Padded, so that a traceback names the line of the page.
            source = "\n" * self._text.count("\n", 0, example.start(1)) + example[1]
            exec(compile(source, self._path, "exec"), self._names)
        return self
