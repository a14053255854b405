# Reading plain words, which are most of an English text, eight letters at a time.
#
# A plain word has 2 to 12 letters from a to z, and nothing that the tokenizer has a rule for. `outline` gives
# each character of a text one byte, and `plain_word_at` reads those as 64-bit numbers, so that a word costs
# no loop and no mispredicted branch.

from pusu._memory cimport trailing_zeros, u8, u32, u64
from pusu.features.text._characters cimport LETTER, MARK, ascii_letter
from pusu.features.text._words cimport LONGEST_PACKED

# A byte of the outline has these bits, and in the lowest five a letter's place in the alphabet.
cdef enum:
    IN_WORD = 0x80
    IRREGULAR = 0x40
    MAY_START = 0x20  # a token


cdef inline void outline(const u32* text, size_t length, u8* out) noexcept nogil:
    """Outline a folded text and the first 16 spaces after it. Compilers vectorise this loop."""
    cdef size_t i
    out[0] = outline_of(c' ', text[0], text[1], text[2])
    for i in range(1, length + 16):
        out[i] = outline_of(text[i - 1], text[i], text[i + 1], text[i + 2])


cdef inline u8 outline_of(int before, int entry, int following, int after_that) noexcept nogil:
    """Entries are taken as signed, since not every processor can compare unsigned vectors."""
    cdef int in_word = entry >= LETTER << 28
    cdef int goes_on = in_word & (before >= LETTER << 28) & (before < MARK << 28)  # a cluster ends in a mark
    cdef int may_start = (entry != c' ') & ~goes_on
    cdef int irregular = (entry < <int>ascii_letter(c'a')) | (entry > <int>ascii_letter(c'z'))
    irregular |= (entry == following) & (entry == after_that)  # a stretch, or the www of a host
    return in_word * IN_WORD | irregular * IRREGULAR | may_start * MAY_START | entry & 31


cdef inline size_t list_starts(const u8* letters, size_t first, size_t stop, u32* starts) noexcept nogil:
    """List where tokens may start, so that reading one need not wait for the end of the one before."""
    cdef size_t i, count = 0
    for i in range(first, stop):
        starts[count] = i
        count += (letters[i] & MAY_START) != 0
    return count


cdef inline size_t plain_word_at(const u8* letters, u64* signature) noexcept nogil:
    """The length of the plain word that starts here, or 0 if none does. Also gives its `signature_of`."""
    cdef u64 first = little_endian(letters), second = little_endian(letters + 8)
    cdef size_t length = regular_bytes(first)
    length += regular_bytes(second) & -(length >> 3)  # the second eight count only after a whole first eight
    if (length - 2 > LONGEST_PACKED - 2) | (letters[length] >= IN_WORD):
        return 0
    signature[0] = (packed(first) << 20 | packed(second) >> 20) >> 5 * (LONGEST_PACKED - length)
    return length


cdef inline bint is_letter_before_word(const u32* text, const u8* letters) noexcept nogil:
    """Whether this is a plain letter by itself, which cannot be the start of s p a c e d letters."""
    return (not letters[0] & IRREGULAR) & (text[1] == c' ') & (letters[2] & letters[3] >= IN_WORD)


cdef inline u64 little_endian(const u8* b) noexcept nogil:
    """Eight bytes as a number, on any machine. Compilers make one load of this."""
    return (<u64>b[0] | <u64>b[1] << 8 | <u64>b[2] << 16 | <u64>b[3] << 24
            | <u64>b[4] << 32 | <u64>b[5] << 40 | <u64>b[6] << 48 | <u64>b[7] << 56)


cdef inline size_t regular_bytes(u64 eight) noexcept nogil:
    """How many bytes come before the first irregular one: 0 to 8."""
    return trailing_zeros((eight & 0x4040404040404040ULL) >> 1 | 1ULL << 63) + 1 >> 3


cdef inline u64 packed(u64 eight) noexcept nogil:
    """The low five bits of each byte, side by side, with the first byte's highest."""
    eight = (eight & 0x001F001F001F001FULL) << 5 | eight >> 8 & 0x001F001F001F001FULL
    eight = (eight & 0x000003FF000003FFULL) << 10 | eight >> 16 & 0x000003FF000003FFULL
    return (eight & 0xFFFFF) << 20 | eight >> 32
