"""The plain words that a word may be a disguise of. Whether it is one is for a model or a list to say."""

from libc.string cimport memcmp, memcpy, memmove

from pusu.features.text._characters cimport (
    CODE, DIGIT, LETTER, MARK, ascii_letter, in_word, is_foreign, is_latin, kind_of, latin_twin, native_twin,
)
from pusu.features.text._disguise cimport letter_for_symbol

cdef enum:
    LAST_STRAY_MARK = 0x36F  # the marks that all scripts share; later ones are vowels and the like

cdef const char* DIGIT_LETTERS = b"oi\0eas\0tbg"  # what 0 to 9 stand for


cdef void guess_words(
    const Characters* table, const u32* word, size_t length, bint latin_text, Guesses* guesses
) noexcept nogil:
    """Fill `guesses` for a folded word. With `latin_text`, a word all in look-alikes may be Latin too."""
    cdef Guess plain, guess
    cdef size_t i
    cdef bint has_latin = False, has_foreign = False, only_look_alikes = True
    guesses.count = 0
    if length > LONGEST_GUESSED:
        return
    for i in range(length):
        if not in_word(word[i]) and not is_stand_in(word[i]):
            return
        has_latin |= is_latin(word[i])
        if is_foreign(word[i]):
            has_foreign = True
            only_look_alikes &= latin_twin(table, word[i]) != 0

    if not has_foreign or only_look_alikes and (has_latin or latin_text):
        to_latin(table, word, length, &plain)
        if has_foreign and not has_latin:
            plain.doubt = DOUBTFUL
        if read_digits(&plain, c'i', &guess):
            add_guess(guesses, &guess, word, length)
        if read_digits(&plain, c'l', &guess):
            add_guess(guesses, &guess, word, length)
        if trim(&plain) and read_digits(&plain, c'i', &guess):
            add_guess(guesses, &guess, word, length)
    if has_foreign:
        to_native(table, word, length, &plain)
        trim(&plain)
        add_guess(guesses, &plain, word, length)


cdef inline bint is_stand_in(u32 entry) noexcept nogil:
    return letter_for_symbol(entry & CODE) != 0


cdef inline bint is_stray_mark(u32 entry) noexcept nogil:
    return kind_of(entry) == MARK and entry & CODE <= LAST_STRAY_MARK


cdef void to_latin(const Characters* table, const u32* word, size_t length, Guess* out) noexcept nogil:
    """Look-alikes become Latin letters, and Latin letters lose their accents."""
    cdef u32 entry, twin
    out.length, out.doubt = 0, SURE
    for entry in word[:length]:
        if kind_of(entry) == MARK:
            continue
        twin = latin_twin(table, entry)
        if twin and is_latin(entry) and twin != entry & CODE:
            out.doubt = DOUBTFUL
        out.letters[out.length] = ascii_letter(twin) if twin else entry
        out.length += 1


cdef void to_native(const Characters* table, const u32* word, size_t length, Guess* out) noexcept nogil:
    """Letters of another alphabet lose their accents, and Latin look-alikes among them become Cyrillic."""
    cdef u32 entry, twin
    out.length, out.doubt = 0, SURE
    for entry in word[:length]:
        if is_stray_mark(entry):
            continue
        twin = native_twin(table, entry)
        if twin and is_foreign(entry):
            out.doubt = DOUBTFUL
        out.letters[out.length] = twin if twin else entry
        out.length += 1


cdef bint trim(Guess* word) noexcept nogil:
    """Take off symbols at either end, and digits that are stuck on the end. Returns whether it did."""
    cdef size_t start = 0, stop = word.length, digits = 0
    while start < stop and is_stand_in(word.letters[start]):
        start += 1
    while start < stop and (is_stand_in(word.letters[stop - 1]) or kind_of(word.letters[stop - 1]) == DIGIT):
        digits += kind_of(word.letters[stop - 1]) == DIGIT
        stop -= 1
    if stop - start == word.length or stop - start < 3:
        return False
    word.length = stop - start
    memmove(word.letters, word.letters + start, word.length * sizeof(u32))
    if digits and word.length == 3:  # win7
        word.doubt = CODE_LIKE
    elif digits > 1:  # covid19
        word.doubt = DOUBTFUL
    return True


