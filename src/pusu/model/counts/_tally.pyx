"""One thread's running sums of the features that recur most, tokens and pieces, over texts of one label.

They are two thirds of an English text's features, but few in kind. Summing them here, in the processor's
cache, leaves the shared table one addition for each kind where it had one for each text.
"""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from pusu._memory cimport prefetch, reserve, scatter, zeroed_table
from pusu.features._extractor cimport FAMILY_SHIFT, pieces_of
from pusu.features.text._words cimport FIRST_WORD

cdef enum:
    FEWEST_BITS = 10
    PIECE_FAMILY = 3  # after that of its field's tokens
    COPIED_AT_ONCE = 8  # pieces; a copy of a fixed size takes no branch


@cython.final
cdef class Tally:
    """A key counts once for each text: raise `text` by one before each."""

    def __cinit__(self, u64 salt):
        self.salt = salt
        self.reset()

    def __dealloc__(self):
        free(self.index)
        free(self.keys.data)
        free(self.sums.data)
        free(self.touched.data)
        free(self.words.data)
        free(self.pieces.data)
        free(self.numbers.data)
        free(self.spare_keys.data)

    cdef int reset(self) except -1 nogil:
        """Forget every key."""
        self.size = self.touched_count = self.word_count = self.text = self.token_family = 0
        self.pieces_size = 1
        return rebuild_index(self, FEWEST_BITS)

    cdef int remember_words(self, size_t count) except -1 nogil:
        """Make room to remember the sums of this many words."""
        cdef size_t before = self.word_count
        if count > before:
            reserve(&self.words, count * sizeof(WordSums))
            memset(<WordSums*>self.words.data + before, 0, (count - before) * sizeof(WordSums))
            self.word_count = count
        return 0

    cdef Py_ssize_t add_keys(self, const u64* keys, size_t count) except -1 nogil:
        """Add some keys of the current text, and return how many it did not have before."""
        reserve(&self.numbers, count * sizeof(u32))
        find_numbers(self, keys, count, <u32*>self.numbers.data)
        return add_numbers(self, count)

    cdef Py_ssize_t add_tokens(self, const u64* keys, size_t count) except -1 nogil:
        """The same for the keys of one field's tokens, of which there is at least one."""
        cdef u64 family = keys[0] >> FAMILY_SHIFT, first_word = family << FAMILY_SHIFT | FIRST_WORD
        cdef WordSums* words = <WordSums*>self.words.data
        cdef size_t i, word
        if not self.token_family:
            self.token_family = family
        if family != self.token_family:
            return self.add_keys(keys, count)
        reserve(&self.numbers, count * sizeof(u32))
        cdef u32* numbers = <u32*>self.numbers.data
        for i in range(count):
            prefetch(words + min(keys[i] - first_word, self.word_count))
        for i in range(count):
            word = keys[i] - first_word  # for a single character, it wraps round
            if word < self.word_count and words[word].token:
                numbers[i] = words[word].token - 1
                continue
            find_numbers(self, keys + i, 1, numbers + i)
            if word < self.word_count:
                words[word].token = numbers[i] + 1
        return add_numbers(self, count)

    cdef Py_ssize_t add_pieces(self, Words known, const u32* words, size_t count, u32 family) except -1 nogil:
        """The same for the pieces of some words. `remember_words` must have made room for them."""
        cdef WordSums* remembered = <WordSums*>self.words.data
        cdef bint remembers = family == self.token_family + PIECE_FAMILY
        cdef size_t i, found = 0
        cdef const u32* listed
        for i in range(count):
            prefetch(<u32*>self.pieces.data + remembered[words[i]].pieces)
        for i in range(count):
            if remembers and remembered[words[i]].pieces:
                listed = <u32*>self.pieces.data + remembered[words[i]].pieces
            else:
                listed = list_pieces(self, known, words[i], family)
                if remembers:
                    remembered[words[i]].pieces = self.pieces_size
                    self.pieces_size += 1 + listed[0]
            reserve(&self.numbers, (found + listed[0] + COPIED_AT_ONCE) * sizeof(u32))
            copy_numbers(<u32*>self.numbers.data + found, listed + 1, listed[0])
            found += listed[0]
        return add_numbers(self, found)


