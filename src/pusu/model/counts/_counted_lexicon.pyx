"""The counts as a `Lexicon`, which tells the second reading what the model knows."""

cimport cython

from pusu._memory cimport address, i64, u64
from pusu.features._extractor cimport FAMILY_SHIFT
from pusu.features.text.rereading._lexicon cimport Lexicon
from pusu.features.text._words cimport Words
from pusu.model.counts._table cimport Count, CountTable


@cython.final
cdef class CountedLexicon(Lexicon):
    """Good until the counts change. `family_totals` has each family's sum of counts."""

    cdef CountTable table
    cdef object totals_array
    cdef const i64* family_totals

    def __init__(self, Words words not None, CountTable table not None, family_totals):
        self.words, self.table, self.totals_array = words, table, family_totals
        self.family_totals = <i64*>address(family_totals, 8)

    cdef double share(self, u64 key) noexcept nogil:
        cdef Count spare[2]
        cdef const Count* counts
        cdef u64 ref, total = 0
        cdef size_t i
        self.table.look_up(&key, 1, &ref)
        for i in range(self.table.read(ref, spare, &counts)):
            total += counts[i].count
        return <double>total / max(self.family_totals[key >> FAMILY_SHIFT], 1) if total else 0
