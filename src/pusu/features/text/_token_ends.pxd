from pusu._memory cimport u32

cdef size_t number_end(const u32* text, size_t stop) noexcept nogil
cdef size_t host_end(const u32* text, size_t first) noexcept nogil
cdef size_t cluster_end(const u32* text, size_t first) noexcept nogil
