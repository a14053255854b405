from pusu._memory cimport Buffer, u8, u32

# A folded character is an entry of the table in characters.py: kind << 28 | script << 21 | code point.
cdef enum:
    SPACE = 0
    PUNCTUATION = 1
    EMOJI = 2
    CHARACTER = 3
    LETTER = 4
    DIGIT = 5
    MARK = 6
    EXPANDS = 7
    CODE = 0x1FFFFF
    LATIN = 1
    HAN = 2
    SCRIPT_COUNT = 32

cdef struct Text:  # the inside of a Python str
    const void* data
    size_t length
    int width  # bytes per code point

cdef inline u32 kind_of(u32 entry) noexcept nogil:
    return entry >> 28

cdef inline u32 script_of(u32 entry) noexcept nogil:
    return entry >> 21 & 31

cdef inline bint in_word(u32 entry) noexcept nogil:
    return entry >= <u32>LETTER << 28

cdef inline bint is_mark(u32 entry, char mark) noexcept nogil:
    return entry == (<u32>PUNCTUATION << 28 | <u32>mark)

cdef inline u32 ascii_letter(u32 code) noexcept nogil:
    return <u32>LETTER << 28 | <u32>LATIN << 21 | code

cdef inline u32 code_at(Text text, size_t i) noexcept nogil:
    if text.width == 1:
        return (<const u8*>text.data)[i]
    return (<const unsigned short*>text.data)[i] if text.width == 2 else (<const u32*>text.data)[i]

cdef Text inside(str text) except *
cdef str spelled(const u32* entries, size_t length)
cdef u32 describe(u32 code) noexcept nogil
cdef u32 latin_twin(u32 entry) noexcept nogil
cdef Py_ssize_t fold(Text text, Buffer* folded, Buffer* places) except -1 nogil
