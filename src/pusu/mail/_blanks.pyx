# cython: boundscheck=True, wraparound=True
"""Finding the runs of characters that draw nothing. Regular expressions took a tenth of all parsing."""

cdef enum:
    LONG_RUN = 16  # blanks; no layout needs more of them to be understood
    USEFUL_INVISIBLES = 2  # in a row; emoji and Arabic and Indic scripts have uses for these
    USEFUL_MARKS = 4  # on one letter


def padding_in(str text not None):
    """The start and stop of each run of blanks that is long or has many invisible characters, and of each
    heap of accents. Runs at the two ends of the text are given however short they are."""
    cdef list runs = []
    cdef Py_ssize_t position = 0, blanks = 0, invisibles = 0, marks = 0, is_space
    cdef Py_UCS4 code
    for code in text:
        # By far the usual case. It has no branch on spaces, which the processor could not predict.
        if (<unsigned int>code - 0x20 < 0x5F) & (blanks < LONG_RUN) & (blanks < position) & (invisibles == 0):
            is_space = code == c" "
            blanks = (blanks + 1) * is_space
            marks *= is_space
        elif code.isspace():
            blanks += 1
        elif is_invisible(code):
            blanks += 1
            invisibles += 1
        elif is_accent(code) and (marks >= USEFUL_MARKS or blanks):
            blanks += 1
            invisibles += 1
        else:
            if blanks >= LONG_RUN or invisibles > USEFUL_INVISIBLES or 0 < blanks == position:
                runs.append((position - blanks, position))
            marks = marks + 1 if is_accent(code) else 0
            blanks = invisibles = 0
        position += 1
    if blanks and (blanks == position or invisibles > USEFUL_INVISIBLES or blanks > invisibles):
        runs.append((position - blanks, position))
    return runs


def draws_something(str text not None):
    """Whether a text has any character that is neither blank nor invisible."""
    cdef Py_UCS4 code
    for code in text:
        if not (code.isspace() or is_invisible(code)):
            return True
    return False


cdef inline bint is_invisible(unsigned int code) noexcept:
    """Control codes, Unicode's default-ignorable code points, and the blank braille cell."""
    if code < 0xA0:
        return code < 0x20 or code >= 0x7F
    return (
        code in (0xAD, 0x34F, 0x61C, 0x115F, 0x1160, 0x17B4, 0x17B5, 0x2800, 0x3164, 0xFEFF, 0xFFA0)
        or 0x180B <= code <= 0x180F
        or 0x200B <= code <= 0x200F
        or 0x202A <= code <= 0x202E
        or 0x2060 <= code <= 0x206F
        or 0xFE00 <= code <= 0xFE0F
        or 0xFFF0 <= code <= 0xFFFB
        or 0x1BCA0 <= code <= 0x1BCA3
        or 0x1D173 <= code <= 0x1D17A
        or 0xE0000 <= code <= 0xE0FFF
    )


cdef inline bint is_accent(unsigned int code) noexcept:
    """The combining marks that belong to no one script."""
    return 0x300 <= code <= 0x36F or 0x1AB0 <= code <= 0x1AFF or 0x1DC0 <= code <= 0x1DFF or 0x20D0 <= code <= 0x20FF
