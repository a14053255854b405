"""Finding an item's features and their rows of counts, with the item's own copies left out if need be."""

cimport cython
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from pusu.features._distinct cimport sift
from pusu.features._extractor cimport AS_WORDS, pieces_of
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
        self.effective_labels, self.least_share, self.alpha = terms.effective_labels, terms.least_share, terms.alpha
        self.is_token = <unsigned char*>address(terms.is_token, 1)
        self.plain_balance = <float*>address(terms.balance, 4)
        self.blocks = <Block*>zeroed(self.labels // LANES + 1, sizeof(Block))
        self.own_copies = <i64*>zeroed(self.labels + 1, sizeof(i64))
        self.own_balance = <float*>zeroed(self.labels + 1, sizeof(float))

    def __dealloc__(self):
        free(self.refs.data)
        free(self.blocks)
        free(self.own_copies)
        free(self.own_balance)
        free(self.spare.data)

    cdef int read(self, Batch batch, size_t item, const OwnCopies* own, Pieces pieces) except -1 nogil:
        """Find an item's features, and note which copies of it are to be left out.

        With AS_WORDS the caller remembers what it has made of each token, so tokens are not looked up.
        """
        cdef size_t i
        cdef Run run
        if self.own_count:
            memset(self.own_copies, 0, self.labels * sizeof(i64))
        self.own_count = self.own_total = 0
        if own.starts != NULL:
            self.own_count = own.starts[item + 1] - own.starts[item]
            self.own_labels = own.labels + own.starts[item]
            for i in range(self.own_count):
                self.own_copies[self.own_labels[i]] = own.copies[own.starts[item] + i]
                self.own_total += own.copies[own.starts[item] + i]
        self.extractor.pieces = pieces
        self.extractor.as_counted = own.starts != NULL  # it must give just the features that are left out
        self.extractor.sieve.slots = <char*>self.table.slots
        self.extractor.sieve.slot_bits = self.table.bits
        self.extractor.extract(batch, item)
        reserve(&self.refs, self.extractor.count * sizeof(u64))
        cdef const u64* keys = <u64*>self.extractor.keys.data
        cdef u64* refs = <u64*>self.refs.data
        if pieces != AS_WORDS:
            self.look_up(keys, self.extractor.count, refs)
            return 0
        for run in (<Run*>self.extractor.runs.data)[:self.extractor.run_count]:
            if not self.is_token[run.family]:
                self.look_up(keys + run.start, run.stop - run.start, refs + run.start)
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
        cdef i64 features = 0
        self.balance = self.plain_balance + run.family * self.labels
        if not self.own_count:
            return 0
        if run.repeats:  # each key was counted once
            reserve(&self.spare, count * (sizeof(u64) + sizeof(u32)))
            memcpy(self.spare.data, <u64*>self.extractor.keys.data + run.start, count * sizeof(u64))
            firsts = <u32*>(<u64*>self.spare.data + count)
            for i in firsts[:sift(&self.extractor.sieve, <u64*>self.spare.data, count, firsts, NULL)]:
                features += self.ref(run.start + i) != 0
        else:
            for i in range(run.start, run.stop):
                features += self.times(i) * (self.ref(i) != 0)
        self.rebalance(run.family, features)
        return 0

    cdef void rebalance(self, u32 family, i64 features) noexcept nogil:
        """Work out `Balance.factors` for the counts without the item, each copy of which added `features`."""
        cdef const i64* totals = self.totals + family * self.labels
        cdef double even = max(self.family_totals[family] - self.own_total * features, 0) / self.effective_labels
        cdef double above = (1 + self.least_share) * even / self.alpha, added = self.least_share * even
        cdef size_t label
        for label in range(self.labels):
            self.own_balance[label] = above / (max(totals[label] - self.own_copies[label] * features, 1) + added)
        self.balance = self.own_balance


cdef OwnCopies own_copies_of(left_out) except *:
    """Pointers into a `LeftOut` that has labels' numbers for its columns, or into nothing if it is None."""
    if left_out is None:
        return OwnCopies(NULL, NULL, NULL)
    return OwnCopies(
        <i64*>address(left_out.starts, 8), <i64*>address(left_out.columns, 8), <i64*>address(left_out.copies, 8)
    )
