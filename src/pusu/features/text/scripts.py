"""Which script a character is in, by pusu's own table, and texts with some scripts taken out."""

import functools

import numpy as np
from numpy import ndarray

from pusu.features.text.characters import BLOCK, SCRIPTS, Kind, read_table

_LATIN = SCRIPTS.index("Latin")
# A character of these scripts says about as much as three letters of an alphabet.
_LETTERS_PER_CHARACTER = np.array(
    [3 if name in ("Han", "Kana", "Hangul") else bool(name) for name in SCRIPTS]
)
_UTF32 = ("utf-32-le", "surrogatepass")

_table = functools.cache(read_table)


def without_scripts(text: str, scripts: int) -> str:
    """The text with a space for each letter of these scripts, which are given as one bit each."""
    if not scripts or (text.isascii() and not scripts >> _LATIN & 1):
        return text
    codes = _codes(text).copy()
    codes[scripts >> _scripts_of(codes) & 1 == 1] = ord(" ")
    return codes.tobytes().decode(*_UTF32)


def letter_count(text: str) -> int:
    """How much a text says, in letters of an alphabet."""
    return int(_LETTERS_PER_CHARACTER.take(_scripts_of(_codes(text))).sum())


def _codes(text: str) -> ndarray:
    return np.frombuffer(text.encode(*_UTF32), "<u4")


def _scripts_of(codes: ndarray) -> ndarray:
    """Each letter's place in `SCRIPTS`, and 0 for any other character."""
    table = _table()
    entries = table.blocks.take(table.block_numbers.take(codes // BLOCK) * BLOCK + codes % BLOCK) ^ codes
    expands = entries >> 28 == Kind.EXPANDS.value
    entries[expands] = table.expansions.take(entries[expands] & 0x1FFFFF)
    kinds = entries >> 28
    return np.where((kinds == Kind.LETTER.value) | (kinds == Kind.CHARACTER.value), entries >> 21 & 31, 0)
