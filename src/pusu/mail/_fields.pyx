# cython: boundscheck=True, wraparound=True
"""The loops over a header block. A mail has dozens of fields, and in Python these took a sixth of parsing."""

cdef extern from "Python.h":
    Py_ssize_t PyUnicode_FindChar(str text, Py_UCS4 code, Py_ssize_t start, Py_ssize_t end, int by) except -2

cdef enum:
    LONGEST_FIELD = 2_000

MAX_FIELD_LENGTH = LONGEST_FIELD


def fields_in(str block not None):
    """The values under each lower-case name. A line that is no field is skipped, with its indented lines."""
    cdef dict fields = {}
    cdef Py_ssize_t start = 0, name_end, colon, end, length = len(block)
    while start < length:
        end = line_end(block, start)
        while end + 1 < length and block[end + 1] in " \t":
            end = line_end(block, end + 1)
        name_end = start
        while name_end < end and is_in_name(block[name_end]):
            name_end += 1
        colon = after_blanks(block, name_end)
        if start < name_end and colon < end and block[colon] == ":":
            name, value = block[start:name_end].lower(), block[after_blanks(block, colon + 1):end]
            (<list>fields.setdefault(name, [])).append(value)
        start = end + 1
    return fields


def first(dict headers not None, str name not None):
    """The start of the first field with this name, or "" if there is none."""
    cdef list values = headers.get(name)
    if values is None:
        return ""
    cdef str value = values[0]
    cdef Py_ssize_t end = min(len(value), LONGEST_FIELD)
    while end and value[end - 1] in " \t":
        end -= 1
    return value[:end]


def from_clause(str received not None):
    """The start of a Received field, up to the word "by"."""
    cdef Py_ssize_t place = 0, end = min(len(received), LONGEST_FIELD)
    while (place := PyUnicode_FindChar(received, "b", place + 1, end, 1)) >= 0 and place + 2 < end:
        if received[place + 1] == "y" and received[place - 1].isspace() and received[place + 2].isspace():
            return received[:place]
    return received[:end]


cdef inline Py_ssize_t line_end(str block, Py_ssize_t start) except -1:
    cdef Py_ssize_t end = PyUnicode_FindChar(block, "\n", start, len(block), 1)
    return end if end >= 0 else len(block)


cdef inline Py_ssize_t after_blanks(str block, Py_ssize_t place) except -1:
    while place < len(block) and block[place] in " \t":
        place += 1
    return place


cdef inline bint is_in_name(Py_UCS4 code) noexcept:
    return c"!" <= code <= c"~" and code != c":"
