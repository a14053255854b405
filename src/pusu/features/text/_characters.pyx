"""Folding a text, so that case, width, invisible characters and Traditional spelling make no difference."""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND

from pusu._memory cimport address, reserve

from pusu.features.text.characters import read_table

cdef extern from "Python.h":
    str PyUnicode_FromKindAndData(int kind, const void* data, Py_ssize_t size)

cdef enum:
    PADDING = 32  # spaces that end a folded text
    SLACK = PADDING + 8  # and room for the longest expansion

cdef object table = read_table()
cdef const u32* index = <u32*>address(table.block_numbers, 4)
cdef const u32* blocks = <u32*>address(table.blocks, 4)
cdef const u32* expansions = <u32*>address(table.expansions, 4)
cdef const u32* compositions = <u32*>address(table.compositions, 4)
cdef size_t composition_count = len(table.compositions) // 3
cdef u32 latin_1[256]
cdef u8 twins[0x10000]

for _code in range(256):
    latin_1[_code] = look_up(_code)
for _code, _twin in table.latin.reshape(-1, 2).tolist():
    twins[_code] = _twin


cdef inline u32 look_up(u32 code) noexcept nogil:
    return blocks[index[code >> 7] << 7 | code & 127] ^ code


cdef Text inside(str text) except *:
    """Read a string in place. The caller must keep it alive."""
    return Text(PyUnicode_DATA(text), len(text), PyUnicode_KIND(text))


cdef str spelled(const u32* entries, size_t length):
    """The string that some entries stand for."""
    cdef bytes room = bytes(4 * length + 4)
    cdef u32* codes = <u32*><char*>room
    cdef size_t i
    for i in range(length):
        codes[i] = entries[i] & CODE
    return PyUnicode_FromKindAndData(4, codes, length)


cdef u32 describe(u32 code) noexcept nogil:
    """A code point with its kind and script, but not folded."""
    cdef u32 entry = look_up(code)
    return (entry & ~<u32>CODE if kind_of(entry) < EXPANDS else <u32>PUNCTUATION << 28) | code


cdef u32 latin_twin(u32 entry) noexcept nogil:
    """The ASCII letter that this one is an accented form of, or passes for; else 0."""
    return twins[entry & CODE] if entry & CODE < 0x10000 else 0


cdef u32 composed(u32 base, u32 mark) noexcept nogil:
    cdef size_t low = 0, high = composition_count, middle
    cdef const u32* row
    while low < high:
        middle = (low + high) // 2
        row = compositions + 3 * middle
        if row[0] == base and row[1] == mark:
            return row[2]
        if row[0] < base or row[0] == base and row[1] < mark:
            low = middle + 1
        else:
            high = middle
    return 0


cdef inline size_t append(u32* out, size_t n, u32 entry) noexcept nogil:
    """Add an entry and return the new length. A mark joins the character before it, if it can."""
    cdef u32 joined
    if kind_of(entry) == MARK:
        joined = composed(out[n - 1] & CODE, entry & CODE) if n else 0
        if joined:
            out[n - 1] = joined
        if joined or n == 0 or not in_word(out[n - 1]):
            return n
    out[n] = entry
    return n + 1


cdef inline size_t fold_simply(Text text, u32* out) noexcept nogil:
    """Fold code point for code point, up to the first that needs more than that, and return its place."""
    cdef size_t i
    cdef u32 entry
    for i in range(text.length):
        entry = latin_1[(<const u8*>text.data)[i]] if text.width == 1 else look_up(code_at(text, i))
        if entry >= <u32>MARK << 28:
            return i
        out[i] = entry
    return text.length


cdef Py_ssize_t fold(Text text, Buffer* folded, Buffer* places) except -1 nogil:
    """Write the text's entries to `folded`, followed by spaces so that readers may look a little ahead.

    `places`, unless NULL, gets the start and end in the typed text of each entry. Returns their number.
    """
    cdef size_t i = 0, j, before, n = 0
    cdef u32 entry
    cdef const u32* expansion
    reserve(folded, (text.length + SLACK) * sizeof(u32))
    cdef u32* out = <u32*>folded.data
    while True:
        if places == NULL:
            j = fold_simply(Text(<const char*>text.data + i * text.width, text.length - i, text.width), out + n)
            i, n = i + j, n + j
        if i == text.length:
            break
        before, entry = n, look_up(code_at(text, i))
        if kind_of(entry) == EXPANDS:
            reserve(folded, (n + text.length - i + SLACK) * sizeof(u32))
            out, expansion = <u32*>folded.data, expansions + (entry & CODE)
            while expansion[0]:
                n = append(out, n, expansion[0])
                expansion += 1
        else:
            n = append(out, n, entry)
        i += 1
        if places != NULL:
            reserve(places, 2 * n * sizeof(u32))
            for j in range(before, n):
                (<u32*>places.data)[2 * j], (<u32*>places.data)[2 * j + 1] = i - 1, i
            if n and kind_of(entry) == MARK:
                (<u32*>places.data)[2 * n - 1] = i
    for i in range(n, n + PADDING):
        out[i] = c' '
    return n
