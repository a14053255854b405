from pusu._memory cimport u32
from pusu.features.text._characters cimport Characters

cdef enum:
    MOST_GUESSES = 8  # four ways to respell a word, each with two ways to shorten a stretched letter
    LONGEST_GUESSED = 200

# How likely it is that a word is honest, rather than a disguise of the guess.
cdef enum Doubt:
    SURE  # 1d10t, ѕtuріd, stuuupid, a$$
    DOUBTFUL  # it may be another word: año for ano, covid19 for covid
    CODE_LIKE  # it is probably a name, a code or a number: A55, i7, 10am, 455

cdef struct Guess:
    size_t length
    Doubt doubt
    u32 letters[LONGEST_GUESSED]

cdef struct Guesses:  # the likeliest first
    size_t count
    Guess found[MOST_GUESSES]

cdef u32 letter_for_digit(u32 code) noexcept nogil
cdef bint is_amount(const u32* word, size_t length, size_t digits) noexcept nogil
cdef size_t squeeze(u32* word, size_t length, size_t keep) noexcept nogil
cdef void guess_words(
    const Characters* table, const u32* word, size_t length, bint latin_text, Guesses* guesses
) noexcept nogil
