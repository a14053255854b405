"""The counts: an exact, sparse table from a feature's key to how often it occurred with each label.

It is sharded by hash, so that threads count side by side with nothing to merge. A loaded model starts as
its file's sorted arrays, and a row is copied into the shards when it first changes.
"""

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove

from pusu.features._extractor cimport FAMILY_SHIFT
from pusu.features._memory cimport address, bits_for, u16, zeroed

import os

import numpy as np

MOST_LABELS = 32_000  # an inline cell has 15 bits for its label


@cython.final
cdef class Table:
    """Any number of threads may read at once; changing takes one thread per shard and no readers.

    The refs that methods return are good until the next change.
    """

    def __cinit__(self):
        self.salt = int.from_bytes(os.urandom(8))
        for number in range(SHARDS):
            resize(self, &self.shards[number], 0)

    def __dealloc__(self):
        cdef size_t number, i
        for number in range(SHARDS):
            if self.shards[number].heap_bytes:
                for i in range(<size_t>1 << self.shards[number].bits):
                    if self.shards[number].slots[i].ref >> 62 == 2:
                        free(on_heap(self.shards[number].slots[i].ref))
            free(self.shards[number].slots)

    @property
    def nbytes(self):
        return sum([(sizeof(Slot) << shard.bits) + shard.heap_bytes for shard in self.shards[:SHARDS]])

    @property
    def unindexed(self):
        """How many features are still found by binary search in a file's arrays."""
        return self.stored.count

    def attach(self, keys, rows, starts, cells):
        """Start from a model file's arrays, which the caller has checked."""
        self.stored_arrays = keys, rows, starts, cells
        self.stored = Stored(
            len(keys), <u64*>address(keys, 8), address(rows, rows.itemsize), rows.itemsize == 4,
            <u64*>address(starts, 8), <Count*>address(cells, 4),
        )

    def expect(self, size_t count):
        """Make room at once for this many features, rather than step by step."""
        cdef size_t number, each = count // SHARDS
        with nogil:
            for number in range(SHARDS):
                if each > <size_t>1 << self.shards[number].bits:
                    resize(self, &self.shards[number], each)

    def index(self):
        """Enter the file's features in the shards, which makes finding them many times faster."""
        cdef size_t i, count = self.stored.count
        cdef Slot* slot
        self.expect(count)
        with nogil:
            for i in range(count):
                prefetch(self.home(self.stored.keys[min(i + AHEAD, count - 1)]))
                slot = self.slot(self.stored.keys[i])
                if slot.key == 0:
                    claim(self, slot, self.stored.keys[i]).ref = stored_ref(self, i)
            self.stored.count = 0

    cdef void look_up(self, const u64* keys, size_t count, u64* refs) noexcept nogil:
        cdef size_t i
        cdef const Slot* slot
        for i in range(min(count, <size_t>AHEAD)):
            prefetch(self.home(keys[i]))
        for i in range(count):
            prefetch(self.home(keys[min(i + AHEAD, count - 1)]))
            slot = self.slot(keys[i])
            refs[i] = search(self, keys[i]) if self.stored.count and slot.key == 0 else slot.ref

    cdef int change(self, u64 key, u32 label, i64 by, i64* sizes) except -1 nogil:
        """Add to one count, and keep `sizes`, the number of features in each family, true."""
        cdef Slot* slot = self.slot(key)
        if slot.key == 0:
            slot = claim(self, slot, key)
            slot.ref = search(self, key)
        sizes[key >> FAMILY_SHIFT] += slot.ref == 0
        if slot.ref == 0 and 0 < by <= 0xFFFF:
            slot.ref = (label + 1) << 16 | by
        else:
            slot.ref = changed(self, &self.shards[self.hash(key) >> (64 - SHARD_BITS)], slot.ref, label, by)
        sizes[key >> FAMILY_SHIFT] -= slot.ref == 0
        return 0

    def find(self, keys):
        """The refs of uint64 keys."""
        refs = np.empty(len(keys), np.uint64)
        cdef const u64* key = <u64*>address(keys, 8)
        cdef u64* ref = <u64*>address(refs, 8)
        cdef size_t count = len(keys)
        with nogil:
            self.look_up(key, count, ref)
        return refs

    def entries(self):
        """Every key and its ref, in no particular order."""
        cdef size_t number, i, count = 0
        cdef Slot slot
        room = sum([shard.used for shard in self.shards[:SHARDS]]) + self.stored.count + 1
        keys, refs = np.empty(room, np.uint64), np.empty(room, np.uint64)
        cdef u64* key = <u64*>address(keys, 8)
        cdef u64* ref = <u64*>address(refs, 8)
        with nogil:
            for number in range(SHARDS):
                for i in range(<size_t>1 << self.shards[number].bits):
                    slot = self.shards[number].slots[i]
                    key[count], ref[count] = slot.key, slot.ref
                    count += slot.ref != 0
            for i in range(self.stored.count):
                key[count], ref[count] = self.stored.keys[i], stored_ref(self, i)
                count += self.slot(key[count]).key == 0
        return keys[:count], refs[:count]

    def add(self, keys, rows, starts, cells, labels, int sign, sizes):
        """Add (or, with sign -1, take away) row `rows[i]` at `keys[i]`; `labels` renumbers its labels."""
        cdef const u64* key = <u64*>address(keys, 8)
        cdef const u32* row = <u32*>address(rows, 4)
        cdef const u64* start = <u64*>address(starts, 8)
        cdef const Count* cell = <Count*>address(cells, 4)
        cdef const i64* label = <i64*>address(labels, 8)
        cdef i64* size = <i64*>address(sizes, 8)
        cdef size_t i, j, count = len(keys)
        with nogil:
            for i in range(count):
                prefetch(self.home(key[min(i + AHEAD, count - 1)]))
                for j in range(start[row[i]], start[row[i] + 1]):
                    self.change(key[i], label[cell[j].label], sign * <i64>cell[j].count, size)


