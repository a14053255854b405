"""Seeing through the ways that people respell a word to get it past a filter.

Each function works in place on a folded text, which ends in spaces (see `fold`), and never lengthens it.
"""

from pusu.features.text._characters cimport (
    CODE, DIGIT, EMOJI, LATIN, LETTER, MARK, PUNCTUATION, SPACE,
    ascii_letter, in_word, is_mark, kind_of, latin_twin, script_of,
)

cdef enum:
    WIDEST_GAP = 3  # " * "
    FEWEST_SPACED = 3  # two lone letters in a row are ordinary writing: "am i a"

cdef const char* DIGIT_LETTERS = b"oi-eas-tbg"  # what 0 to 9 stand for


cdef bint is_filler(u32 entry) noexcept nogil:
    """Whether this is a symbol that people put inside a word, rather than one that ends a clause."""
    return kind_of(entry) in (PUNCTUATION, EMOJI) and entry & CODE not in (
        c',', c'!', c'?', c':', c';', c'"', c"'", c'(', c')', c'[', c']',
        0x3001, 0x3002, 0x300A, 0x300B, 0x300C, 0x300D, 0x3010, 0x3011,
    )


cdef inline bint is_latin(u32 entry) noexcept nogil:
    return kind_of(entry) == LETTER and script_of(entry) == LATIN


cdef inline bint is_foreign(u32 entry) noexcept nogil:
    return kind_of(entry) == LETTER and script_of(entry) != LATIN


cdef inline u32 is_stand_in(u32 entry) noexcept nogil:
    """By arithmetic, which compilers vectorise where they would branch on comparisons."""
    entry ^= <u32>PUNCTUATION << 28
    return ((entry ^ <u32>c'$') - 1U | (entry ^ <u32>c'@') - 1U | (entry ^ <u32>c'!') - 1U) >> 31


