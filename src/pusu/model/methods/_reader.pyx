"""Finding an item's features and their rows of counts, with the item's own copies left out if need be."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy

from pusu.features._distinct cimport sift
from pusu.features._extractor cimport pieces_of
from pusu._memory cimport address, last_up_to, reserve, zeroed

from pusu.model.counts._counted_lexicon import CountedLexicon


@cython.final
cdef class Reader:
    """For one thread, until the counts change. `terms` is a `blend.Terms`."""

    def __init__(self, Extractor extractor not None, CountTable table not None, terms):
        self.extractor, self.table, self.terms = extractor, table, terms
        self.classes, self.labels = len(terms.bias), len(terms.columns)
        self.least_count, self.masked_count = max(terms.least_count, 1), len(terms.masked)
        self.columns = <i64*>address(terms.columns, 8)
        self.totals = <i64*>address(terms.totals, 8)
        self.family_totals = <i64*>address(terms.family_totals, 8)
        self.masked = <u64*>address(terms.masked, 8)
        extractor.lexicon = CountedLexicon(extractor.words, table, terms.family_totals)
        self.cells = <Cell*>zeroed(self.labels, sizeof(Cell))

    def __dealloc__(self):
        free(self.refs.data)
        free(self.cells)
        free(self.spare.data)

    cdef int read(self, Batch batch, size_t item, const i64* left_out, Pieces pieces) except -1 nogil:
        """`left_out`, unless NULL, has a label's number and a number of copies for each item."""
        self.extractor.pieces = pieces
        self.own_label, self.own_copies = -1, 0
        self.extractor.as_counted = left_out != NULL  # it must give just the features that are left out
        if left_out != NULL:
            self.own_label, self.own_copies = left_out[2 * item], left_out[2 * item + 1]
        self.extractor.extract(batch, item)
        reserve(&self.refs, self.extractor.count * sizeof(u64))
        self.look_up(<u64*>self.extractor.keys.data, self.extractor.count, <u64*>self.refs.data)
        return 0

    cdef void look_up(self, const u64* keys, size_t count, u64* refs) noexcept nogil:
        cdef size_t i
        self.table.look_up(keys, count, refs)
        for i in range(count if self.masked_count else 0):
            if self.masked[last_up_to(self.masked, self.masked_count, keys[i])] == keys[i]:
                refs[i] = 0

    cdef Py_ssize_t read_pieces(self, u32 word, u32 family) except -1 nogil:
        """Put the refs of a known word's pieces in `spare`, and return their number."""
        cdef const size_t* start = <size_t*>self.extractor.words.starts.data + word
        cdef size_t length = start[1] - start[0]
        reserve(&self.spare, 2 * length * sizeof(u64))
        cdef u64* keys = <u64*>self.spare.data + length
        length = pieces_of(<u32*>self.extractor.words.codes.data + start[0], length, family, keys)
        self.look_up(keys, length, <u64*>self.spare.data)
        return length

    cdef int begin(self, Run run) except -1 nogil:
        """Move on to a family."""
        cdef size_t i, count = run.stop - run.start
        cdef u32* firsts
        self.own_total = 0
        if self.own_copies and run.repeats:  # each key was counted once
            reserve(&self.spare, count * (sizeof(u64) + sizeof(u32)))
            memcpy(self.spare.data, <u64*>self.extractor.keys.data + run.start, count * sizeof(u64))
            firsts = <u32*>(<u64*>self.spare.data + count)
            for i in firsts[:sift(&self.extractor.sieve, <u64*>self.spare.data, count, firsts, NULL)]:
                self.own_total += self.own_copies * (self.ref(run.start + i) != 0)
        elif self.own_copies:
            for i in range(run.start, run.stop):
                self.own_total += self.own_copies * self.times(i) * (self.ref(i) != 0)
        return 0
