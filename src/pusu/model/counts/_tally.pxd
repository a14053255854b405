cimport cython

from pusu._memory cimport Buffer, u16, u32, u64
from pusu.features.text._words cimport Words

cdef enum:
    MOST_TEXTS = 0xFFFF  # that a tally can take between resets

cdef struct Sum:
    u16 last_text  # the number of the last text that had its key
    u16 texts

cdef struct WordSums:  # the numbers of a word's sums, which are looked up once
    u32 token  # one more than its own; 0 until that is known
    u32 pieces  # where in `Tally.pieces` its pieces' count stands, followed by theirs; 0 until they are known


@cython.final
cdef class Tally:
    cdef u64 salt
    cdef u32 text  # the current one's number, from 1
    cdef size_t size, touched_count
    cdef Buffer keys  # u64, of each sum
    cdef Buffer sums  # Sum
    cdef Buffer touched  # u32: the numbers of the sums that are not 0
    cdef u32* index  # a hash table of one more than each sum's number
    cdef int bits

    cdef u64 token_family  # words' sums are remembered for one field: the first that has any
    cdef size_t word_count, pieces_size
    cdef Buffer words  # WordSums, by a word's number
    cdef Buffer pieces  # u32

    cdef Buffer numbers, spare_keys  # for the work in hand

    cdef int reset(self) except -1 nogil
    cdef int remember_words(self, size_t count) except -1 nogil
    cdef Py_ssize_t add_keys(self, const u64* keys, size_t count) except -1 nogil
    cdef Py_ssize_t add_tokens(self, const u64* keys, size_t count) except -1 nogil
    cdef Py_ssize_t add_pieces(self, Words known, const u32* words, size_t count, u32 family) except -1 nogil
