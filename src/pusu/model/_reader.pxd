cimport cython

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport Extractor, Run
from pusu.features._memory cimport Buffer, i64, u32, u64
from pusu.model._forms cimport Shape, finish
from pusu.model._table cimport Count, Table

cdef struct Cell:  # a count that is left once the item's own copies are out
    u32 column
    float balanced


@cython.final
cdef class Reader:
    cdef readonly Extractor extractor
    cdef Table table
    cdef object terms
    cdef size_t classes, labels, masked_count
    cdef i64 least_count
    cdef const i64* columns
    cdef const i64* totals
    cdef const i64* family_totals
    cdef const u64* masked

    cdef Buffer refs  # u64, one for each of the extractor's keys
    cdef Cell* cells  # of the feature that was last unpacked
    # The copies of the item that are left out, and their part of the label's total in the current family:
    cdef i64 own_label, own_copies, own_total

    cdef int read(self, Batch batch, size_t item, const i64* left_out) except -1 nogil

    cdef inline u64 ref(self, size_t i) noexcept nogil:
        return (<u64*>self.refs.data)[i]

    cdef inline i64 times(self, size_t i) noexcept nogil:
        return (<u32*>self.extractor.times.data)[i] if self.extractor.bag else 1

    cdef inline void begin(self, Run run) noexcept nogil:
        """Move on to a family."""
        cdef size_t i
        self.own_total = 0
        for i in range(run.start, run.stop if self.own_copies else 0):
            self.own_total += self.own_copies * self.times(i) * (self.ref(i) != 0)

    cdef inline size_t unpack(self, size_t i, u32 family, Shape* row) noexcept nogil:
        """Fill `cells` and `row` for feature i, and return the number of cells: 0 if it is not known."""
        cdef Count spare[2]
        cdef const Count* counts
        cdef size_t j, size = 0
        cdef i64 count, own, total = 0, copies = self.own_copies * self.times(i)
        cdef double balanced, summed = 0, squares = 0
        cdef double mean_total = <double>(self.family_totals[family] - self.own_total) / self.classes
        for j in range(self.table.read(self.ref(i), spare, &counts)):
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
