"""A feature's key: one 64-bit integer that spells it exactly, as `_extractor.pyx` packs it.

    family (12 bits) | token: id                                   (26 bits)
                     | pair: id, id                                (2 x 26 bits)
                     | triple: three code points                   (3 x 17 bits)
                     | piece: four code points, 1 for a word's end (4 x 13 bits)
                     | number: its bucket as a float32, or its bin (32 bits)

A token of one code point has that as its id; any other has FIRST_WORD plus its number in a word list.
"""

import numpy as np
from numpy import ndarray

FAMILY_SHIFT = np.uint64(52)
MOST_FAMILIES = 4095
ID = np.uint64((1 << 26) - 1)
FIRST_WORD = 0x110000


def family_of(keys: ndarray) -> ndarray:
    """The family of each key, from its top bits."""
    families: ndarray = (keys >> FAMILY_SHIFT).view(np.int64)
    return families


def pack(family: int | ndarray, payload: ndarray) -> ndarray:
    """The keys that have this family in their top bits, and these payloads below."""
    keys: ndarray = np.asarray(family, np.uint64) << FAMILY_SHIFT | payload.astype(np.uint64, copy=False)
    return keys


def unpack(key: int, count: int, bits: int) -> list[int]:
    """The `count` numbers of `bits` bits that end a key."""
    return [key >> (bits * place) & ((1 << bits) - 1) for place in reversed(range(count))]
