from pusu._memory cimport u32

cdef bint is_filler(u32 entry) noexcept nogil
cdef void restore_symbols(u32* text, size_t length) noexcept nogil
cdef bint hides_latin(const u32* text, size_t length) noexcept nogil
cdef size_t join_spaced(u32* text, size_t first, size_t* stop) noexcept nogil
cdef size_t restore_word(u32* word, size_t length, bint latin_text) noexcept nogil
