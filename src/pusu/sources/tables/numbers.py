"""Numbers as spreadsheets save them: decimal commas, thousands separators, percent and currency signs."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from pusu.features.cells import LARGEST_NUMBER, is_missing
from pusu.sources.labels import tidy

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|元|USD|EUR|GBP|CNY|RMB|CHF)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?{_CURRENCY}? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?:[eE](?P<exponent>[-+]?\d{1,3}))?"
    rf" ?(?:(?P<percent>%)|{_CURRENCY})?(?P<last_sign>-?)(?(open)\))",
    re.ASCII,
)
_LOOK_ALIKES = str.maketrans("−–’。", "--'.")
_MARKS = {"point": ".", "comma": ","}
# The whole part is bare, or grouped in threes (1,234,567) or the Indian way (12,34,567).
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group}' ])(?:\d{{2,3}}\2)*\d{{3}})(?:[{decimal}](\d*))?")
    for mark, decimal, group in [("point", ".", ","), ("comma", ",", ".")]
}
_LONGEST = 100


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark, "point" and "comma", with which it is a number."""
    text = unicodedata.normalize("NFKC", cell[:_LONGEST]).translate(_LOOK_ALIKES).strip().removeprefix("'")
    found = _DRESSED.fullmatch(text) if len(cell) < _LONGEST else None
    if not found:
        return {}
    signs = "".join(found.group("sign", "inner_sign", "last_sign")) + "-" * bool(found["open"])
    exponent = int(found["exponent"] or 0) - 2 * bool(found["percent"])
    values = {}
    for mark, pattern in _DIGITS.items():
        parts = pattern.fullmatch(found["digits"])
        if parts and (parts[1] or parts[3]) and len(signs) <= 1:
            whole = parts[1].replace(parts[2], "") if parts[2] else parts[1]
            values[mark] = float(f"{signs}{whole or 0}.{parts[3] or 0}e{exponent}")
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def is_number(cell: Any) -> bool:
    return bool(readings(cell)) if isinstance(cell, str) else type(cell) in (int, float)


def is_absent(cell: Any) -> bool:
    """Whether a cell of a number column stands for no value."""
    return is_missing(cell) or (isinstance(cell, str) and tidy(cell) in ("", "-", "--", "–", "—"))


def marks_shown(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    options = (readings(cell) for cell in {cell for cell in cells if isinstance(cell, str)})
    return {mark for values in options if len(values) == 1 for mark in values}


class NumberColumn:
    """Reads one column's cells. 1,234 may be either of two numbers, so the column's other cells decide.

    `mark` is the column's decimal mark, if known. `usual` is the one to assume for 1.234 while it is not.
    """

    def __init__(self, mark: str | None, usual: str | None) -> None:
        self._mark, self._usual = mark, usual

    def __call__(self, cell: Any) -> float | None:
        """Raises ValueError with the end of a sentence about the cell."""
        number = self._value(cell)
        if number is not None and abs(number) > LARGEST_NUMBER:
            raise ValueError(f"is beyond {LARGEST_NUMBER:g}, the largest number that pusu takes")
        return number

    def _value(self, cell: Any) -> float | None:
        if not isinstance(cell, str):
            if cell is None or cell != cell:
                return None
            if isinstance(cell, int | float) and abs(cell) < 1e308:
                return float(cell)
            raise ValueError("is not a number")
        if len(cell) < _LONGEST and cell.isdecimal():
            return float(cell)
        values = readings(cell)
        if not values:
            if is_absent(cell):
                return None
            raise ValueError("is not a number. Correct or empty the cell, or use the column as a --category")
        if len(set(values.values())) == 1 and len(values) == 2:
            return values["point"]
        if self._mark is None:
            if len(values) == 1:
                self._mark = next(iter(values))
            elif self._usual and _MARKS[self._usual] in cell:
                self._mark = self._usual
            else:
                raise ValueError(
                    f"may be {values['point']:g} or {values['comma']:g}. "
                    "Add --decimal point or --decimal comma"
                )
        if self._mark not in values:
            raise ValueError(f"does not fit the column's decimal {self._mark}. Correct it, or set --decimal")
        return values[self._mark]
