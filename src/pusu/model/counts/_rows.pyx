"""Reading rows of counts out of the table, as NumPy arrays."""

from libc.stdlib cimport free, qsort
from libc.string cimport memcmp

from pusu._memory cimport Buffer, address, bits_for, i64, reserve, stir, u32, u64, zeroed
from pusu.model.counts._table cimport Count, CountTable, position

import numpy as np


def totals(CountTable table not None, refs):
    """Each row's sum."""
    sums = np.zeros(len(refs), np.int64)
    cdef const u64* ref = <u64*>address(refs, 8)
    cdef i64* total = <i64*>address(sums, 8)
    cdef size_t i, j, count = len(refs)
    cdef Count spare[2]
    cdef const Count* cells
    with nogil:
        for i in range(count):
            for j in range(table.read(ref[i], spare, &cells)):
                total[i] += cells[j].count
    return sums


def dense(CountTable table not None, refs, columns, size_t width):
    """The rows as a matrix, in which label `l` has column `columns[l]`."""
    matrix = np.zeros((len(refs), width), np.int64)
    cdef const u64* ref = <u64*>address(refs, 8)
    cdef const i64* column = <i64*>address(columns, 8)
    cdef i64* out = <i64*>address(matrix, 8)
    cdef size_t i, j, count = len(refs)
    cdef Count spare[2]
    cdef const Count* cells
    with nogil:
        for i in range(count):
            for j in range(table.read(ref[i], spare, &cells)):
                out[i * width + column[cells[j].label]] = cells[j].count
    return matrix


def hold(CountTable table not None, refs, rows, starts, cells):
    """Whether the row of each ref has at least the counts of row `rows[i]`."""
    cdef const u64* ref = <u64*>address(refs, 8)
    cdef const u32* row = <u32*>address(rows, 4)
    cdef const u64* start = <u64*>address(starts, 8)
    cdef const Count* needed = <Count*>address(cells, 4)
    cdef size_t i, j, size, at
    cdef Count spare[2]
    cdef const Count* held
    for i in range(<size_t>len(refs)):
        size = table.read(ref[i], spare, &held)
        for j in range(start[row[i]], start[row[i] + 1]):
            at = position(held, size, needed[j].label)
            if at == size or held[at].label != needed[j].label or held[at].count < needed[j].count:
                return False
    return True


cdef int by_label(const void* one, const void* other) noexcept nogil:
    return <int>(<const Count*>one).label - <int>(<const Count*>other).label


cdef struct Distinct:
    Buffer cells  # Count
    Buffer starts  # u64
    size_t count
    u32* slots  # a hash set of row numbers, plus one
    int bits


cdef inline u32* slot_for(Distinct* rows, const Count* cells, size_t size) noexcept nogil:
    cdef const u64* starts = <u64*>rows.starts.data
    cdef u64 hashed = size
    cdef size_t i, row
    for i in range(size):
        hashed = stir(hashed, <u64>cells[i].label << 32 | cells[i].count)
    cdef size_t at = hashed >> (64 - rows.bits)
    while rows.slots[at]:
        row = rows.slots[at] - 1
        if starts[row + 1] - starts[row] == size and not memcmp(
            <Count*>rows.cells.data + starts[row], cells, size * sizeof(Count)
        ):
            break
        at = (at + 1) & ((<size_t>1 << rows.bits) - 1)
    return rows.slots + at


cdef Py_ssize_t number_of(Distinct* rows, const Count* cells, size_t size, const i64* labels) except -1 nogil:
    """The number of a row among the distinct ones, once its labels are renumbered."""
    cdef size_t i, end = (<u64*>rows.starts.data)[rows.count]
    cdef bint ordered = True
    reserve(&rows.cells, (end + size) * sizeof(Count))
    cdef Count* draft = <Count*>rows.cells.data + end
    for i in range(size):
        draft[i] = Count(labels[cells[i].label], cells[i].count)
        ordered &= i == 0 or draft[i - 1].label < draft[i].label
    if not ordered:
        qsort(draft, size, sizeof(Count), by_label)
    cdef u32* slot = slot_for(rows, draft, size)
    if slot[0] == 0:
        reserve(&rows.starts, (rows.count + 2) * sizeof(u64))
        rows.count += 1
        (<u64*>rows.starts.data)[rows.count] = end + size
        slot[0] = rows.count
    return slot[0] - 1


def distinct(CountTable table not None, refs, labels):
    """Each ref's number among the distinct rows, and those rows: their starts, and (label, count) cells.

    Rows are numbered as they first appear, and label `l` becomes `labels[l]`.
    """
    numbers = np.empty(len(refs), np.uint32)
    cdef u32* number = <u32*>address(numbers, 4)
    cdef const u64* ref = <u64*>address(refs, 8)
    cdef const i64* label = <i64*>address(labels, 8)
    cdef size_t i, size, at, count = len(refs)
    cdef Count spare[2]
    cdef const Count* cells
    cdef u64 recent_refs[4096]  # most features have one of a few rows
    cdef u32 recent_numbers[4096]
    cdef Distinct rows = Distinct(Buffer(NULL, 0), Buffer(NULL, 0), 0, NULL, bits_for(2 * count))
    try:
        with nogil:
            rows.slots = <u32*>zeroed(<size_t>1 << rows.bits, sizeof(u32))
            reserve(&rows.starts, sizeof(u64))
            (<u64*>rows.starts.data)[0] = 0
            for i in range(4096):
                recent_refs[i] = 1  # no row has this ref
            for i in range(count):
                at = stir(0, ref[i]) >> 52
                if recent_refs[at] != ref[i]:
                    size = table.read(ref[i], spare, &cells)
                    recent_refs[at], recent_numbers[at] = ref[i], number_of(&rows, cells, size, label)
                number[i] = recent_numbers[at]
        starts = np.frombuffer((<char*>rows.starts.data)[:(rows.count + 1) * sizeof(u64)], np.uint64)
        size = starts[rows.count]
        all_cells = np.frombuffer((<char*>rows.cells.data)[:size * sizeof(Count)], np.uint32)
        return numbers, starts, all_cells.reshape(-1, 2)
    finally:
        free(rows.slots)
        free(rows.cells.data)
        free(rows.starts.data)
