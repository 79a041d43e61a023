"""Results go to standard output, and everything else to standard error."""

import json
import logging
import sys
from typing import Any

from stanchion.domain.text import UNPRINTABLE


def printable(text: str) -> str:
    return UNPRINTABLE.sub("", text)


def show(text: str) -> None:
    print(printable(text), flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2, default=str))


def show_result(value: Any, text: str, *, as_json: bool, if_empty: str = "") -> None:
    if as_json:
        show_json(value)
    elif text:
        show(text)
    else:
        note(if_empty)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def cost_text(tokens: int, cost_usd: float | None) -> str:
    return "unpriced" if tokens and cost_usd is None else f"${cost_usd or 0:,.4f}"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


log_handler = _Notes()


def note_error(text: str) -> None:
    """In the log's format, since it may be the last line of a server's log."""
    log_handler.handle(logging.makeLogRecord({"name": "stanchion.cli", "levelname": "ERROR", "msg": text}))


def configure_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[log_handler])
    for name in ("stanchion.cli", "stanchion.stack"):
        logging.getLogger(name).setLevel(logging.INFO)
