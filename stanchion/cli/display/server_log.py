"""The log of a server: plain lines or, for `api` and `worker`, one JSON object a line."""

import json
import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime

from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

from stanchion import telemetry
from stanchion.cli.display.output import log_handler, show
from stanchion.settings import Settings
from stanchion.store.db.cache import RecentValues

_REPEAT_SECONDS = 10
# Each of a worker's pollers logs this, for every try.
_SDK_RETRY = re.compile(r"gRPC call \w+ retried")

log = logging.getLogger(__name__)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname, "logger": record.name, "message": super().format(record)}
        return json.dumps(line | telemetry.log_ids())


class _Repeats(logging.Filter):
    """In an outage every call and chore warns of it, several times a second. The app's own lines all pass."""

    def __init__(self) -> None:
        super().__init__()
        self._last_shown = RecentValues[float](100)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("temporalio") and _SDK_RETRY.search(record.getMessage()):
            kind = _SDK_RETRY.pattern
        elif record.levelno == logging.WARNING and record.name.startswith("stanchion."):
            kind = record.getMessage()
        else:
            return True
        if is_due := record.created - (self._last_shown.get(kind) or 0) >= _REPEAT_SECONDS:
            self._last_shown.put(kind, record.created)
        return is_due


def start_plain_log() -> None:
    # Temporal's core would otherwise print lines of its own, with a terminal's codes.
    core = LoggingConfig(LoggingConfig.default.filter, LogForwardingConfig(logging.getLogger("temporalio")))
    Runtime.set_default(Runtime(telemetry=TelemetryConfig(logging=core)), error_if_already_set=False)
    log_handler.addFilter(_Repeats())


def start_log(settings: Settings) -> Callable[[str], None]:
    """Return the way to say that the server is ready."""
    start_plain_log()
    if settings.log_format == "text":
        return show
    log_handler.setFormatter(_JsonLines())
    logging.captureWarnings(True)
    return log.info
