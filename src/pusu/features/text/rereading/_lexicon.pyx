"""What a second reading asks of a model: which words it knows, and how common they are."""

from pusu.features.text._characters cimport CODE
from pusu.features.text._words cimport FIRST_WORD, signature_of


cdef class Lexicon:
    """The counts subclass this. A `family` here is shifted to its place in a key (see keys.py)."""

    cdef double share(self, u64 key) noexcept nogil:
        """The share of its family's counts that a feature has: 0 if it is unknown."""
        return 0

    cdef i64 id_of(self, const u32* word, size_t length) noexcept nogil:
        """A token's id, or -1 if it has none."""
        if length == 1:
            return word[0] & CODE
        cdef Py_ssize_t number = self.words.find(word, length, signature_of(word, length))
        return FIRST_WORD + number if number >= 0 else -1

    cdef double share_of_word(self, u64 family, const u32* word, size_t length) noexcept nogil:
        cdef i64 token_id = self.id_of(word, length)
        return self.share(family | token_id) if token_id >= 0 else 0
