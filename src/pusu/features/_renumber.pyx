"""Rewriting keys for another numbering of the families and words (see keys.py for their layout).

`worded` is a bool per family: whether its keys hold ids. A single token's first id is 0, which stays 0.
"""

from pusu.features._extractor cimport FAMILY_SHIFT
from pusu._memory cimport address, i64, u8, u64
from pusu.features.text._words cimport FIRST_WORD

import numpy as np

cdef enum:
    ID = (1 << 26) - 1


cdef inline size_t place(u64 token, size_t words) noexcept nogil:
    """One more than a word's number, or 0 for anything else; without a branch."""
    return (token - FIRST_WORD < words) * (token - FIRST_WORD + 1)


def used(keys, worded, size_t words):
    """Which of the words the keys mention."""
    marks = np.zeros(words + 1, bool)
    cdef u8* mark = <u8*>address(marks, 1)
    cdef const u8* has_ids = <u8*>address(worded, 1)
    cdef size_t count = len(keys)
    cdef const u64* given = <u64*>address(keys, 8)
    cdef u64 key, ids
    with nogil:
        for key in given[:count]:
            ids = key * has_ids[key >> FAMILY_SHIFT]
            mark[place(ids >> 26 & ID, words)] = mark[place(ids & ID, words)] = True
    return marks[1:]


def renumber(keys, worded, families, words):
    """The keys once family `f` has become `families[f]`, and word `w` has become `words[w]`."""
    result = np.empty(len(keys), np.uint64)
    shifts = np.append(0, words - np.arange(len(words))).astype(np.int64)
    cdef u64* out = <u64*>address(result, 8)
    cdef const u64* key = <u64*>address(keys, 8)
    cdef const u8* has_ids = <u8*>address(worded, 1)
    cdef const i64* family = <i64*>address(families, 8)
    cdef const u64* shift = <u64*>address(shifts, 8)  # wraps round where it is negative
    cdef size_t i, count = len(keys), word_count = len(words)
    cdef u64 ids, old
    with nogil:
        for i in range(count):
            old = key[i] >> FAMILY_SHIFT
            ids = key[i] * has_ids[old]
            out[i] = (key[i] + (family[old] - old << FAMILY_SHIFT)
                      + (shift[place(ids >> 26 & ID, word_count)] << 26) + shift[place(ids & ID, word_count)])
    return result
