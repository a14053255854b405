"""Reading a file's number column, whose decimal mark only its cells together can show."""

from collections.abc import Iterable
from typing import Any

from pusu.features.cells import LARGEST_NUMBER, is_missing
from pusu.features.numbers import LONGEST, readings

_MARKS = {"point": ".", "comma": ","}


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
        if len(cell) < LONGEST and cell.isdecimal():
            return float(cell)
        values = readings(cell)
        if not values:
            if is_missing(cell):
                return None
            raise ValueError("is not a number. Correct or empty the cell, or use the column as a --category")
        if len(set(values.values())) == 1 and len(values) == 2:
            return values["point"]
        if self._mark is None:
            self._mark = self._mark_of(cell, values)
        if self._mark not in values:
            raise ValueError(f"does not fit the column's decimal {self._mark}. Correct it, or set --decimal")
        return values[self._mark]

    def _mark_of(self, cell: str, values: dict[str, float]) -> str:
        """The column's decimal mark, from the first cell whose value depends on it."""
        if len(values) == 1:
            return next(iter(values))
        if self._usual and _MARKS[self._usual] in cell:
            return self._usual
        raise ValueError(
            f"may be {values['point']:g} or {values['comma']:g}. Add --decimal point or --decimal comma"
        )
