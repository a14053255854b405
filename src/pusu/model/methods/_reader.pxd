cimport cython

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport Extractor, Pieces, Run
from pusu._memory cimport Buffer, i64, prefetch, u32, u64
from pusu.model.methods._forms cimport LANES, Block, Shape, finish
from pusu.model.counts._table cimport Count, CountTable, on_heap

cdef enum:
    FACTS = 3  # of an item: its known features, its scripts, and its unknown features

cdef struct OwnCopies:  # item i has copies[j] copies under labels[j], for j from starts[i] to starts[i + 1]
    const i64* starts  # NULL if nothing is left out
    const i64* labels
    const i64* copies


@cython.final
cdef class Reader:
    cdef readonly Extractor extractor
    cdef CountTable table
    cdef object terms
    cdef size_t classes, labels, masked_count
    cdef i64 least_count
    cdef double effective_labels, least_share, alpha
    cdef const i64* columns
    cdef const i64* totals
    cdef const i64* family_totals
    cdef const u64* masked
    cdef const unsigned char* is_token  # for each family
    cdef const float* plain_balance  # [families, labels]

    cdef Buffer refs  # u64, one for each of the extractor's keys
    cdef Buffer spare
    cdef Block* blocks  # the cells of the feature that was last unpacked
    cdef const float* balance  # for each label, what its counts are multiplied by in the current family

    # The item's own copies, which are left out:
    cdef size_t own_count  # under how many labels
    cdef const i64* own_labels
    cdef i64 own_total  # under all of them
    cdef i64* own_copies  # for each label
    cdef float* own_balance

    cdef int read(self, Batch batch, size_t item, const OwnCopies* own, Pieces pieces) except -1 nogil
    cdef void look_up(self, const u64* keys, size_t count, u64* refs) noexcept nogil
    cdef Py_ssize_t read_pieces(self, u32 word, u32 family) except -1 nogil
    cdef int begin(self, Run run) except -1 nogil
    cdef void rebalance(self, u32 family, i64 features) noexcept nogil

    cdef inline u64 ref(self, size_t i) noexcept nogil:
        return (<u64*>self.refs.data)[i]

    cdef inline i64 times(self, size_t i) noexcept nogil:
        return (<u32*>self.extractor.times.data)[i] if self.extractor.bag else 1

    cdef inline void fetch_row(self, size_t i) noexcept nogil:
        """Start to fetch a feature's row from memory, if it lies on the heap."""
        if self.ref(i) >> 62 == 2:
            prefetch(on_heap(self.ref(i)))

    cdef inline void note_known(self, Run run, size_t known, i64* facts) noexcept nogil:
        """Add a family's features, of which this many are known, to an item's facts."""
        cdef size_t i, features = run.stop - run.start
        if self.extractor.bag:
            for i in range(run.start, run.stop):
                features += self.times(i) - 1
        facts[0] += known
        facts[2] += features - known

    cdef inline size_t unpack(self, u64 ref, i64 times, Shape* row) noexcept nogil:
        """Fill `blocks` and `row` for a feature, and return the number of cells: 0 if it is not known."""
        cdef Count spare[2]
        cdef const Count* counts
        cdef const i64* own_copies = self.own_copies
        cdef const i64* columns = self.columns
        cdef const float* balance = self.balance
        cdef Block* blocks = self.blocks
        cdef size_t j, label, size = 0
        cdef i64 count, total = 0
        cdef float m
        cdef double summed = 0, squares = 0
        for j in range(self.table.read(ref, spare, &counts)):
            label = counts[j].label
            count = max(<i64>counts[j].count - own_copies[label] * times, 0)
            m = count * balance[label]
            blocks[size // LANES].column[size % LANES] = columns[label]
            blocks[size // LANES].m[size % LANES] = m
            size += count > 0
            total += count
            summed += m
            squares += m * m
        if total < self.least_count or summed <= 0:
            return 0
        row.labels, row.total, row.present = self.effective_labels, total, size
        row.balanced, row.squares = summed, squares
        finish(row)
        return size


cdef OwnCopies own_copies_of(left_out) except *
