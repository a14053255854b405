cimport cython

from pusu.features.text._characters cimport CODE, Text
from pusu._memory cimport Buffer, u8, u32, u64
from pusu.features.text._words cimport Words, signature_of

# A token's kind is that of its first character (see _characters.pxd), or one of these.
cdef enum:
    FILLER = 9  # a symbol between two Han characters, which pairs and triples reach across
    HOST = 10  # a web address's host, given whole before its parts

cdef struct Token:
    u64 signature
    u32 first  # where its spelling starts in `folded`
    u32 length
    u32 start  # where the text that it came from stood in `folded`; in a token list, its position
    u32 stop
    u32 id  # for the extractor to fill
    u8 kind
    u8 script
    u8 gathered  # from letters that were spaced out


cdef inline u64 sign(const u32* word, size_t length) noexcept nogil:
    return word[0] & CODE if length == 1 else signature_of(word, length)


@cython.final
cdef class Tokenizer:
    cdef bint undisguise, punctuation
    cdef size_t min_length, longest_stop_word
    cdef Words stop_words
    cdef Buffer folded, places, tokens
    cdef size_t count
    cdef bint any_gathered

    cdef int split(self, Text text, bint locate, Words known) except -1 nogil
    cdef int take(self, const Text* given, size_t count, bint are_words) except -1 nogil
