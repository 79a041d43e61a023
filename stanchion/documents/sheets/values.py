"""Writes a cell's value. Dates are ISO whatever their format, since 01/02/27 can be read in three ways."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Any

from stanchion.documents.tables import write_number

Value = str | float | bool | date | time | timedelta

_LAST_SERIAL = 2_957_003  # The end of the year 9999 in the 1904 system.
_PHANTOM_LEAP_DAY = 60  # Excel counts 29 February 1900.


def _write_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration.total_seconds())), 60)
    return f"{'-' if duration < timedelta() else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"


_WRITERS: dict[type, Callable[[Any], str]] = {
    str: str.strip,
    int: str,
    float: write_number,
    bool: lambda value: str(value).upper(),
    date: date.isoformat,
    time: lambda value: value.isoformat("seconds"),
    datetime: lambda value: value.isoformat(" ", "seconds").removesuffix(" 00:00:00"),
    timedelta: _write_duration,
}


def write_value(value: Value) -> str:
    return _WRITERS[type(value)](value)


def from_serial(days: float, calendar: str, *, from_1904: bool) -> Value:
    """The date, time or duration that a number stands for. `calendar` is that of its format."""
    if not abs(days) < _LAST_SERIAL:
        return days
    elapsed = timedelta(seconds=round(days * 86_400))
    if "[" in calendar:
        return elapsed
    if days < 0:
        return days
    start = date(1904, 1, 1) if from_1904 else date(1899, 12, 31 if days < _PHANTOM_LEAP_DAY else 30)
    moment = datetime.combine(start, time()) + elapsed
    return moment.time() if days < 1 else moment
