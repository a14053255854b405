"""An exact, growing list of words, in which a word's number can be found without the GIL."""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

from pusu.features.text._characters cimport Text, code_at, inside, spelled
from pusu._memory cimport address, bits_for, i64, reserve, zeroed_table

import os

import numpy as np

cdef enum:
    SPINS = 200  # the lock on new words is held for nanoseconds, and sleeping on it costs microseconds

cdef struct Listed:
    const u32* codes
    u32 length
    u32 number


@cython.final
cdef class Words:
    """Any number of threads may `find` at once, but only while none adds."""

    def __cinit__(self):
        self.salt = int.from_bytes(os.urandom(8))  # so that nobody can write words that collide
        self.grow(0)
        reserve(&self.starts, sizeof(size_t))
        (<size_t*>self.starts.data)[0] = 0

    def __dealloc__(self):
        free(self.slots)
        free(self.codes.data)
        free(self.starts.data)

    def __len__(self):
        return self.count

    @property
    def nbytes(self):
        return (sizeof(WordSlot) << self.bits) + self.codes.capacity + self.starts.capacity

    cdef bint spells(self, size_t number, const u32* word, size_t length) noexcept nogil:
        cdef const size_t* start = <size_t*>self.starts.data + number
        cdef const u32* codes = <u32*>self.codes.data + start[0]
        cdef size_t i
        if start[1] - start[0] != length:
            return False
        for i in range(length):
            if codes[i] != word[i] & CODE:
                return False
        return True

    cdef int grow(self, size_t count) except -1 nogil:
        cdef int bits = bits_for(count + count // 2)
        if bits <= self.bits:
            return 0
        cdef WordSlot* old = self.slots
        cdef size_t i, old_size = <size_t>1 << self.bits if old != NULL else 0
        self.slots = <WordSlot*>zeroed_table(sizeof(WordSlot) << bits)
        self.bits = bits
        for i in range(old_size):
            if old[i].signature:
                place(self, old[i])
        free(old)
        return 0

    cdef Py_ssize_t intern(self, const u32* word, size_t length, u64 signature) except -1 nogil:
        """The word's number, which is the next one if it is new."""
        cdef Py_ssize_t found = self.find(word, length, signature)
        if found >= 0:
            return found
        cdef size_t i, start = (<size_t*>self.starts.data)[self.count]
        reserve(&self.codes, (start + length) * sizeof(u32))
        reserve(&self.starts, (self.count + 2) * sizeof(size_t))
        if 3 * (self.count + 1) > <size_t>2 << self.bits:
            self.grow(self.count + 1)
        for i in range(length):
            (<u32*>self.codes.data)[start + i] = word[i] & CODE
        (<size_t*>self.starts.data)[self.count + 1] = start + length
        place(self, WordSlot(signature, self.count))
        self.count += 1
        return self.count - 1

    def add(self, str joined, lengths):
        """Add words, given end to end with their uint32 lengths, and return their numbers."""
        cdef Text text = inside(joined)
        cdef const u32* length = <u32*>address(lengths, 4)
        cdef size_t i, j, start = 0
        if lengths.sum(dtype=np.uint64) != text.length:
            raise ValueError("the words' lengths do not add up")
        numbers, spelling = np.empty(len(lengths), np.int64), np.empty(lengths.max(initial=1), np.uint32)
        cdef i64* number = <i64*>address(numbers, 8)
        cdef u32* word = <u32*>address(spelling, 4)
        self.grow(self.count + len(lengths))
        for i in range(<size_t>len(lengths)):
            for j in range(length[i]):
                word[j] = code_at(text, start + j)
            number[i] = self.intern(word, length[i], signature_of(word, length[i]))
            start += length[i]
        return numbers

    def extend(self, Words other):
        """Add another list's words, in its order."""
        cdef const size_t* starts = <size_t*>other.starts.data
        cdef const u32* word
        cdef size_t i, length
        for i in range(other.count):
            word, length = <u32*>other.codes.data + starts[i], starts[i + 1] - starts[i]
            self.intern(word, length, signature_of(word, length))

    def in_order(self, numbers):
        """Some words, sorted by code point: their numbers, their spellings end to end, and their lengths."""
        cdef const i64* number = <i64*>address(numbers, 8)
        cdef const size_t* starts = <size_t*>self.starts.data
        cdef size_t i, j, at = 0, count = len(numbers)
        order, lengths = np.empty(count, np.int64), np.empty(count, np.uint32)
        entries, joined = np.empty(count * sizeof(Listed), np.uint8), np.empty(starts[self.count], np.uint32)
        cdef Listed* listed = <Listed*>address(entries, 1)
        cdef i64* sorted_number = <i64*>address(order, 8)
        cdef u32* length = <u32*>address(lengths, 4)
        cdef u32* out = <u32*>address(joined, 4)
        with nogil:
            for i in range(count):
                j = number[i]
                listed[i] = Listed(<u32*>self.codes.data + starts[j], starts[j + 1] - starts[j], j)
            qsort(listed, count, sizeof(Listed), by_spelling)
            for i in range(count):
                sorted_number[i], length[i] = listed[i].number, listed[i].length
                memcpy(out + at, listed[i].codes, length[i] * sizeof(u32))
                at += length[i]
        return order, spelled(out, at), lengths

    def __getitem__(self, size_t number):
        if number >= self.count:
            raise IndexError(number)
        cdef const size_t* start = <size_t*>self.starts.data + number
        return spelled(<u32*>self.codes.data + start[0], start[1] - start[0])


@cython.final
cdef class NewWords:
    """Where threads that are learning put the words that the model's own list, which they share, lacks."""

    def __cinit__(self):
        self.words, self.lock = Words(), PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError()

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef Py_ssize_t intern(self, const u32* word, size_t length, u64 signature) except -1 nogil:
        """As `Words.intern`, for any number of threads at once."""
        cdef int _
        for _ in range(SPINS):
            if PyThread_acquire_lock(self.lock, NOWAIT_LOCK):
                break
        else:
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
        try:
            return self.words.intern(word, length, signature)
        finally:
            PyThread_release_lock(self.lock)


cdef int by_spelling(const void* first, const void* second) noexcept nogil:
    cdef Listed one = (<Listed*>first)[0], other = (<Listed*>second)[0]
    cdef size_t i
    for i in range(min(one.length, other.length)):
        if one.codes[i] != other.codes[i]:
            return <int>one.codes[i] - <int>other.codes[i]
    return <int>one.length - <int>other.length


cdef inline void place(Words words, WordSlot slot) noexcept nogil:
    cdef size_t at = words.home(slot.signature)
    while words.slots[at].signature:
        at = (at + 1) & ((<size_t>1 << words.bits) - 1)
    words.slots[at] = slot
