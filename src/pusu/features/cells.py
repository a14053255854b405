"""A table's cells: which are missing, what number or category they hold, and what kind a column is."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy import ndarray

from pusu.errors import InputError

NO_CATEGORY = frozenset({"", "?"})  # "NA" can be North America
NO_NUMBER = NO_CATEGORY | {"na", "n/a", "#n/a", "nan", "null", "none", "-", "—"}
LARGEST_NUMBER = 1e38  # a bucket is a float32
SMALLEST_NUMBER = 1e-30
BUCKET_DIGITS = 4  # enough to tell years apart


def is_absent(cell: Any) -> bool:
    """Whether this is None, a NaN, or pandas' NA or NaT."""
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_missing(cell: Any) -> bool:
    """Whether a cell holds no number: it is absent, empty, `?`, `NA` or the like."""
    return cell.strip().casefold() in NO_NUMBER if isinstance(cell, str) else is_absent(cell)


def to_number(cell: Any) -> float | None:
    if is_missing(cell):
        return None
    try:
        number = float(cell)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{cell!r:.60} is not a number") from None
    if not abs(number) <= LARGEST_NUMBER:
        raise InputError(f"{cell!r:.60} is beyond {LARGEST_NUMBER:g}, the largest number that pusu takes")
    return number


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


def infer_kind(name: str, values: Sequence[Any]) -> Literal["text", "category", "number"] | None:
    """What a column holds, or None if it only names its rows. The order of the values does not matter."""
    if any(issubclass(kind, list | tuple | ndarray) for kind in set(map(type, values))):
        return "text"
    seen = Counter(map(str, values))
    distinct = [text for text in seen if not is_missing(text) and text not in ("<NA>", "NaT")]
    present = sum(seen[text] for text in distinct)
    unique = len(distinct) > 0.95 * present
    if unique and _named_as_id(name):
        return None
    if present and all(map(_is_numeric, distinct)):
        names_rows = unique and present >= 50 and _are_serial([float(text) for text in distinct])
        return None if names_rows else "number"
    wordy = sum(map(_is_wordy, distinct)) > 0.3 * len(distinct)
    if wordy and (len(distinct) > 0.2 * present or len(distinct) > 200):
        return "text"
    if name.strip().casefold() == "text":
        return "text"
    return None if unique and present >= 50 else "category"


def _named_as_id(name: str) -> bool:
    words = name.casefold().replace("_", " ").replace("-", " ").split() or ["id"]
    return (
        words[-1] in ("id", "uuid", "guid", "index", "#")
        or words[0] == "unnamed:"
        or name.endswith(("Id", "编号", "序号"))
    )


def _is_numeric(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _are_serial(numbers: list[float]) -> bool:
    """Whether these count the rows, or are like account numbers: long, and all of about one length."""
    least, most = min(numbers), max(numbers)
    return all(map(float.is_integer, numbers)) and (
        most - least < 1.5 * len(numbers) or 1e7 <= least > most / 10
    )


def _is_wordy(text: str) -> bool:
    """Three words, or five characters of a script that is written without spaces."""
    return len(text.split(maxsplit=2)) == 3 or sum(char >= "\u2e80" for char in text[:40]) >= 5