cdef inline u64 stored_ref(Table self, size_t place) noexcept nogil:
    cdef u64 row = (<u32*>self.stored.rows)[place] if self.stored.wide else (<u16*>self.stored.rows)[place]
    return 3ULL << 62 | row


cdef inline u64 search(Table self, u64 key) noexcept nogil:
    """The ref of a key in the file's arrays."""
    cdef size_t low = 0, size = self.stored.count, half
    while size > 1:
        half = size // 2
        low += half * (self.stored.keys[low + half] <= key)
        size -= half
    return stored_ref(self, low) if size and self.stored.keys[low] == key else 0


cdef inline Slot* claim(Table self, Slot* empty, u64 key) except NULL nogil:
    cdef Shard* shard = &self.shards[self.hash(key) >> (64 - SHARD_BITS)]
    if 10 * (shard.used + 1) > <size_t>7 << shard.bits:
        resize(self, shard, 0)
        empty = self.slot(key)
    shard.used += 1
    empty.key = key
    return empty


cdef int resize(Table self, Shard* shard, size_t expected) except -1 nogil:
    """Rebuild a shard to hold `expected` keys, and more than it has. Forgotten keys go, unless they hide
    a row of the file."""
    cdef Slot* old = shard.slots
    cdef size_t i, kept = 0, old_size = <size_t>1 << shard.bits if old != NULL else 0
    cdef bint keep_empty = self.stored.count != 0
    for i in range(old_size):
        kept += (old[i].key if keep_empty else old[i].ref) != 0
    cdef int bits = bits_for(max(2 * kept, expected + expected // 2))
    shard.slots = <Slot*>zeroed(<size_t>1 << bits, sizeof(Slot))
    shard.bits, shard.used = bits, kept
    kept = 0
    for i in range(old_size):  # gathered first, since half-empty slots would defeat branch prediction
        old[kept] = old[i]
        kept += (old[i].key if keep_empty else old[i].ref) != 0
    for i in range(kept):
        self.slot(old[i].key)[0] = old[i]
    free(old)
    return 0


cdef inline size_t row_bytes(size_t capacity) noexcept nogil:
    return sizeof(Row) + (capacity - 1) * sizeof(Count)


cdef Row* widened(Shard* shard, Row* row, size_t capacity) except NULL nogil:
    cdef size_t before = row_bytes(row.capacity) if row != NULL else 0
    row = <Row*>realloc(row, row_bytes(capacity))
    if row == NULL:
        with gil:
            raise MemoryError()
    shard.heap_bytes += row_bytes(capacity) - before
    row.capacity = capacity
    return row


cdef u64 changed(Table self, Shard* shard, u64 ref, u32 label, i64 by) except? 1 nogil:
    """The ref of a row once one of its counts has changed."""
    cdef Count spare[3]
    cdef const Count* cells
    cdef size_t size = self.read(ref, spare, &cells), at = position(cells, size, label)
    cdef bint present = at < size and cells[at].label == label
    cdef i64 count = by + (cells[at].count if present else 0)
    if not 0 <= count <= 0xFFFFFFFFLL:
        raise OverflowError("a feature's count is out of range")
    cdef size_t new_size = size + (count != 0) - present
    cdef Count* target = spare
    cdef Row* row = on_heap(ref) if ref >> 62 == 2 else NULL
    if row == NULL and (ref >> 63 or new_size > 2 or count > 0xFFFF):
        row = widened(shard, NULL, size + 2)
        memcpy(row.cells, cells, size * sizeof(Count))
    elif row != NULL and new_size > row.capacity:
        row = widened(shard, row, 2 * size)
    if row != NULL:
        target, row.size = row.cells, new_size
    if new_size != size:
        memmove(target + at + (count != 0), target + at + present, (size - at - present) * sizeof(Count))
    if count:
        target[at] = Count(label, count)
    if row != NULL and new_size:
        return 2ULL << 62 | <size_t>row >> 2
    if row != NULL:
        shard.heap_bytes -= row_bytes(row.capacity)
        free(row)
    ref = 0
    for at in range(new_size):
        ref |= <u64>((spare[at].label + 1) << 16 | spare[at].count) << (32 * at)
    return ref
