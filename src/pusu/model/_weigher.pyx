"""The blend's scoring loop: from an item's features, through their rows of counts, to a score per class."""

cimport cython
from libc.math cimport sqrt
from libc.stdlib cimport free
from libc.string cimport memset

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport FAMILY_SHIFT, Extractor, Run
from pusu.features._memory cimport Buffer, address, i64, prefetch, reserve, scatter, u32, u64, zeroed
from pusu.model._forms cimport BY_COUNT, FORMS, Shape, finish, forms
from pusu.model._table cimport Count, Table

import numpy as np

cdef enum:
    MOST_REMEMBERED_CLASSES = 32  # past this, dense weights would cost more than they save

cdef struct Cell:  # a count that is left once the item's own copies are out
    u32 column
    float balanced

cdef struct Weights:  # a row's evidence; followed by two floats per class, one for each scale
    u64 ref
    u32 family
    float spread


@cython.final
cdef class Weigher:
    """One thread's scorer, good until the counts change. `terms` is a `blend.Terms`."""

    cdef Extractor extractor
    cdef Table table
    cdef object terms
    cdef size_t classes, labels, masked_count
    cdef i64 least_count
    cdef const i64* columns
    cdef const i64* totals
    cdef const i64* family_totals
    cdef const float* coefficients
    cdef const double* drift
    cdef const double* bias
    cdef const double* log_prior
    cdef const u64* masked

    cdef Buffer refs
    cdef Cell* cells
    cdef double* sums  # per class, for each of the two scales
    cdef float* form_sums  # per class and form

    # The copies of the item that are being left out:
    cdef i64 own_label, own_copies, own_total

    # Rows repeat, so their weights are kept, in a direct-mapped table that grows as it is used.
    cdef object memo_array
    cdef char* memo
    cdef int memo_bits, most_memo_bits
    cdef size_t stride, misses

    def __init__(self, Extractor extractor not None, Table table not None, terms):
        self.extractor, self.table, self.terms = extractor, table, terms
        self.classes, self.labels = len(terms.bias), len(terms.columns)
        self.least_count, self.masked_count = max(terms.least_count, 1), len(terms.masked)
        self.columns = <i64*>address(terms.columns, 8)
        self.totals = <i64*>address(terms.totals, 8)
        self.family_totals = <i64*>address(terms.family_totals, 8)
        self.coefficients = <float*>address(terms.coefficients, 4)
        self.drift = <double*>address(terms.drift, 8)
        self.bias = <double*>address(terms.bias, 8)
        self.log_prior = <double*>address(terms.log_prior, 8)
        self.masked = <u64*>address(terms.masked, 8)
        self.cells = <Cell*>zeroed(self.labels, sizeof(Cell))
        self.sums = <double*>zeroed(2 * self.classes, sizeof(double))
        self.form_sums = <float*>zeroed((FORMS + 1) * self.classes, sizeof(float))
        self.stride = sizeof(Weights) + 2 * self.classes * sizeof(float)
        if self.classes <= MOST_REMEMBERED_CLASSES:
            self.new_memo(8)
            self.most_memo_bits = 16 if self.classes <= 3 else 18  # the more classes, the more rows

    def __dealloc__(self):
        free(self.refs.data)
        free(self.cells)
        free(self.sums)
        free(self.form_sums)

    def score(self, Batch batch not None, size_t start, size_t stop, joint, facts, left_out):
        """Fill some items' rows of `joint`, and of `facts`: the number of known features, and the scripts.

        `left_out`, unless None, has a label's number and a number of copies for each item.
        """
        cdef double* scores = <double*>address(joint, 8)
        cdef i64* fact = <i64*>address(facts, 8)
        cdef const i64* own = NULL if left_out is None else <i64*>address(left_out, 8)
        cdef size_t item
        with nogil:
            for item in range(start, stop):
                self.read(batch, item, own)
                fact[2 * item] = self.add_up(scores + item * self.classes, NULL)
                fact[2 * item + 1] = self.extractor.scripts

    def score_one(self, Batch batch not None):
        """The first item's scores as a list, its number of known features, and its scripts."""
        cdef double* scores = <double*>zeroed(self.classes, sizeof(double))
        cdef Py_ssize_t known
        try:
            with nogil:
                self.read(batch, 0, NULL)
                known = self.add_up(scores, NULL)
            return [score for score in scores[:self.classes]], known, self.extractor.scripts
        finally:
            free(scores)

    def break_down(self, Batch batch not None, left_out):
        """The first item's keys, and each one's part of its scores: NaN for one that is not known.

        Also every occurrence of a feature, as `Extractor.locate` gives them.
        """
        self.read(batch, 0, NULL if left_out is None else <i64*>address(left_out, 8))
        scores, parts = np.empty(self.classes), np.full((self.extractor.count, self.classes), np.nan)
        self.add_up(<double*>address(scores, 8), <double*>address(parts, 8))
        keys = np.frombuffer((<char*>self.extractor.keys.data)[:8 * self.extractor.count], np.uint64)
        return keys, parts, self.extractor.locate(batch)

    def measure(self, Batch batch not None, size_t start, size_t stop, inputs, groups, left_out):
        """Add each form's scaled sum to `inputs[item - start, class]`, in the stretch for `groups[family]`.

        One more form is the drift. A family whose group is -1 is passed over.
        """
        cdef float* out = <float*>address(inputs, 4)
        cdef const i64* group = <i64*>address(groups, 8)
        cdef const i64* own = NULL if left_out is None else <i64*>address(left_out, 8)
        cdef size_t item, width = inputs.shape[2]
        cdef Run run
        with nogil:
            for item in range(start, stop):
                self.read(batch, item, own)
                for run in (<Run*>self.extractor.runs.data)[:self.extractor.run_count]:
                    if group[run.family] >= 0:
                        self.measure_run(run, out + group[run.family] * (FORMS + 1), width)
                out += self.classes * width

    cdef int read(self, Batch batch, size_t item, const i64* left_out) except -1 nogil:
        """Find the item's features, and the ref of each."""
        cdef size_t i
        self.extractor.upcoming, self.extractor.upcoming_bits = <char*>self.table.slots, self.table.bits
        # An item that is left out must give just the features that it was counted with.
        self.extractor.lexicon.share, self.extractor.lexicon.model = NULL, <void*>self
        if left_out == NULL:
            self.extractor.lexicon.share = share_of
        self.extractor.extract(batch, item)
        cdef const u64* keys = <u64*>self.extractor.keys.data
        reserve(&self.refs, self.extractor.count * sizeof(u64))
        self.table.look_up(keys, self.extractor.count, <u64*>self.refs.data)
        for i in range(self.extractor.count if self.masked_count else 0):
            if contains(self.masked, self.masked_count, keys[i]):
                (<u64*>self.refs.data)[i] = 0
        self.own_label, self.own_copies = -1, 0
        if left_out != NULL:
            self.own_label, self.own_copies = left_out[2 * item], left_out[2 * item + 1]
        return 0

    cdef inline i64 times(self, size_t i) noexcept nogil:
        return (<u32*>self.extractor.times.data)[i] if self.extractor.bag else 1

    cdef inline void begin(self, Run run) noexcept nogil:
        """Work out how much of its label's total in this family is the item's own."""
        cdef size_t i
        self.own_total = 0
        for i in range(run.start, run.stop if self.own_copies else 0):
            self.own_total += self.own_copies * self.times(i) * ((<u64*>self.refs.data)[i] != 0)

    cdef inline size_t unpack(self, size_t i, u32 family, Shape* row) noexcept nogil:
        """Fill `cells` and `row` for feature i, and return the number of cells: 0 if it is not known."""
        cdef Count spare[2]
        cdef const Count* counts
        cdef size_t j, size = 0
        cdef i64 count, own, total = 0, copies = self.own_copies * self.times(i)
        cdef double balanced, summed = 0, squares = 0
        cdef double mean_total = <double>(self.family_totals[family] - self.own_total) / self.classes
        for j in range(self.table.read((<u64*>self.refs.data)[i], spare, &counts)):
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

    cdef inline void evidence(self, const Shape* row, Cell cell, u32 family, float* pair) noexcept nogil:
        """One cell's weight under each of the two scales."""
        cdef float values[FORMS]
        cdef size_t form
        forms(row, cell.balanced, values)
        pair[0] = pair[1] = 0
        for form in range(FORMS):
            pair[form >= BY_COUNT] += self.coefficients[family * FORMS + form] * values[form]

    cdef inline float add_feature(self, size_t i, u32 family, double* sums) noexcept nogil:
        """Add a feature's two weights per class to `sums`. Returns its spread, or -1 if it is not known."""
        cdef Shape row
        cdef float pair[2]
        cdef size_t j, size = self.unpack(i, family, &row)
        for j in range(size):
            self.evidence(&row, self.cells[j], family, pair)
            sums[2 * self.cells[j].column] += <double>pair[0] * self.times(i)
            sums[2 * self.cells[j].column + 1] += <double>pair[1] * self.times(i)
        return spread_of(&row) if size else -1

    cdef inline Weights* memo_for(self, u64 ref, u32 family) noexcept nogil:
        return <Weights*>(self.memo + (scatter(ref + (<u64>family << 26)) >> (64 - self.memo_bits)) * self.stride)

    cdef void remember(self, Weights* weights, size_t i, u32 family) noexcept nogil:
        cdef double sums[2 * MOST_REMEMBERED_CLASSES]
        cdef size_t j
        memset(sums, 0, 2 * self.classes * sizeof(double))
        weights[0] = Weights((<u64*>self.refs.data)[i], family, self.add_feature(i, family, sums))
        for j in range(2 * self.classes):
            (<float*>(weights + 1))[j] = sums[j]
        self.misses += 1

    cdef inline size_t add_remembered(self, Run run, size_t width, double* sums, double* spread) noexcept nogil:
        """What calling `add_feature` on each would give. An unknown feature's weights are zeros."""
        cdef const u64* refs = <u64*>self.refs.data
        cdef size_t i, j, known = 0
        cdef double summed = 0
        cdef Weights* weights
        for i in range(run.start, run.stop):
            prefetch(self.memo_for(refs[min(i + 8, self.extractor.count - 1)], run.family))
            weights = self.memo_for(refs[i], run.family)
            if (weights.ref != refs[i]) | (weights.family != run.family):
                self.remember(weights, i, run.family)
            for j in range(width):
                sums[j] += (<float*>(weights + 1))[j]
            known += weights.spread >= 0
            summed += weights.spread
        spread[0] = summed + (run.stop - run.start - known)  # each unknown one took 1 away
        return known

    cdef Py_ssize_t add_up(self, double* scores, double* parts) except -1 nogil:
        """Score the item that was read, and return its number of known features."""
        cdef size_t i, j, column, known, all_known = 0, K = self.classes
        cdef double spread, by_count, by_spread
        cdef float one_spread
        cdef double two[4]
        cdef const double* drift
        cdef Run run
        cdef bint remembered = self.memo != NULL and not self.own_copies and not self.extractor.bag
        if self.misses > <size_t>1 << self.memo_bits and self.memo != NULL and self.memo_bits < self.most_memo_bits:
            with gil:
                self.new_memo(self.memo_bits + 2)
        memset(scores, 0, K * sizeof(double))
        for run in (<Run*>self.extractor.runs.data)[:self.extractor.run_count]:
            self.begin(run)
            memset(self.sums, 0, 2 * K * sizeof(double))
            if remembered and K == 2:  # with the width known, the sums stay in registers
                two = [0, 0, 0, 0]
                known = self.add_remembered(run, 4, two, &spread)
                for j in range(4):
                    self.sums[j] = two[j]
            elif remembered:
                known = self.add_remembered(run, 2 * K, self.sums, &spread)
            else:
                known, spread = 0, 0
                for i in range(run.start, run.stop):
                    one_spread = self.add_feature(i, run.family, self.sums)
                    if one_spread >= 0:
                        known += self.times(i)
                        spread += <double>one_spread * self.times(i)
            by_count, by_spread, drift = count_scale(known), spread_scale(spread), self.drift + run.family * K
            for column in range(K):
                scores[column] += (by_count * (self.sums[2 * column] + known * drift[column])
                                   + by_spread * self.sums[2 * column + 1])
            all_known += known
            for i in range(run.start, run.stop if parts != NULL else 0):
                memset(self.sums, 0, 2 * K * sizeof(double))
                if self.add_feature(i, run.family, self.sums) >= 0:
                    for column in range(K):
                        parts[i * K + column] = (by_count * (self.sums[2 * column] + self.times(i) * drift[column])
                                                 + by_spread * self.sums[2 * column + 1])
        for column in range(K):
            scores[column] += self.bias[column] if all_known else self.log_prior[column]
        return all_known

    cdef int new_memo(self, int bits) except -1:
        self.memo_array = np.zeros((self.stride << bits) + 64, np.uint8)
        self.memo = <char*>((<size_t>address(self.memo_array, 1) + 63) & ~<size_t>63)  # on a cache line
        self.memo_bits, self.misses = bits, 0
        return 0

    cdef void measure_run(self, Run run, float* out, size_t width) noexcept nogil:
        cdef Shape row
        cdef float values[FORMS]
        cdef float* sums
        cdef float times
        cdef size_t i, j, form, size, known = 0
        cdef double spread = 0
        self.begin(run)
        memset(self.form_sums, 0, (FORMS + 1) * self.classes * sizeof(float))
        for i in range(run.start, run.stop):
            size, times = self.unpack(i, run.family, &row), self.times(i)
            for j in range(size):
                forms(&row, self.cells[j].balanced, values)
                sums = self.form_sums + self.cells[j].column * (FORMS + 1)
                for form in range(FORMS):
                    sums[form] += values[form] * times
            if size:
                known += self.times(i)
                spread += spread_of(&row) * times
        cdef float by_count = count_scale(known), by_spread = spread_scale(spread)
        for j in range(self.classes):
            sums = self.form_sums + j * (FORMS + 1)
            for form in range(FORMS):
                out[j * width + form] += sums[form] * (by_count if form < BY_COUNT else by_spread)
            out[j * width + FORMS] += known * by_count * self.drift[run.family * self.classes + j]


cdef double share_of(void* weigher, u64 key) noexcept nogil:
    cdef Count spare[2]
    cdef const Count* counts
    cdef u64 ref, total = 0
    cdef size_t j
    (<Weigher>weigher).table.look_up(&key, 1, &ref)
    for j in range((<Weigher>weigher).table.read(ref, spare, &counts)):
        total += counts[j].count
    return <double>total / max((<Weigher>weigher).family_totals[key >> FAMILY_SHIFT], 1)


cdef inline float spread_of(const Shape* row) noexcept nogil:
    """How far a feature is from being even across the labels: 0 to nearly 1."""
    return max(row.concentration - 1 / row.labels, <float>0)


cdef inline double count_scale(size_t known) noexcept nogil:
    return 1 / sqrt(1 + known)


cdef inline double spread_scale(double spread) noexcept nogil:
    cdef double root = sqrt(1 + spread)
    return 1 / (root * sqrt(root))


cdef inline bint contains(const u64* ordered, size_t size, u64 key) noexcept nogil:
    cdef size_t low = 0, half
    while size > 1:
        half = size // 2
        low += half * (ordered[low + half] <= key)
        size -= half
    return ordered[low] == key
