"""The counting loop. Threads first sort their items' keys by shard, and then each fills its own shards."""

cimport cython
from libc.stdlib cimport free

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport Extractor, Run
from pusu._memory cimport Buffer, address, i64, prefetch, reserve, u16, u32, u64
from pusu.model.counts._table cimport AHEAD, SHARDS, Row, Slot, CountTable, on_heap, position

SHARD_COUNT = SHARDS

cdef struct Bin:  # the occurrences that wait for one shard
    Buffer keys  # u64
    Buffer labels  # u16
    size_t count
    size_t room


@cython.final
cdef class Counter:
    """One thread's part in counting."""

    cdef readonly Extractor extractor
    cdef CountTable table
    cdef Bin bins[SHARDS]

    def __init__(self, Extractor extractor not None, CountTable table not None):
        self.extractor, self.table = extractor, table

    def __dealloc__(self):
        for number in range(SHARDS):
            free(self.bins[number].keys.data)
            free(self.bins[number].labels.data)

    @property
    def waiting(self):
        return sum([bin.count for bin in self.bins[:SHARDS]])

    def gather(self, Batch batch not None, size_t start, size_t stop, labels, traits, totals, label_starts=None):
        """Read some items, and put their keys by for `count_shards_of`.

        Each item's fingerprint, number of features and scripts go to its row of `traits`, and its features
        are added to `totals[family, label]`. With no `labels`, only the traits are taken. With
        `label_starts`, item i is counted under each of `labels[label_starts[i]:label_starts[i + 1]]`.
        """
        cdef const i64* label = NULL if labels is None else <i64*>address(labels, 8)
        cdef const i64* first = NULL if label_starts is None else <i64*>address(label_starts, 8)
        cdef u64* trait = <u64*>address(traits, 8)
        cdef i64* total = NULL if labels is None else <i64*>address(totals, 8)
        cdef size_t item, i, width = 0 if labels is None else totals.shape[1]
        with nogil:
            for item in range(start, stop):
                self.extractor.extract(batch, item)
                trait[3 * item] = self.extractor.fingerprint
                trait[3 * item + 1] = self.extractor.count
                trait[3 * item + 2] = self.extractor.scripts
                if first != NULL:
                    for i in range(first[item], first[item + 1]):
                        self.enqueue(label[i], total + label[i], width)
                elif label != NULL:
                    self.enqueue(label[item], total + label[item], width)

    cdef inline int enqueue(self, u16 label, i64* total, size_t width) except -1 nogil:
        cdef const u64* keys = <u64*>self.extractor.keys.data
        cdef const u32* times = <u32*>self.extractor.times.data
        cdef size_t i, _
        cdef Run run
        for run in (<Run*>self.extractor.runs.data)[:self.extractor.run_count]:
            if self.extractor.bag:
                for i in range(run.start, run.stop):
                    total[run.family * width] += times[i]
                    for _ in range(times[i]):
                        self.put(keys[i], label)
            else:
                total[run.family * width] += run.stop - run.start
                for i in range(run.start, run.stop):
                    self.put(keys[i], label)
        return 0

    cdef inline int put(self, u64 key, u16 label) except -1 nogil:
        cdef Bin* bin = &self.bins[self.table.shard_of(key)]
        cdef size_t at = bin.count
        if at == bin.room:
            reserve(&bin.keys, (2 * at + 16) * sizeof(u64))
            reserve(&bin.labels, (2 * at + 16) * sizeof(u16))
            bin.room = 2 * at + 16
        (<u64*>bin.keys.data)[at] = key
        (<u16*>bin.labels.data)[at] = label
        bin.count = at + 1
        return 0


def count_shards_of(list counters, size_t start, size_t stop, sizes):
    """Count what all the counters put by for some shards, which no other thread may be changing.

    Where a shard fills up, the rest stays put by, until the table has grown.
    """
    cdef i64* size = <i64*>address(sizes, 8)
    cdef size_t number
    cdef Counter counter
    for counter in counters:
        with nogil:
            for number in range(start, stop):
                count_bin(counter.table, number, &counter.bins[number], size)


cdef int count_bin(CountTable table, size_t shard, Bin* bin, i64* sizes) except -1 nogil:
    cdef const u64* keys = <u64*>bin.keys.data
    cdef const u16* labels = <u16*>bin.labels.data
    cdef size_t i = bin.count, at
    cdef u64 ref, mark, step
    cdef Slot* slot
    cdef Row* row
    while i:  # from the end, so that what is left needs no moving
        i -= 1
        prefetch(table.home(keys[i - min(i, <size_t>AHEAD)]))
        slot = table.slot(keys[i])
        ref, mark = slot.ref, labels[i] + 1
        if not ref >> 63:  # inline: add one to whichever half has the label, unless that half is full
            step = (<u32>ref - (mark << 16) < 0xFFFF) | <u64>((ref >> 32) - (mark << 16) < 0xFFFF) << 32
            if step:
                slot.ref = ref + step
                continue
        elif ref >> 62 == 2:
            row = on_heap(ref)
            at = position(row.cells, row.size, labels[i])
            if at < row.size and row.cells[at].label == labels[i] and row.cells[at].count < 0xFFFFFFFFU:
                row.cells[at].count += 1
                continue
        if table.is_full(shard):
            bin.count = i + 1
            return 0
        table.change(slot, keys[i], labels[i], 1, sizes)
    bin.count = 0
    return 0
