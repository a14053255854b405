# What every compiled module shares: number types, growing buffers, hashing, and the address of an array.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, realloc

ctypedef uint8_t u8
ctypedef uint16_t u16
ctypedef uint32_t u32
ctypedef uint64_t u64
ctypedef int64_t i64

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define pusu_prefetch(address) __builtin_prefetch(address)
    #define pusu_trailing_zeros(bits) __builtin_ctzll(bits)
    #else
    #define pusu_prefetch(address) ((void) 0)
    static inline int pusu_trailing_zeros(unsigned long long bits) {
        int count = 0;
        while (!(bits >> count & 1)) count++;
        return count;
    }
    #endif

    #include <stdlib.h>
    #include <string.h>
    #if defined(__linux__)
    #include <sys/mman.h>
    #endif
    static inline void* pusu_table_memory(size_t size) {
    #if defined(MADV_HUGEPAGE)
        const size_t huge_page = 2 << 20;
        void* data;
        if (size >= huge_page && posix_memalign(&data, huge_page, size) == 0) {
            madvise(data, size, MADV_HUGEPAGE);
            return memset(data, 0, size);
        }
    #endif
        return calloc(size, 1);
    }
    """
    void* table_memory "pusu_table_memory" (size_t size) noexcept nogil
    void prefetch "pusu_prefetch" (const void* address) noexcept nogil
    int trailing_zeros "pusu_trailing_zeros" (u64 bits) noexcept nogil  # of a number that is not 0

cdef struct Buffer:
    void* data
    size_t capacity  # in bytes


cdef inline int reserve(Buffer* buffer, size_t size) except -1 nogil:
    """Make room for `size` bytes. The data may move, so pointers into it must be taken afterwards."""
    cdef void* grown
    if size > buffer.capacity:
        size = max(size, buffer.capacity + buffer.capacity // 2)
        grown = realloc(buffer.data, size)
        if grown == NULL:
            with gil:
                raise MemoryError()
        buffer.data, buffer.capacity = grown, size
    return 0


cdef inline void* zeroed(size_t count, size_t size) except NULL nogil:
    cdef void* data = calloc(max(count, <size_t>1), size)
    if data == NULL:
        with gil:
            raise MemoryError()
    return data


cdef inline void* zeroed_table(size_t size) except NULL nogil:
    """Bytes for a hash table, in huge pages if the system has them: a lookup then skips a page walk."""
    cdef void* data = table_memory(size)
    if data == NULL:
        with gil:
            raise MemoryError()
    return data


cdef inline u64 scatter(u64 value) noexcept nogil:
    """A hash whose high bits are good, and whose low bits are not."""
    return (value ^ (value >> 29)) * 0x9E3779B97F4A7C15ULL


cdef inline u64 stir(u64 state, u64 value) noexcept nogil:
    """One step of a running hash. Tuning samples are chosen by it, so it is the same everywhere."""
    state = (state ^ value) * 0xD6E8FEB86659FD93ULL
    return state ^ (state >> 32)


cdef inline int bits_for(size_t slots) noexcept nogil:
    """The least power of two that gives this many slots, as its exponent."""
    cdef int bits = 3
    while (<size_t>1 << bits) < slots:
        bits += 1
    return bits


cdef inline size_t last_up_to(const u64* ordered, size_t size, u64 key) noexcept nogil:
    """By binary search, the place of the last number that is not above `key`, or else 0."""
    cdef size_t low = 0, half
    while size > 1:
        half = size // 2
        low += half * (ordered[low + half] <= key)
        size -= half
    return low


cdef inline void* address(object array, Py_ssize_t itemsize) except? NULL:
    """Where a contiguous array's data is. The caller must keep the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void* data = view.buf
    cdef Py_ssize_t found = view.itemsize
    PyBuffer_Release(&view)
    if found != itemsize:
        raise TypeError(f"expected items of {itemsize} bytes, not {found}")
    return data
