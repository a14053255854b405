# Dropping repeated keys, in place, with a small hash set.

from libc.string cimport memset

from pusu._memory cimport Buffer, bits_for, prefetch, reserve, scatter, u32, u64

cdef enum:
    SLOT_SIZE = 16

cdef struct Sieve:
    Buffer seen  # u64
    Buffer seen_at  # u32: where each member of the set is among the keys that are kept
    u64 salt
    # A table with the same salt that the keys will be looked up in, or NULL. Their slots are prefetched.
    const char* slots
    int slot_bits


cdef inline Py_ssize_t sift(Sieve* sieve, u64* keys, size_t count, u32* firsts, u32* times) except -1 nogil:
    """Keep the first of each key and return their number. `firsts` gets where each stood.

    `times`, unless NULL, gets how often each occurred.
    """
    cdef int bits = bits_for(4 * count if count < 1 << 14 else count + count // 2)
    cdef size_t i, at, kept = 0, mask = (<size_t>1 << bits) - 1
    reserve(&sieve.seen, sizeof(u64) << bits)
    reserve(&sieve.seen_at, sizeof(u32) << bits if times != NULL else 0)
    cdef u64* seen = <u64*>memset(sieve.seen.data, 0, sizeof(u64) << bits)
    cdef u32* seen_at = <u32*>sieve.seen_at.data
    cdef u64 key, salt = sieve.salt
    cdef const char* slots = sieve.slots
    cdef int slot_shift = 64 - sieve.slot_bits
    cdef bint new
    for i in range(count):
        key = keys[i]
        at = scatter(key ^ salt) >> (64 - bits)
        if slots != NULL:
            prefetch(slots + SLOT_SIZE * (scatter(key ^ salt) >> slot_shift))
        while min(seen[at], seen[at] ^ key):  # one test for "neither empty nor this key"
            at = (at + 1) & mask
        new = seen[at] == 0
        seen[at] = keys[kept] = key
        firsts[kept] = i
        if times != NULL:
            if new:
                seen_at[at], times[kept] = kept, 0
            times[seen_at[at]] += 1
        kept += new
    return kept
