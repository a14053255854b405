"""Which script a character is in, by pusu's own table, and texts with some scripts taken out."""

import functools
from collections import Counter

from pusu.features.text.characters import BLOCK, SCRIPTS, Kind, read_table

# One of these says about as much as three letters of an alphabet.
_DENSE_SCRIPTS = {SCRIPTS.index("Han"), SCRIPTS.index("Kana"), SCRIPTS.index("Hangul")}
_LATIN = SCRIPTS.index("Latin")
_LETTERS_PER_DENSE_CHARACTER = 3

_table = functools.cache(read_table)


@functools.lru_cache(maxsize=16_384)
def script_of(character: str) -> int:
    """A letter's place in `SCRIPTS`, or 0 for any other character."""
    table, code = _table(), ord(character)
    entry = int(table.blocks[int(table.block_numbers[code // BLOCK]) * BLOCK + code % BLOCK]) ^ code
    if entry >> 28 == Kind.EXPANDS:
        entry = int(table.expansions[entry & 0x1FFFFF])
    return entry >> 21 & 31 if entry >> 28 in (Kind.LETTER, Kind.CHARACTER) else 0


def without_scripts(text: str, scripts: int) -> str:
    """The text with a space for each letter of these scripts, which are given as one bit each."""
    if not scripts or (text.isascii() and not scripts >> _LATIN & 1):
        return text
    unwanted = [character for character in set(text) if scripts >> script_of(character) & 1]
    return text.translate(dict.fromkeys(map(ord, unwanted), " ")) if unwanted else text


def letter_count(text: str) -> int:
    """How much a text says, in letters of an alphabet."""
    total = 0
    for character, count in Counter(text).items():
        if script := script_of(character):
            total += count * (_LETTERS_PER_DENSE_CHARACTER if script in _DENSE_SCRIPTS else 1)
    return total
