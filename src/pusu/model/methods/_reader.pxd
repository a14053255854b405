cimport cython

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport Extractor, Pieces, Run
from pusu._memory cimport Buffer, i64, u32, u64
from pusu.model.methods._forms cimport Shape, finish
from pusu.model.counts._table cimport Count, CountTable

cdef struct Cell:  # a count that is left once the item's own copies are out
    u32 column
    float balanced


@cython.final
cdef class Reader:
    cdef readonly Extractor extractor
    cdef CountTable table
    cdef object terms
    cdef size_t classes, labels, masked_count
    cdef i64 least_count
    cdef const i64* columns
    cdef const i64* totals
    cdef const i64* family_totals
    cdef const u64* masked

    cdef Buffer refs  # u64, one for each of the extractor's keys
    cdef Buffer spare
    cdef Cell* cells  # of the feature that was last unpacked
    # The copies of the item that are left out, and their part of the label's total in the current family:
    cdef i64 own_label, own_copies, own_total

    cdef int read(self, Batch batch, size_t item, const i64* left_out, Pieces pieces) except -1 nogil
    cdef void look_up(self, const u64* keys, size_t count, u64* refs) noexcept nogil
    cdef Py_ssize_t read_pieces(self, u32 word, u32 family) except -1 nogil
    cdef int begin(self, Run run) except -1 nogil

    cdef inline u64 ref(self, size_t i) noexcept nogil:
        return (<u64*>self.refs.data)[i]

    cdef inline i64 times(self, size_t i) noexcept nogil:
        return (<u32*>self.extractor.times.data)[i] if self.extractor.bag else 1

    cdef inline size_t unpack(self, u64 ref, i64 times, u32 family, Shape* row) noexcept nogil:
        """Fill `cells` and `row` for a feature, and return the number of cells: 0 if it is not known."""
        cdef Count spare[2]
        cdef const Count* counts
        cdef size_t j, size = 0
        cdef i64 count, own, total = 0, copies = self.own_copies * times
        cdef double balanced, summed = 0, squares = 0
        cdef double mean_total = <double>(self.family_totals[family] - self.own_total) / self.classes
        for j in range(self.table.read(ref, spare, &counts)):
            own = counts[j].label == self.own_label
            count = max(<i64>counts[j].count - own * copies, 0)
            balanced = count * mean_total / max(
                self.totals[family * self.labels + counts[j].label] - own * self.own_total, count, 1
            )
            self.cells[size] = Cell(self.columns[counts[j].label], balanced)
            size += count > 0
            total += count
            summed += balanced
            squares += balanced * balanced
        if total < self.least_count or summed <= 0:
            return 0
        row.labels, row.total, row.present = self.classes, total, size
        row.balanced, row.squares = summed, squares
        finish(row)
        return size
