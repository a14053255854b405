from pusu._memory cimport u64
from pusu.features.text._tokenizer cimport Tokenizer
from pusu.features.text._words cimport Words

# The share of a family's counts that a token's key has: 0 if it is unknown.
ctypedef double (*Share)(void* model, u64 key) noexcept nogil

cdef struct Lexicon:
    Share share  # NULL while learning, since what is counted must not depend on what was counted before
    void* model

cdef int respace(Tokenizer tokenizer, Words words, Lexicon lexicon, u64 family) except -1 nogil
