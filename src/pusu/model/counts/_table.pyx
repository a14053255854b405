"""The counts: an exact, sparse table from a feature's key to how often it occurred with each label.

It is sharded by hash, so that threads count side by side with nothing to merge. A loaded model starts as
its file's sorted arrays, and a row is copied into the slots when it first changes.
"""

cimport cython
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove

from pusu.features._extractor cimport FAMILY_SHIFT
from pusu._memory cimport address, bits_for, last_up_to, u16

import numpy as np

from pusu.threads import parallel_for

cdef enum:
    FEWEST_SLOTS = 4096
    FEWEST_FOR_THREADS = 2048  # slots in a shard

MOST_LABELS = 32_000  # an inline cell has 15 bits for its label


@cython.final
@cython.no_gc_clear  # __dealloc__ reads the slots
cdef class CountTable:
    """Any number of threads may read at once; changing takes one thread per shard and no readers.

    The refs that methods return are good until the next change.
    """

    def __cinit__(self, u64 salt):
        self.salt = salt  # random, so that nobody can write features that collide
        self.grow()

    def __dealloc__(self):
        cdef size_t number, i, size = <size_t>1 << (self.bits - SHARD_BITS)
        for number in range(SHARDS):
            for i in range(number * size, (number + 1) * size if self.shards[number].heap_bytes else 0):
                if self.slots[i].ref >> 62 == 2:
                    free(on_heap(self.slots[i].ref))

    @property
    def nbytes(self):
        return (sizeof(Slot) << self.bits) + sum([shard.heap_bytes for shard in self.shards[:SHARDS]])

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

    def grow(self, size_t expected=0, threads=1):
        """Rebuild the slots with room for more, and for `expected` features at the least.

        Forgotten keys go, unless they hide a row of the file.
        """
        cdef Slot* old = self.slots
        cdef size_t number, most = 0, size = <size_t>1 << (self.bits - SHARD_BITS) if old != NULL else 0
        cdef bint keep_empty = self.stored.count != 0
        cdef size_t kept[SHARDS]
        with nogil:
            for number in range(SHARDS):
                kept[number] = self.shards[number].used
                if self.shards[number].has_forgotten and not keep_empty:
                    kept[number] = count_rows(old + number * size, size)
                most = max(most, kept[number])
        cdef int bits = bits_for(max(2 * most * SHARDS, expected + expected * 2 // 5, <size_t>FEWEST_SLOTS))
        # NumPy asks for huge pages, without which a lookup's main cost is translating its address.
        array, old_array = np.zeros(2 << bits, np.uint64), self.slot_array
        waiting = set(range(SHARDS))

        def move_shard(thread, size_t shard):
            waiting.remove(shard)
            self.shards[shard].used = kept[shard]
            self.shards[shard].has_forgotten = keep_empty
            with nogil:
                move(self, old + shard * size, size, keep_empty)

        self.slot_array, self.slots, self.bits = array, <Slot*>address(array, 8), bits
        try:
            if threads > 1 and size >= FEWEST_FOR_THREADS:
                parallel_for(move_shard, sorted(waiting), threads)
        finally:  # not even Ctrl-C may leave a shard behind
            for shard in list(waiting):
                move_shard(0, shard)
        del old_array

    def expect(self, size_t count):
        """Make room at once for this many features, rather than step by step."""
        if count > <size_t>1 << self.bits:
            self.grow(count)

    def index(self):
        """Enter the file's features in the slots, which makes finding them many times faster."""
        cdef size_t i, count = self.stored.count
        cdef Slot* slot
        self.expect(count)
        with nogil:
            for i in range(count):
                prefetch(self.home(self.stored.keys[min(i + AHEAD, count - 1)]))
                slot = slot_with_room(self, self.stored.keys[i])
                if slot.key == 0:
                    slot[0] = Slot(self.stored.keys[i], stored_ref(self, i))
                    self.shards[self.shard_of(slot.key)].used += 1
            self.stored.count = 0

    cdef void look_up(self, const u64* keys, size_t count, u64* refs) noexcept nogil:
        cdef size_t i
        cdef const Slot* slot
        for i in range(min(count, <size_t>AHEAD)):
            self.fetch_slot(keys[i])
        for i in range(count):
            self.fetch_slot(keys[min(i + AHEAD, count - 1)])
            slot = self.slot(keys[i])
            refs[i] = search(self, keys[i]) if self.stored.count and slot.key == 0 else slot.ref

    cdef int change(self, Slot* slot, u64 key, u32 label, i64 by, i64* sizes) except -1 nogil:
        """Add to one count, in a shard that is not full, and keep `sizes`, the features per family, true."""
        cdef Shard* shard = &self.shards[self.shard_of(key)]
        if slot.key == 0:
            slot[0] = Slot(key, search(self, key))
            shard.used += 1
        sizes[key >> FAMILY_SHIFT] += slot.ref == 0
        if slot.ref == 0 and 0 < by <= 0xFFFF:
            slot.ref = (label + 1) << 16 | by
        else:
            slot.ref = changed(self, shard, slot.ref, label, by)
        sizes[key >> FAMILY_SHIFT] -= slot.ref == 0
        shard.has_forgotten |= slot.ref == 0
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
        cdef size_t i, count = 0
        cdef Slot slot
        room = sum([shard.used for shard in self.shards[:SHARDS]]) + self.stored.count + 1
        keys, refs = np.empty(room, np.uint64), np.empty(room, np.uint64)
        cdef u64* key = <u64*>address(keys, 8)
        cdef u64* ref = <u64*>address(refs, 8)
        with nogil:
            for slot in self.slots[:<size_t>1 << self.bits]:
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
                    self.change(slot_with_room(self, key[i]), key[i], label[cell[j].label],
                                sign * <i64>cell[j].count, size)


cdef inline u64 stored_ref(CountTable self, size_t place) noexcept nogil:
    cdef u64 row = (<u32*>self.stored.rows)[place] if self.stored.wide else (<u16*>self.stored.rows)[place]
    return 3ULL << 62 | row


cdef inline u64 search(CountTable self, u64 key) noexcept nogil:
    """The ref of a key in the file's arrays."""
    cdef size_t place = last_up_to(self.stored.keys, self.stored.count, key)
    return stored_ref(self, place) if self.stored.count and self.stored.keys[place] == key else 0


cdef inline Slot* slot_with_room(CountTable self, u64 key) except NULL nogil:
    """For a thread that has the whole table to itself."""
    if self.is_full(self.shard_of(key)):
        with gil:
            self.grow()
    return self.slot(key)


cdef size_t count_rows(const Slot* slots, size_t size) noexcept nogil:
    cdef size_t i, count = 0
    for i in range(size):
        count += slots[i].ref != 0
    return count


cdef void move(CountTable self, Slot* old, size_t size, bint keep_empty) noexcept nogil:
    cdef size_t i, kept = 0
    for i in range(size):  # gathered first, since half-empty slots would defeat branch prediction
        old[kept] = old[i]
        kept += (old[i].key if keep_empty else old[i].ref) != 0
    for i in range(kept):
        self.slot(old[i].key)[0] = old[i]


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


cdef u64 changed(CountTable self, Shard* shard, u64 ref, u32 label, i64 by) except? 1 nogil:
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
