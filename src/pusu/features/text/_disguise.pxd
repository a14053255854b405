from pusu._memory cimport u32
from pusu.features.text._characters cimport Characters

cdef inline u32 letter_for_symbol(u32 code) noexcept nogil:
    """The letter that a symbol is put for; else 0."""
    if code == c'$':
        return c's'
    if code == c'@':
        return c'a'
    return c'i' if code == c'!' else 0

cdef bint is_filler(u32 entry) noexcept nogil
cdef void join_symbols(u32* text, size_t length, int version) noexcept nogil
cdef bint hides_latin(const Characters* table, const u32* text, size_t length) noexcept nogil
cdef size_t spaced_end(const u32* text, size_t first) noexcept nogil
cdef size_t gather_letters(u32* text, size_t first, size_t stop) noexcept nogil
