"""Cutting a mail's header block into fields. A mail has dozens, and a regular expression takes five times as long."""

from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_DecodeLatin1, PyUnicode_New
from libc.string cimport memchr


def fields_in(bytes block not None):
    """Lower-case names to their values, folded as they were sent. A line that is no field is passed over.

    Lines end in a bare line feed. Each byte becomes one character, as in Latin-1.
    """
    cdef const char* line = block  # it ends in a zero byte, which stops every loop below
    cdef const char* end = line + len(block)
    cdef const char* at
    cdef const char* stop
    cdef size_t length
    cdef dict fields = {}
    while line < end:
        at = line
        while c'!' <= at[0] <= c'~' and at[0] != c':':
            at += 1
        length, at = at - line, past_blanks(at)
        stop = line_end(at, end)
        if length and at[0] == c':':
            while stop < end and stop[1] in (c' ', c'\t'):
                stop = line_end(stop + 1, end)
            at = past_blanks(at + 1)
            (<list>fields.setdefault(lowered(line, length), [])).append(PyUnicode_DecodeLatin1(at, stop - at, NULL))
        line = stop + 1
    return fields


cdef inline const char* past_blanks(const char* at) noexcept:
    while at[0] in (c' ', c'\t'):
        at += 1
    return at


cdef inline const char* line_end(const char* at, const char* end) noexcept:
    at = <const char*>memchr(at, c'\n', end - at)
    return end if at == NULL else at


cdef str lowered(const char* name, size_t length):
    cdef str lower = PyUnicode_New(length, 127)
    cdef size_t i
    for i in range(length):
        PyUnicode_1BYTE_DATA(lower)[i] = name[i] | 32 if c'A' <= name[i] <= c'Z' else name[i]
    return lower
