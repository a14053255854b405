from pusu._memory cimport u32
from pusu.features.text._characters cimport Characters

cdef size_t restore_word(const Characters* table, u32* word, size_t length, bint latin_text) noexcept nogil