cdef void restore_symbols(u32* text, size_t length) noexcept nogil:
    """a$$, h@te and sh!t become words; $5, @name, name@host.org and great!thanks do not."""
    cdef size_t block, i
    cdef u32 found
    for block in range((length + 31) // 32):  # most blocks have none, which a vectorised loop tells quickly
        found = 0
        for i in range(32):
            found |= is_stand_in(text[32 * block + i])
        for i in range(32 * block, 32 * block + 32 if found else 0):
            if is_stand_in(text[i]):
                restore_symbol(text, i)


cdef void restore_symbol(u32* text, size_t i) noexcept nogil:
    cdef bint follows = i > 0 and is_latin(text[i - 1])
    if is_mark(text[i], c'$'):
        if is_latin(text[i + 1]) or follows and kind_of(text[i + 1]) != DIGIT:
            text[i] = ascii_letter(c's')
        return
    cdef size_t end = i + 1
    while follows and in_word(text[end]):
        end += 1
    if follows and is_mark(text[i], c'@'):
        if not (end > i + 1 and (is_mark(text[end], c'.') or is_mark(text[end], c'-')) and in_word(text[end + 1])):
            text[i] = ascii_letter(c'a')
    elif follows and is_latin(text[i + 1]):  # an exclamation seldom has only two letters on one side
        if end - i <= 3 or i < 3 or not in_word(text[i - 2]) or not in_word(text[i - 3]):
            text[i] = ascii_letter(c'i')


cdef bint hides_latin(const u32* text, size_t length) noexcept nogil:
    """Whether the text's Cyrillic or Greek letters are stand-ins, rather than real writing.

    They are if all of them look Latin, and they are either a minority or mixed into Latin words.
    """
    cdef size_t i, latin = 0, foreign = 0
    cdef bint mixed = False
    for i in range(length):
        latin += is_latin(text[i])
        if is_foreign(text[i]):
            if not latin_twin(text[i]):
                return False
            foreign += 1
            mixed |= is_latin(text[i + 1]) or i > 0 and is_latin(text[i - 1])
    return mixed or latin > foreign


cdef inline size_t gap_to_lone_letter(const u32* gap) noexcept nogil:
    """The width of the spaces and fillers here, if a lone letter follows them; else 0."""
    cdef size_t width = 0
    while width < WIDEST_GAP and (kind_of(gap[width]) == SPACE or is_filler(gap[width])):
        width += 1
    return width if kind_of(gap[width]) == LETTER and not in_word(gap[width + 1]) else 0


cdef inline bint same_spacing(const u32* one, size_t width, const u32* other, size_t other_width) noexcept nogil:
    cdef size_t i
    for i in range(max(width, other_width)):
        if (i < width and one[i] == c' ') != (i < other_width and other[i] == c' '):
            return False
    return True


cdef size_t join_spaced(u32* text, size_t first, size_t* stop) noexcept nogil:
    """Gather s.t.u.p.i.d, which starts with the lone letter at `first`, into one word.

    Returns the word's length and moves `stop` past it. A gap that is spaced differently ends the word.
    """
    cdef size_t first_width = gap_to_lone_letter(text + first + 1)
    cdef size_t width = first_width, last = first, letters = 1, i
    while width and same_spacing(text + first + 1, first_width, text + last + 1, width):
        last += width + 1
        letters += 1
        width = gap_to_lone_letter(text + last + 1)
    if letters < FEWEST_SPACED:
        return 1
    letters = 0
    for i in range(first, last + 1):
        if in_word(text[i]):
            text[first + letters] = text[i]
            letters += 1
    stop[0] = last + 1
    return letters


cdef size_t restore_letters(u32* word, size_t length, bint latin_text) noexcept nogil:
    """Look-alikes become Latin letters, and Latin letters lose their accents."""
    cdef size_t i, n = 0
    cdef bint has_latin = latin_text, really_foreign = False
    for i in range(length):
        has_latin |= is_latin(word[i])
        really_foreign |= is_foreign(word[i]) and not latin_twin(word[i])
    for i in range(length):
        if kind_of(word[i]) == MARK and n and script_of(word[n - 1]) <= LATIN:
            continue
        if latin_twin(word[i]) and (is_latin(word[i]) or has_latin and not really_foreign):
            word[n] = ascii_letter(latin_twin(word[i]))
        else:
            word[n] = word[i]
        n += 1
    return n


cdef void restore_digits(u32* word, size_t length) noexcept nogil:
    """1d10t becomes a word. Numbers, amounts (100k, 10am, 4th) and codes (a100, win32) stay."""
    cdef size_t i, leading = 0, digits = 0, run = 0
    cdef u32 code
    for i in range(length):
        code = word[i] & CODE
        if kind_of(word[i]) == DIGIT:
            if code > c'9' or DIGIT_LETTERS[code - c'0'] == c'-':
                return
            digits += 1
            run += 1
            leading += leading == i
        elif is_latin(word[i]):
            run = 0
        else:
            return
    if digits == 0 or digits == length or run == digits >= 3:
        return
    if leading == digits and (length - digits <= 3 if digits > 1 else is_unit(word + 1, length - 1)):
        return
    for i in range(length):
        if kind_of(word[i]) == DIGIT:
            word[i] = ascii_letter(DIGIT_LETTERS[(word[i] & CODE) - c'0'])


cdef inline bint is_unit(const u32* letters, size_t length) noexcept nogil:
    """Whether these letters, after one digit, make an ordinal, a time or a size."""
    if length == 1:
        return letters[0] & CODE in (c'k', c'g', c'x', c'p', c'd')
    return length == 2 and (letters[0] & CODE) << 16 | letters[1] & CODE in (
        0x730074, 0x720064, 0x740068, 0x61006D, 0x70006D, 0x670062, 0x6B0067,  # st rd th am pm gb kg
    )


cdef size_t squeeze(u32* word, size_t length) noexcept nogil:
    """stuuupid loses its stretch: three or more of a letter become one. A word like www stays."""
    cdef size_t start = 0, end, n = 0, i
    while start < length:
        end = start + 1
        while end < length and word[end] == word[start]:
            end += 1
        if 3 <= end - start < length and kind_of(word[start]) == LETTER:
            start = end - 1
        for i in range(start, end):
            word[n] = word[i]
            n += 1
        start = end
    return n


cdef size_t restore_word(u32* word, size_t length, bint latin_text) noexcept nogil:
    """Respell one word plainly, and return its new length."""
    length = restore_letters(word, length, latin_text)
    restore_digits(word, length)
    return squeeze(word, length)
