cimport cython

from pusu._memory cimport i64, prefetch, scatter, u32, u64

# A feature's row of counts is held as a 64-bit `ref`:
#   0                     no counts
#   0 | cell | cell       one or two cells inline, each (label + 1) << 16 | count, the lower label's last
#   10 | address / 4      a Row on the heap
#   11 | number           a row of the loaded model file
# Nine features in ten fit inline, and equal inline rows have equal refs.
cdef enum:
    SHARD_BITS = 5
    SHARDS = 1 << SHARD_BITS
    AHEAD = 32  # how many keys ahead memory is fetched

cdef struct Count:
    u32 label
    u32 count

cdef struct Row:
    u32 size
    u32 capacity
    Count cells[1]  # `capacity` of them, in order of label

cdef struct Slot:
    u64 key  # 0 in an empty slot
    u64 ref

cdef struct Shard:  # a stretch of the slots, which one thread at a time may change
    size_t used
    size_t heap_bytes
    bint has_forgotten  # whether a key may have no counts
    char padding[44]  # to a cache line, so that threads do not share one

cdef struct Stored:  # the arrays of a model file
    size_t count
    const u64* keys  # sorted
    const void* rows
    bint wide  # rows are 32-bit numbers, not 16-bit
    const u64* starts
    const Count* cells


@cython.final
cdef class CountTable:
    cdef Shard shards[SHARDS]
    cdef Slot* slots  # one open hash table; a search wraps round within its shard
    cdef int bits
    cdef object slot_array
    cdef u64 salt
    cdef Stored stored
    cdef object stored_arrays

    cdef inline size_t shard_of(self, u64 key) noexcept nogil:
        return scatter(key ^ self.salt) >> (64 - SHARD_BITS)

    cdef inline Slot* home(self, u64 key) noexcept nogil:
        return self.slots + (scatter(key ^ self.salt) >> (64 - self.bits))

    cdef inline void fetch_slot(self, u64 key) noexcept nogil:
        """Start to fetch the key's slot from memory. It is nearly always among the three from its home."""
        prefetch(self.home(key))
        prefetch(self.home(key) + 2)

    cdef inline void fetch_row(self, u64 key) noexcept nogil:
        """Once its slot has been fetched, start to fetch the key's row, if that is on the heap."""
        cdef u64 ref = self.slot(key).ref
        if ref >> 62 == 2:
            prefetch(on_heap(ref))
            prefetch(on_heap(ref).cells + 7)

    cdef inline Slot* slot(self, u64 key) noexcept nogil:
        """The key's slot, or the empty one where it would go."""
        cdef size_t at = scatter(key ^ self.salt) >> (64 - self.bits)
        cdef size_t within = (<size_t>1 << (self.bits - SHARD_BITS)) - 1
        while min(self.slots[at].key, self.slots[at].key ^ key):
            at = at & ~within | (at + 1) & within
        return self.slots + at

    cdef inline bint is_full(self, size_t shard) noexcept nogil:
        return 4 * self.shards[shard].used >= <size_t>3 << (self.bits - SHARD_BITS)

    cdef inline size_t read(self, u64 ref, Count* spare, const Count** cells) noexcept nogil:
        """Point `cells` at a row and return its size. An inline row is unpacked to the two `spare` cells."""
        cdef size_t number = <u32>ref
        if not ref >> 63:
            spare[0] = Count((<u32>ref >> 16) - 1, ref & 0xFFFF)
            spare[1] = Count((ref >> 48) - 1, ref >> 32 & 0xFFFF)
            cells[0] = spare
            return (ref != 0) + (ref >> 32 != 0)
        if ref >> 62 == 2:
            cells[0] = on_heap(ref).cells
            return on_heap(ref).size
        cells[0] = self.stored.cells + self.stored.starts[number]
        return self.stored.starts[number + 1] - self.stored.starts[number]

    cdef void look_up(self, const u64* keys, size_t count, u64* refs) noexcept nogil
    cdef int change(self, Slot* slot, u64 key, u32 label, i64 by, i64* sizes) except -1 nogil


cdef inline Row* on_heap(u64 ref) noexcept nogil:
    return <Row*><size_t>(ref << 2)


cdef inline size_t position(const Count* cells, size_t size, u32 label) noexcept nogil:
    """Where a label's cell is, or would go."""
    cdef size_t low = 0, half
    if label < size and cells[label].label == label:  # common features have every label
        return label
    while size > 1:
        half = size // 2
        low += half * (cells[low + half - 1].label < label)
        size -= half
    return low + (size != 0 and cells[low].label < label)