cdef inline void copy_numbers(u32* target, const u32* source, size_t count) noexcept nogil:
    """Both must have room for COPIED_AT_ONCE."""
    memcpy(target, source, COPIED_AT_ONCE * sizeof(u32))
    if count > COPIED_AT_ONCE:
        memcpy(target, source, count * sizeof(u32))


cdef const u32* list_pieces(Tally self, Words known, u32 word, u32 family) except NULL nogil:
    """Write how many pieces a word has, and their numbers, after the last that are remembered."""
    cdef const size_t* start = <size_t*>known.starts.data + word
    cdef size_t length = start[1] - start[0]
    reserve(&self.spare_keys, (length + 1) * sizeof(u64))
    reserve(&self.pieces, (self.pieces_size + 1 + length + COPIED_AT_ONCE) * sizeof(u32))
    cdef u32* listed = <u32*>self.pieces.data + self.pieces_size
    listed[0] = pieces_of(<u32*>known.codes.data + start[0], length, family, <u64*>self.spare_keys.data)
    find_numbers(self, <u64*>self.spare_keys.data, listed[0], listed + 1)
    return listed


cdef int find_numbers(Tally self, const u64* keys, size_t count, u32* numbers) except -1 nogil:
    """The number of each key's sum, which is made if it is new."""
    reserve(&self.keys, (self.size + count + 1) * sizeof(u64))
    reserve(&self.sums, (self.size + count) * sizeof(Sum))
    cdef u32* slot
    cdef size_t i
    for i in range(count):  # two passes fetch what the third reads, so that the waits for memory overlap
        prefetch(self.index + home_of(self, keys[i]))
    for i in range(count):
        prefetch(<u64*>self.keys.data + self.index[home_of(self, keys[i])])
    for i in range(count):
        slot = slot_of(self, keys[i])
        if slot[0]:
            numbers[i] = slot[0] - 1
            continue
        numbers[i] = self.size
        (<u64*>self.keys.data)[self.size] = keys[i]
        (<Sum*>self.sums.data)[self.size] = Sum(0, 0)
        self.size += 1
        slot[0] = self.size
        if 3 * self.size > <size_t>1 << self.bits:
            rebuild_index(self, self.bits + 1)
    return 0


cdef inline size_t home_of(Tally self, u64 key) noexcept nogil:
    return scatter(key ^ self.salt) >> (64 - self.bits)


cdef inline u32* slot_of(Tally self, u64 key) noexcept nogil:
    """The key's slot in the index, or the empty one where it would go."""
    cdef size_t at = home_of(self, key)
    while self.index[at] and (<u64*>self.keys.data)[self.index[at] - 1] != key:
        at = (at + 1) & ((<size_t>1 << self.bits) - 1)
    return self.index + at


cdef int rebuild_index(Tally self, int bits) except -1 nogil:
    cdef u32* index = <u32*>zeroed_table(sizeof(u32) << bits)
    cdef size_t number
    free(self.index)
    self.index, self.bits = index, bits
    for number in range(self.size):
        slot_of(self, (<u64*>self.keys.data)[number])[0] = number + 1
    return 0


cdef Py_ssize_t add_numbers(Tally self, size_t count) except -1 nogil:
    """Add one to each sum in `numbers` that the text has not yet added to, and return how many that is."""
    reserve(&self.touched, (self.size + 1) * sizeof(u32))
    cdef Sum* sums = <Sum*>self.sums.data
    cdef u32* touched = <u32*>self.touched.data
    cdef size_t added = 0, touched_count = self.touched_count
    cdef u32 number, is_new, text = self.text
    cdef Sum before
    for number in (<u32*>self.numbers.data)[:count]:
        prefetch(sums + number)
    for number in (<u32*>self.numbers.data)[:count]:
        before = sums[number]
        is_new = before.last_text != text
        sums[number] = Sum(text, before.texts + is_new)
        added += is_new
        if before.texts == 0:
            touched[touched_count] = number
            touched_count += 1
    self.touched_count = touched_count
    return added
