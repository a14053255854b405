"""The blend's tuning loop: each form's sum over an item's features, before any coefficient is applied."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport ONCE_PER_WORD, Run
from pusu._memory cimport address, i64, prefetch, u32, zeroed
from pusu.model.methods._forms cimport BY_COUNT, FORMS, Shape, count_scale, forms, spread_of, spread_scale
from pusu.model.methods._memo cimport Entry, Memo
from pusu.model.methods._reader cimport Cell, Reader

cdef enum:
    WIDTH = FORMS + 1  # and the drift
    # Leaving out one of this many examples moves a label's share by about the same, whichever it is. Taking
    # the mean move lets rows be remembered, which makes two-class tuning three times as fast.
    MANY = 1000


@cython.final
cdef class FormSums:
    cdef Reader reader
    cdef Memo memo
    cdef object examples_array
    cdef const i64* examples  # for each label's number
    cdef const double* log_shares
    cdef float* sums  # per class and form

    def __init__(self, Reader reader not None, examples):
        self.reader, self.examples_array, self.examples = reader, examples, <i64*>address(examples, 8)
        self.log_shares = <double*>address(reader.terms.drift, 8)
        self.sums = <float*>zeroed(WIDTH * reader.classes, sizeof(float))
        if reader.classes == 2 and not reader.extractor.bag:
            self.memo = Memo(2 * WIDTH, 16)

    def __dealloc__(self):
        free(self.sums)

    def measure(self, Batch batch not None, size_t start, size_t stop, inputs, groups, left_out):
        """Add each form's scaled sum to `inputs[item - start, class]`, in the stretch for `groups[family]`.

        A family whose group is -1 is passed over.
        """
        cdef float* out = <float*>address(inputs, 4)
        cdef const i64* group = <i64*>address(groups, 8)
        cdef const i64* own = NULL if left_out is None else <i64*>address(left_out, 8)
        cdef size_t item, stride = inputs.shape[2]
        cdef Run run
        with nogil:
            for item in range(start, stop):
                self.reader.read(batch, item, own, ONCE_PER_WORD)
                for run in (<Run*>self.reader.extractor.runs.data)[:self.reader.extractor.run_count]:
                    if group[run.family] >= 0:
                        self.measure_family(run, out + group[run.family] * WIDTH, stride)
                out += self.reader.classes * stride

    cdef int measure_family(self, Run run, float* out, size_t stride) except -1 nogil:
        cdef size_t i, c, form, known = 0, K = self.reader.classes
        cdef double spread = 0
        cdef float one_spread
        memset(self.sums, 0, WIDTH * K * sizeof(float))
        if self.memo is not None and self.reader.own_copies == 1 and self.examples[self.reader.own_label] >= MANY:
            self.memo.make_room()
            known = self.add_remembered(run, &spread)
        else:
            self.reader.begin(run)
            for i in range(run.start, run.stop):
                one_spread = self.add_feature(i, run.family, self.sums)
                if one_spread >= 0:
                    known += self.reader.times(i)
                    spread += one_spread * self.reader.times(i)
        cdef float by_count = count_scale(known), by_spread = spread_scale(spread)
        for c in range(K):
            for form in range(FORMS):
                out[c * stride + form] += self.sums[c * WIDTH + form] * (by_count if form < BY_COUNT else by_spread)
            out[c * stride + FORMS] += known * by_count * self.log_shares[run.family * K + c]
        return 0

    cdef inline float add_feature(self, size_t i, u32 family, float* sums) noexcept nogil:
        """Add a feature's forms to `sums`. Returns its spread, or -1 if it is not known."""
        cdef Shape row
        cdef Cell cell
        cdef float values[FORMS]
        cdef float times = self.reader.times(i)
        cdef size_t form, size = self.reader.unpack(self.reader.ref(i), self.reader.times(i), family, &row)
        for cell in self.reader.cells[:size]:
            forms(&row, cell.balanced, values)
            for form in range(FORMS):
                sums[cell.column * WIDTH + form] += values[form] * times
        return spread_of(&row) if size else -1

    cdef size_t add_remembered(self, Run run, double* spread) noexcept nogil:
        cdef size_t i, j, label = self.reader.own_label, known = 0
        cdef u32 context = run.family | label << 12
        cdef float sums[2 * WIDTH]
        cdef Entry* entry
        self.reader.own_total = self.reader.totals[run.family * self.reader.labels + label] // self.examples[label]
        memset(sums, 0, sizeof(sums))
        for i in range(run.start, run.stop):
            entry = self.memo.entry(self.reader.ref(min(i + 8, run.stop - 1)), context)
            prefetch(entry)
            prefetch(<char*>entry + 64)
            entry = self.memo.entry(self.reader.ref(i), context)
            if (entry.ref != self.reader.ref(i)) | (entry.context != context):
                memset(entry + 1, 0, sizeof(sums))
                entry[0] = Entry(self.reader.ref(i), context, self.add_feature(i, run.family, <float*>(entry + 1)))
                self.memo.misses += 1
            for j in range(2 * WIDTH):
                sums[j] += (<float*>(entry + 1))[j]
            known += entry.spread >= 0
            spread[0] += max(entry.spread, <float>0)
        for j in range(2 * WIDTH):
            self.sums[j] = sums[j]
        return known
