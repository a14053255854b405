from pusu._memory cimport u64
from pusu.features.text.rereading._lexicon cimport Lexicon
from pusu.features.text._tokenizer cimport Tokenizer

cdef int respace(Tokenizer tokenizer, Lexicon lexicon, u64 family) except -1 nogil
