"""The character table: what each code point is, and what it is folded to.

`scripts/make_character_table.py` generates it from Unicode's and OpenCC's data. pusu carries its own
table so that a model reads text the same way under every version of Python.
"""

import zlib
from enum import IntEnum
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy import ndarray

TABLE_VERSION = 1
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
    CHARACTER = 3  # Han, kana or Hangul: a token by itself
    LETTER = 4
    DIGIT = 5
    MARK = 6
    EXPANDS = 7  # to several code points, or, if it is invisible, to none


class CharacterTable(NamedTuple):
    block_numbers: ndarray  # per block of code points, its number in `blocks`
    blocks: ndarray  # entries, each XORed with its own code point so that most blocks are alike
    expansions: ndarray  # runs of entries, each ended by a zero
    compositions: ndarray  # sorted triples: base, mark, and the entry of the two together
    latin: ndarray  # pairs: a letter, and the ASCII letter that it passes for


def entry(kind: Kind, code: int, script: int = 0) -> int:
    """Pack a folded code point (for EXPANDS, a place in `expansions`) with its kind and script."""
    return kind << 28 | script << 21 | code


def read_table() -> CharacterTable:
    packed = Path(__file__).with_suffix(".bin").read_bytes()
    content = np.frombuffer(zlib.decompress(packed), "<u4").astype(np.uint32)
    arrays = len(CharacterTable._fields)
    edges = accumulate(content[:arrays].tolist(), initial=arrays)
    return CharacterTable(*(content[start:stop] for start, stop in pairwise(edges)))
