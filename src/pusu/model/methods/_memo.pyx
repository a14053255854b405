"""Floats that were worked out from a row of counts. Rows repeat: imdb's 1.4 million features have 20,000."""

cimport cython

from pusu._memory cimport address

import numpy as np


@cython.final
cdef class Memo:
    """Direct-mapped, for one thread. It starts small, so that a single verdict pays nothing for it."""

    def __init__(self, size_t floats, int most_bits):
        self.stride, self.most_bits = sizeof(Entry) + floats * sizeof(float), most_bits
        allocate(self, 8)

    cdef int make_room(self) except -1 nogil:
        """Start again, four times as large, if there have been as many misses as there are entries."""
        if self.misses >> self.bits and self.bits < self.most_bits:
            with gil:
                allocate(self, self.bits + 2)
        return 0


cdef int allocate(Memo memo, int bits) except -1:
    memo.array = np.zeros((memo.stride << bits) + 64, np.uint8)
    memo.entries = <char*>((<size_t>address(memo.array, 1) + 63) & ~<size_t>63)  # on a cache line
    memo.bits, memo.misses = bits, 0
    return 0
