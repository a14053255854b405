"""Numbers as spreadsheets save them: decimal commas, thousands separators, percent and currency signs."""

import math
import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|元|USD|EUR|GBP|CNY|RMB|CHF)"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?{_CURRENCY}? ?(?P<inner_sign>[-+]?)"
    r"(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)(?:[eE](?P<exponent>[-+]?\d{1,3}))?"
    rf" ?(?:(?P<percent>%)|{_CURRENCY})?(?P<last_sign>-?)(?(open)\))",
    re.ASCII,
)
_LOOK_ALIKES = str.maketrans("−–’。", "--'.")
# The whole part is bare, or grouped in threes (1,234,567) or the Indian way (12,34,567).
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{group}' ])(?:\d{{2,3}}\2)*\d{{3}})(?:[{decimal}](\d*))?")
    for mark, decimal, group in [("point", ".", ","), ("comma", ",", ".")]
}
LONGEST = 100


def readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark, "point" and "comma", with which it is a number."""
    text = unicodedata.normalize("NFKC", cell[:LONGEST]).translate(_LOOK_ALIKES).strip().removeprefix("'")
    found = _DRESSED.fullmatch(text) if len(cell) < LONGEST else None
    if not found:
        return {}
    signs = "".join(found.group("sign", "inner_sign", "last_sign"))
    if found["open"]:  # accountants put a negative number in brackets
        signs += "-"
    exponent = int(found["exponent"] or 0)
    if found["percent"]:
        exponent -= 2
    values = {}
    for mark, pattern in _DIGITS.items():
        parts = pattern.fullmatch(found["digits"])
        if parts and (parts[1] or parts[3]) and len(signs) <= 1:
            whole = parts[1].replace(parts[2], "") if parts[2] else parts[1]
            values[mark] = float(f"{signs}{whole or 0}.{parts[3] or 0}e{exponent}")
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


def is_number(cell: Any) -> bool:
    """Whether a cell is a number, or a string that spells one."""
    if isinstance(cell, str):
        return bool(readings(cell))
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
