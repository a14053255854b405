"""Reading a column of times, as far as it takes to put the rows in order."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from email.utils import parsedate_to_datetime
from numbers import Real
from typing import Any

import numpy as np

from pusu.analysis.metrics import Floats
from pusu.errors import InputError
from pusu.features.cells import is_missing

_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CLOCK = (
    r"(?:,?\s*(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?"
    r"\s*(?P<half>[AP]M)?(?: ?UTC)?)?"
)
_YEAR_FIRST = re.compile(
    rf"(?P<year>\d{{4}})[-/.年](?P<month>\d{{1,2}})(?:[-/.月](?P<day>\d{{1,2}})日?|月)?{_CLOCK}",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(
    rf"(?P<one>\d{{1,2}})(?P<mark>[-/.])(?P<other>\d{{1,2}})(?P=mark)(?P<year>\d{{4}}|\d\d){_CLOCK}",
    re.IGNORECASE,
)
_WITH_MONTH_NAME = (
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %Y",
    "%B %Y",
)


def as_times(values: Sequence[Any], place: Callable[[int], str]) -> Floats:
    """Numbers that rise with the times, and NaN for an empty cell. `place` names a row for a message.

    Dates such as 01/02/2024 are read in the one way that fits them all, and refused if two ways do.
    """
    readings = [[_seconds(value, day_first) for value in values] for day_first in (True, False)]
    whole = [np.array(times, float) for times in readings if None not in times]
    if not whole:
        row = max(times.index(None) for times in readings)
        raise InputError(
            f"{place(row)}: {values[row]!r:.60} is no time; write it as 2024-01-31, or as a number"
        )
    if np.isnan(whole[0]).all():
        raise InputError(f"{place(0)} has no time, and nor has any other row")
    if not np.array_equal(np.argsort(whole[0], kind="stable"), np.argsort(whole[-1], kind="stable")):
        row = int(np.flatnonzero(np.abs(whole[0] - whole[-1]) > 0)[0])
        raise InputError(
            f"{place(row)}: {values[row]!r:.60} may have the day or the month first; write it as 2024-01-31"
        )
    return whole[0]


def _seconds(value: Any, day_first: bool) -> float | None:
    if is_missing(value):
        return np.nan
    if isinstance(value, Real):
        return float(value) if np.isfinite(float(value)) else None
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return float(value)
    try:
        moment = _moment(value, day_first)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _moment(value: Any, day_first: bool) -> datetime:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if found := _YEAR_FIRST.fullmatch(text):
        return datetime(int(found["year"]), int(found["month"]), int(found["day"] or 1)) + _time_of_day(found)
    if found := _YEAR_LAST.fullmatch(text):
        day, month = int(found["one"]), int(found["other"])
        if not day_first and found["mark"] != ".":  # nobody who writes dots puts the month first
            day, month = month, day
        year = datetime.strptime(found["year"], "%Y" if len(found["year"]) == 4 else "%y").year
        return datetime(year, month, day) + _time_of_day(found)
    if text[:4].isdecimal():
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    for layout in _WITH_MONTH_NAME:
        try:
            return datetime.strptime(text, layout)
        except ValueError:
            continue
    return parsedate_to_datetime(text)


def _time_of_day(found: re.Match[str]) -> timedelta:
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].upper() == "PM" else 0)
    return timedelta(hours=hour, minutes=int(found["minute"] or 0), seconds=int(found["second"] or 0))
