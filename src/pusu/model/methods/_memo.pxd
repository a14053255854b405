cimport cython

from pusu._memory cimport scatter, u32, u64

cdef struct Entry:  # followed by the floats that are remembered
    u64 ref  # or a number
    u32 context  # never 0
    float spread


@cython.final
cdef class Memo:
    cdef object array
    cdef char* entries
    cdef int bits, most_bits
    cdef size_t stride, misses

    cdef inline Entry* entry(self, u64 ref, u32 context) noexcept nogil:
        return <Entry*>(self.entries + (scatter(ref + (<u64>context << 26)) >> (64 - self.bits)) * self.stride)

    cdef inline Entry* near(self, u32 number, u32 context) noexcept nogil:
        """For things that are numbered from 0, which then neither collide nor scatter."""
        return <Entry*>(self.entries + (number + 40503 * context & ((1 << self.bits) - 1)) * self.stride)

    cdef int make_room(self) except -1 nogil
