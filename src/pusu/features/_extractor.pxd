cimport cython
from cpython.pythread cimport PyThread_type_lock

from pusu.features._batch cimport Batch
from pusu.features._distinct cimport Sieve
from pusu.features._memory cimport Buffer, u32, u64
from pusu.features._respacing cimport Lexicon
from pusu.features._tokenizer cimport Tokenizer
from pusu.features._words cimport Words

cdef enum:
    FAMILY_SHIFT = 52

cdef struct Span:
    u32 start
    u32 end

cdef struct Run:  # an item's keys come family by family
    u32 family
    size_t start
    size_t stop


@cython.final
cdef class NewWords:
    cdef readonly Words words
    cdef PyThread_type_lock lock


@cython.final
cdef class Extractor:
    cdef Tokenizer tokenizer
    cdef Words words
    cdef public NewWords new_words
    cdef readonly bint bag
    cdef bint rich  # whether there are pairs, triples and pieces
    cdef bint locating
    cdef Lexicon lexicon
    cdef Sieve sieve
    cdef Buffer chosen, firsts  # u32, for the work in hand

    # What `extract` found in the last item:
    cdef size_t count, run_count, room
    cdef Buffer keys  # u64, each one once
    cdef Buffer times  # u32, how often each occurred; only for a bag of words
    cdef Buffer spans  # Span; of use only when locating, when every occurrence is listed
    cdef Buffer runs  # Run
    cdef u64 fingerprint  # equal for items that differ in nothing that pusu reads
    cdef u32 scripts  # a bit for each script that the item is written in

    cdef int extract(self, Batch batch, size_t item) except -1 nogil
