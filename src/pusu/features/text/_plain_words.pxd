# Reading plain words, which are most of an English text, eight letters at a time.
#
# A plain word has 2 to 12 letters from a to z, and nothing that the tokenizer has a rule for. `outline` gives
# each character of a text one byte, and `plain_word_at` reads those as 64-bit numbers, so that a word costs
# no loop and no mispredicted branch.

from pusu._memory cimport trailing_zeros, u8, u32, u64
from pusu.features.text._characters cimport LETTER, ascii_letter
from pusu.features.text._words cimport LONGEST_PACKED

# A byte of the outline has these bits, and in the lowest five a letter's place in the alphabet.
cdef enum:
    IN_WORD = 0x80
    IRREGULAR = 0x40


cdef inline void outline(const u32* text, size_t length, u8* out) noexcept nogil:
    """Outline a folded text and the first 16 spaces after it. Compilers vectorise this loop."""
    cdef size_t i
    cdef u32 entry, irregular
    for i in range(length + 16):
        entry = text[i]
        irregular = entry - ascii_letter(c'a') >= 26U
        irregular |= (entry == text[i + 1]) & (entry == text[i + 2])  # a stretch, or the www of a host
        out[i] = (<int>entry >= LETTER << 28) * IN_WORD | irregular * IRREGULAR | entry & 31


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