cdef u32 letter_for_digit(u32 code) noexcept nogil:
    """The letter that a digit is put for; else 0."""
    return DIGIT_LETTERS[code - c'0'] if c'0' <= code <= c'9' else 0


cdef bint read_digits(const Guess* word, u32 one, Guess* out) noexcept nogil:
    """Digits and symbols become letters, and 1 the letter `one`. Fails if a digit stands for none."""
    cdef size_t i
    cdef u32 code
    for i in range(word.length):
        code = word.letters[i] & CODE
        if kind_of(word.letters[i]) == DIGIT:
            if not letter_for_digit(code):
                return False
            out.letters[i] = ascii_letter(one if code == c'1' else letter_for_digit(code))
        elif letter_for_symbol(code):
            out.letters[i] = ascii_letter(letter_for_symbol(code))
        else:
            out.letters[i] = word.letters[i]
    out.length = word.length
    out.doubt = max(word.doubt, doubt_from_digits(word.letters, word.length))
    return True


cdef Doubt doubt_from_digits(const u32* word, size_t length) noexcept nogil:
    """Honest words have their digits at one end: mp3, a100, 10am."""
    cdef size_t i, digits = 0, leading = 0, trailing = 0
    for i in range(length):
        if kind_of(word[i]) == DIGIT:
            digits += 1
            trailing += 1
            leading += leading == i
        else:
            trailing = 0
    if digits == 0:
        return SURE
    if digits == trailing:
        if length - digits < 3 or digits > 2:
            return CODE_LIKE
        return DOUBTFUL if length - digits == 3 else SURE
    return CODE_LIKE if digits == leading and is_amount(word, length, digits) else SURE


cdef bint is_amount(const u32* word, size_t length, size_t digits) noexcept nogil:
    """Whether a word that starts with so many digits is an amount, a time or an ordinal: 100k, 5pm, 4th."""
    if digits > 1:
        return length - digits <= 3
    if length == 2:
        return word[1] & CODE in (c'k', c'g', c'x', c'p', c'd')
    cdef const char* units = b"strdthampmgbkg"
    cdef size_t i
    for i in range(7):
        if length == 3 and word[1] & CODE == units[2 * i] and word[2] & CODE == units[2 * i + 1]:
            return True
    return False


cdef size_t squeeze(u32* word, size_t length, size_t keep) noexcept nogil:
    """stuuupid loses its stretch: of three or more of a letter, `keep` stay. A word like www stays whole."""
    cdef size_t start = 0, end, n = 0, i
    while start < length:
        end = start + 1
        while end < length and word[end] == word[start]:
            end += 1
        if 3 <= end - start < length and kind_of(word[start]) == LETTER:
            start = end - keep
        for i in range(start, end):
            word[n] = word[i]
            n += 1
        start = end
    return n


cdef void add_guess(Guesses* guesses, const Guess* respelled, const u32* word, size_t length) noexcept nogil:
    """Add a respelling with its stretches cut to two letters, and then to one, unless it is nothing new."""
    cdef Guess* guess
    cdef size_t keep, i
    cdef bint is_new
    for keep in range(2, 0, -1):
        guess = guesses.found + guesses.count
        memcpy(guess.letters, respelled.letters, respelled.length * sizeof(u32))
        guess.length, guess.doubt = squeeze(guess.letters, respelled.length, keep), respelled.doubt
        is_new = guess.length > 0 and not spells(guess, word, length)
        for i in range(guesses.count):
            is_new &= not spells(guess, guesses.found[i].letters, guesses.found[i].length)
        guesses.count += is_new


cdef inline bint spells(const Guess* guess, const u32* word, size_t length) noexcept nogil:
    return guess.length == length and memcmp(guess.letters, word, length * sizeof(u32)) == 0
