"""The blend's tuning loop: each form's sum over an item's features, before any coefficient is applied."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memset

from pusu.features._batch cimport Batch
from pusu.features._extractor cimport ONCE_PER_WORD, Run
from pusu._memory cimport address, i64, prefetch, u32, zeroed
from pusu.model.methods._forms cimport (
    BY_COUNT, FORMS, LANES, Block, Shape, cell_parts, count_scale, factors, fill, spread_of, spread_scale,
)
from pusu.model.methods._memo cimport Entry, Memo
from pusu.model.methods._reader cimport FACTS, OwnCopies, Reader, own_copies_of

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

    def measure(self, Batch batch not None, size_t start, size_t stop, inputs, facts, groups, left_out):
        """Add each form's scaled sum to `inputs[item - start, class]`, in the columns for `groups[family]`.

        A family whose group is -1 is passed over. The items' rows of `facts`, which hold zeros, are filled.
        """
        cdef float* out = <float*>address(inputs, 4)
        cdef i64* fact = <i64*>address(facts, 8)
        cdef const i64* group = <i64*>address(groups, 8)
        cdef OwnCopies own = own_copies_of(left_out)
        cdef size_t item, known, stride = inputs.shape[2]
        cdef Run run
        with nogil:
            for item in range(start, stop):
                batch.fetch(min(item + 1, stop - 1))
                self.reader.read(batch, item, &own, ONCE_PER_WORD)
                fact[item * FACTS + 1] = self.reader.extractor.scripts
                for run in (<Run*>self.reader.extractor.runs.data)[:self.reader.extractor.run_count]:
                    if group[run.family] >= 0:
                        known = self.measure_family(run, out + group[run.family] * WIDTH, stride)
                        self.reader.note_known(run, known, fact + item * FACTS)
                out += self.reader.classes * stride

    cdef Py_ssize_t measure_family(self, Run run, float* out, size_t stride) except -1 nogil:
        """Returns the number of known features."""
        cdef size_t i, c, form, known = 0, K = self.reader.classes
        cdef double spread = 0
        cdef float one_spread
        cdef float scales[WIDTH]
        memset(self.sums, 0, WIDTH * K * sizeof(float))
        if self.memo is not None and self.reader.own_total == 1 and self.examples[self.reader.own_labels[0]] >= MANY:
            self.memo.make_room()
            known = self.add_remembered(run, &spread)
        else:
            self.reader.begin(run)
            for i in range(run.start, run.stop):
                self.reader.fetch_row(min(i + 4, run.stop - 1))
                one_spread = self.add_feature(i, self.sums)
                if one_spread >= 0:
                    known += self.reader.times(i)
                    spread += one_spread * self.reader.times(i)
        cdef float by_count = count_scale(known), by_spread = spread_scale(spread)
        for form in range(FORMS):
            scales[form] = by_count if form < BY_COUNT else by_spread
        scales[FORMS] = known * by_count
        for c in range(K):
            self.sums[c * WIDTH + FORMS] = self.log_shares[run.family * K + c]
        for c in range(K):
            for form in range(WIDTH):
                out[c * stride + form] += self.sums[c * WIDTH + form] * scales[form]
        return known

    cdef inline float add_feature(self, size_t i, float* sums) noexcept nogil:
        """Add a feature's forms to `sums`. Returns its spread, or -1 if it is not known."""
        cdef Shape row
        cdef Block* block = self.reader.blocks
        cdef float shared[WIDTH]
        cdef float own[WIDTH]
        cdef float* out
        cdef size_t form, lane, left = self.reader.unpack(self.reader.ref(i), self.reader.times(i), &row)
        if not left:
            return -1
        factors(&row, shared)
        shared[FORMS] = own[FORMS] = 0
        if self.reader.extractor.bag:
            for form in range(FORMS):
                shared[form] *= self.reader.times(i)
        while left:
            fill(&row, block)
            for lane in range(min(left, <size_t>LANES)):
                cell_parts(block, lane, own)
                out = sums + <size_t>block.column[lane] * WIDTH
                for form in range(WIDTH):
                    out[form] += shared[form] * own[form]
            left -= min(left, <size_t>LANES)
            block += 1
        return spread_of(&row)

    cdef size_t add_remembered(self, Run run, double* spread) noexcept nogil:
        cdef size_t i, j, label = self.reader.own_labels[0], known = 0
        cdef u32 context = run.family | label << 12
        cdef float sums[2 * WIDTH]
        cdef double summed = 0
        cdef Entry* entry
        cdef i64 mean_features = self.reader.totals[run.family * self.reader.labels + label] // self.examples[label]
        self.reader.rebalance(run.family, mean_features)
        memset(sums, 0, sizeof(sums))
        for i in range(run.start, run.stop):
            entry = self.memo.entry(self.reader.ref(min(i + 8, run.stop - 1)), context)
            prefetch(entry)
            prefetch(<char*>entry + 64)
            entry = self.memo.entry(self.reader.ref(i), context)
            if (entry.ref != self.reader.ref(i)) | (entry.context != context):
                memset(entry + 1, 0, sizeof(sums))
                entry[0] = Entry(self.reader.ref(i), context, self.add_feature(i, <float*>(entry + 1)))
                self.memo.misses += 1
            for j in range(2 * WIDTH):
                sums[j] += (<float*>(entry + 1))[j]
            known += entry.spread >= 0
            summed += entry.spread
        spread[0] += summed + (run.stop - run.start - known)  # each unknown one took 1 away
        for j in range(2 * WIDTH):
            self.sums[j] = sums[j]
        return known
