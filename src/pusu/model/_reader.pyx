"""Finding an item's features and their rows of counts, with the item's own copies left out if need be."""

cimport cython
from libc.stdlib cimport free

from pusu.features._extractor cimport FAMILY_SHIFT
from pusu.features._memory cimport address, last_up_to, reserve, zeroed


@cython.final
cdef class Reader:
    """For one thread, until the counts change. `terms` is a `blend.Terms`."""

    def __init__(self, Extractor extractor not None, Table table not None, terms):
        self.extractor, self.table, self.terms = extractor, table, terms
        self.classes, self.labels = len(terms.bias), len(terms.columns)
        self.least_count, self.masked_count = max(terms.least_count, 1), len(terms.masked)
        self.columns = <i64*>address(terms.columns, 8)
        self.totals = <i64*>address(terms.totals, 8)
        self.family_totals = <i64*>address(terms.family_totals, 8)
        self.masked = <u64*>address(terms.masked, 8)
        self.cells = <Cell*>zeroed(self.labels, sizeof(Cell))

    def __dealloc__(self):
        free(self.refs.data)
        free(self.cells)

    cdef int read(self, Batch batch, size_t item, const i64* left_out) except -1 nogil:
        """`left_out`, unless NULL, has a label's number and a number of copies for each item."""
        cdef size_t i
        self.own_label, self.own_copies = -1, 0
        self.extractor.lexicon.share, self.extractor.lexicon.model = share_of, <void*>self
        if left_out != NULL:
            self.own_label, self.own_copies = left_out[2 * item], left_out[2 * item + 1]
            self.extractor.lexicon.share = NULL  # it must give just the features that it was counted with
        self.extractor.sieve.upcoming = <char*>self.table.slots
        self.extractor.sieve.upcoming_bits = self.table.bits
        self.extractor.extract(batch, item)
        cdef const u64* keys = <u64*>self.extractor.keys.data
        reserve(&self.refs, self.extractor.count * sizeof(u64))
        self.table.look_up(keys, self.extractor.count, <u64*>self.refs.data)
        for i in range(self.extractor.count if self.masked_count else 0):
            if self.masked[last_up_to(self.masked, self.masked_count, keys[i])] == keys[i]:
                (<u64*>self.refs.data)[i] = 0
        return 0


cdef double share_of(void* reader, u64 key) noexcept nogil:
    cdef Count spare[2]
    cdef const Count* counts
    cdef u64 ref, total = 0
    cdef size_t j
    (<Reader>reader).table.look_up(&key, 1, &ref)
    for j in range((<Reader>reader).table.read(ref, spare, &counts)):
        total += counts[j].count
    return <double>total / max((<Reader>reader).family_totals[key >> FAMILY_SHIFT], 1)
