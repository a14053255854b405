"""How version 1 of the tokenizer undisguised: by respelling every word before it was counted.

Models that were trained with it hold words spelled this way, so nothing here may change.
"""

from pusu.features.text._characters cimport (
    CODE, DIGIT, LATIN, MARK, ascii_letter, is_foreign, is_latin, kind_of, latin_twin, script_of,
)
from pusu.features.text._guesses cimport is_amount, letter_for_digit, squeeze


cdef size_t restore_letters(
    const Characters* table, u32* word, size_t length, bint latin_text
) noexcept nogil:
    """Look-alikes become Latin letters, and Latin letters lose their accents."""
    cdef size_t i, n = 0
    cdef bint has_latin = latin_text, really_foreign = False
    for i in range(length):
        has_latin |= is_latin(word[i])
        really_foreign |= is_foreign(word[i]) and not latin_twin(table, word[i])
    for i in range(length):
        if kind_of(word[i]) == MARK and n and script_of(word[n - 1]) <= LATIN:
            continue
        if latin_twin(table, word[i]) and (is_latin(word[i]) or has_latin and not really_foreign):
            word[n] = ascii_letter(latin_twin(table, word[i]))
        else:
            word[n] = word[i]
        n += 1
    return n


cdef void restore_digits(u32* word, size_t length) noexcept nogil:
    """1d10t becomes a word. Numbers, amounts (100k, 10am, 4th) and codes (a100, win32) stay."""
    cdef size_t i, leading = 0, digits = 0, run = 0
    for i in range(length):
        if kind_of(word[i]) == DIGIT:
            if not letter_for_digit(word[i] & CODE):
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
    if leading == digits and is_amount(word, length, digits):
        return
    for i in range(length):
        if kind_of(word[i]) == DIGIT:
            word[i] = ascii_letter(letter_for_digit(word[i] & CODE))


cdef size_t restore_word(const Characters* table, u32* word, size_t length, bint latin_text) noexcept nogil:
    """Respell one word plainly, and return its new length."""
    length = restore_letters(table, word, length, latin_text)
    restore_digits(word, length)
    return squeeze(word, length, 1)
