"""The character table: what each code point is, and what it is folded to.

`scripts/make_character_table.py` generates it from Unicode's and OpenCC's data. pusu carries its own
table so that a model reads text the same way under every version of Python, and keeps each earlier
version of it for the models that were trained with that one.
"""

import zlib
from enum import IntEnum
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import ndarray

TABLE_VERSION = 2
BLOCK = 128  # code points per block; equal blocks are stored once
SCRIPTS = (
    "", "Latin", "Han", "Kana", "Hangul", "Cyrillic", "Greek", "Arabic", "Hebrew", "Thai", "Devanagari",
    "Bengali", "Tamil", "Telugu", "Gujarati", "Gurmukhi", "Kannada", "Malayalam", "Sinhala", "Armenian",
    "Georgian", "Ethiopic", "Khmer", "Lao", "Myanmar", "Tibetan", "Mongolian", "Bopomofo", "other",
)  # fmt: skip


class Kind(IntEnum):
    """What a code point is. `_characters.pxd` has the same numbers."""

    SPACE = 0
    PUNCTUATION = 1  # and every symbol or unassigned code point
    EMOJI = 2
    CHARACTER = 3  # of a script without spaces: a token by itself, or with its marks if it is CLUSTERED
    LETTER = 4
    DIGIT = 5
    MARK = 6
    EXPANDS = 7  # to several code points, or, if it is invisible, to none


# An entry's flags. `_characters.pxd` has the same numbers.
CLUSTERED = 1 << 26  # a CHARACTER that carries marks, as in Thai, Lao, Khmer and Burmese
CLOSES_SYLLABLE = 1 << 26  # a MARK that makes its consonant the end of the syllable before
ATTACHED = 1 << 26  # a vowel point that EXPANDS to nothing, yet lies within its word as typed
JOINS_NEXT = 1 << 27  # a vowel that is written before its consonant, or a MARK that stacks two consonants


class CharacterTable(NamedTuple):
    """The arrays of a table's file."""

    block_numbers: ndarray  # per block of code points, its number in `blocks`
    blocks: ndarray  # entries, each XORed with its own code point so that most blocks are alike
    expansions: ndarray  # runs of entries, each ended by a zero
    compositions: ndarray  # sorted triples: base, mark, and the entry of the two together
    latin: ndarray  # pairs: a letter, and the ASCII letter that it passes for
    # Pairs for words in other alphabets: a letter, and the entry of the plain letter that it stands for.
    native: ndarray = np.zeros(0, np.uint32)


def entry(kind: Kind, code: int, script: int = 0) -> int:
    """Pack a folded code point (for EXPANDS, a place in `expansions`) with its kind and script.

    A mark has no script. In its place stands the rank of its combining class, by which marks are sorted.
    """
    return kind << 28 | script << 21 | code


def read_table(version: int = TABLE_VERSION) -> CharacterTable:
    """A table's file is its arrays' lengths and then the arrays, as compressed 32-bit numbers."""
    packed = Path(__file__).with_name(f"characters-{version}.bin").read_bytes()
    content = np.frombuffer(zlib.decompress(packed), "<u4").astype(np.uint32)
    arrays = 5 if version == 1 else len(CharacterTable._fields)
    edges = accumulate(content[:arrays].tolist(), initial=arrays)
    return CharacterTable(*(content[start:stop] for start, stop in pairwise(edges)))
