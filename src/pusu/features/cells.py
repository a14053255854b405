"""A table's cells: which are missing, what number or category they hold, and what kind a column is."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from pusu.errors import InputError
from pusu.features.labels import clean_label
from pusu.features.numbers import readings

NO_CATEGORY = frozenset({"", "?"})  # "NA" can be North America
SPREADSHEET_ERRORS = frozenset({"#n/a", "#name?", "#ref!", "#value!", "#num!", "#null!", "#div/0!"})
NO_NUMBER = NO_CATEGORY | SPREADSHEET_ERRORS | {"na", "n/a", "nan", "null", "none", "-", "--", "–", "—"}
LARGEST_NUMBER = 1e38  # a bucket is a float32
SMALLEST_NUMBER = 1e-30
BUCKET_DIGITS = 4  # enough to tell years apart
_ID_NAME = re.compile(
    r"(?i:(?:.*[ _.-])?(?:id|uuid|guid|index|#)|idx|no\.?|row|unnamed: \d+|__index_level_\d+__)"
    r"|.*[a-z]I[dD]|.*(?:序号|序號|编号|編號)"
)


def is_absent(cell: Any) -> bool:
    """Whether this is None, a NaN, or pandas' NA or NaT."""
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_missing(cell: Any) -> bool:
    """Whether a cell holds no number: it is absent, empty, `?`, `NA` or the like."""
    return clean_label(cell).casefold() in NO_NUMBER if isinstance(cell, str) else is_absent(cell)


def to_number(cell: Any) -> float | None:
    """A cell's number, or None if it is missing. A string may be as spreadsheets write it: `$1,234.5`."""
    if is_missing(cell):
        return None
    try:
        number = float(cell)
    except (TypeError, ValueError, OverflowError):
        number = _spelled_number(cell)
    if not abs(number) <= LARGEST_NUMBER:
        raise InputError(f"{cell!r:.60} is beyond {LARGEST_NUMBER:g}, the largest number that pusu takes")
    return number


def _spelled_number(cell: Any) -> float:
    values = readings(cell) if isinstance(cell, str) else {}
    if not values:
        raise InputError(
            f"{cell!r:.60} is not a number. Correct the cell, or name the column's kind in columns="
        )
    if len(set(values.values())) > 1 and "." not in cell:
        raise InputError(
            f"{cell!r} may be {values['point']:g} or {values['comma']:g}. "
            "Give the column as numbers, or read its file with pusu.read, which takes decimal="
        )
    return values.get("point", values.get("comma", 0.0))


def to_category(cell: Any) -> str | None:
    """One spelling for all the ways that a value gets written: 1, 1.0 and "1.0"; True and " TRUE"."""
    if is_absent(cell):
        return None
    text = " ".join(unicodedata.normalize("NFKC", str(cell)).casefold().split())
    if text.endswith(".0") and text[:-2].removeprefix("-").isdecimal():
        text = text[:-2]
    return None if text in NO_CATEGORY else text


def buckets(numbers: ndarray) -> ndarray:
    """Each number rounded down to four significant digits, as float32. They are fixed, so shards agree."""
    size = np.abs(numbers)
    scale = 10.0 ** (BUCKET_DIGITS - 1 - np.floor(np.log10(np.maximum(size, SMALLEST_NUMBER))))
    # 0.3 is stored as 0.29999..., and must not fall to 0.2999. Adding 0 makes -0.0 into 0.0.
    floors: ndarray = np.floor(np.round(numbers * scale, 6)) / scale + 0.0
    return floors.astype(np.float32)


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it holds ids or row numbers."""
    return not name.strip() or _ID_NAME.fullmatch(name.strip()[:200]) is not None


def infer_kind(name: str, values: Sequence[Any]) -> Literal["text", "category", "number"] | None:
    """What a column holds, or None if it only names its rows. The order of the values does not matter.

    Files and frames both go by this, so that a table gets the same kinds whichever way it comes.
    """
    if is_id_name(name):
        return None
    lists = [value for value in values if isinstance(value, list | tuple | ndarray)]
    if lists:
        return "text" if all(isinstance(part, str) for tokens in lists for part in tokens) else None
    written = Counter(str(value) for value in values if not is_absent(value))
    seen = {text: times for text, times in written.items() if not is_missing(text)}
    present = sum(seen.values())
    names_rows = present >= 50 and len(seen) > 0.95 * present
    numbers = {text: number for text in seen if (number := _likely_number(text)) is not None}
    # One mistyped cell must be refused by name, not turn a column of numbers into categories.
    if numbers and sum(seen[text] for text in numbers) >= 0.9 * present:
        if names_rows and _are_serial(list(numbers.values())):
            return None
        return "number"
    wordy = sum(map(_is_wordy, seen)) > 0.3 * len(seen)
    if wordy and (len(seen) > 0.2 * present or len(seen) > 200):
        return "text"
    if name.strip().casefold() == "text":
        return "text"
    return None if names_rows else "category"


def _likely_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return next(iter(readings(text).values()), None)


def _are_serial(numbers: list[float]) -> bool:
    """Whether these count the rows, or are like account numbers: long, and all of about one length."""
    least, most = min(numbers), max(numbers)
    return all(map(float.is_integer, numbers)) and (
        most - least < 1.5 * len(numbers) or 1e7 <= least > most / 10
    )


def _is_wordy(text: str) -> bool:
    """Three words, or five characters of a script that is written without spaces."""
    return len(text.split(maxsplit=2)) == 3 or sum(char >= "\u2e80" for char in text[:40]) >= 5
