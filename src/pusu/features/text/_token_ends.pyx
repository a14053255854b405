"""Where the tokens with rules of their own stop: numbers with points, host names, and clusters.

Each function reads a folded text, which ends in spaces (see `fold`).
"""

from pusu.features.text._characters cimport (
    CLOSES_SYLLABLE, DIGIT, JOINS_NEXT, LETTER, MARK, ascii_letter, in_word, is_clustered, is_symbol, kind_of,
)

cdef enum:
    LONGEST_HOST = 253  # by the rules of DNS


cdef size_t number_end(const u32* text, size_t stop) noexcept nogil:
    """Where a number stops whose first digits stop at `stop`: 3.14 and 192.168.0.1 are one token."""
    cdef size_t end
    while is_symbol(text[stop], c'.'):
        end = stop + 1
        while kind_of(text[end]) == DIGIT:
            end += 1
        if end == stop + 1 or in_word(text[end]):
            break
        stop = end
    return stop


cdef size_t host_end(const u32* text, size_t first) noexcept nogil:
    """Where the host name at `first` stops. If there is none, or it is one word or an IP address: `first`."""
    cdef size_t stop = first
    cdef bint lettered = False, dotted = False
    if not starts_with_www(text + first) and not follows_scheme(text, first):
        return first
    while in_word(text[stop]) or (
        (is_symbol(text[stop], c'.') or is_symbol(text[stop], c'-')) and in_word(text[stop + 1])
    ):
        lettered |= kind_of(text[stop]) == LETTER
        dotted |= is_symbol(text[stop], c'.')
        stop += 1
        if stop - first > LONGEST_HOST:
            return first
    return stop if lettered and dotted else first


cdef inline bint starts_with_www(const u32* text) noexcept nogil:
    return text[0] == text[1] == text[2] == ascii_letter(c'w') and is_symbol(text[3], c'.')


cdef inline bint follows_scheme(const u32* text, size_t at) noexcept nogil:
    if at < 3:
        return False
    return is_symbol(text[at - 1], c'/') and is_symbol(text[at - 2], c'/') and is_symbol(text[at - 3], c':')


cdef size_t cluster_end(const u32* text, size_t first) noexcept nogil:
    """Where the cluster stops that starts with the clustered character at `first`."""
    cdef size_t stop = first + 1
    while kind_of(text[stop]) == MARK or is_clustered(text[stop]) and (
        text[stop - 1] & JOINS_NEXT or closes_syllable(text + stop + 1)
    ):
        stop += 1
    return stop


cdef inline bint closes_syllable(const u32* marks) noexcept nogil:
    """Whether one of the first two marks on a consonant makes it the end of the syllable before."""
    if kind_of(marks[0]) != MARK:
        return False
    return marks[0] & CLOSES_SYLLABLE or kind_of(marks[1]) == MARK and marks[1] & CLOSES_SYLLABLE
