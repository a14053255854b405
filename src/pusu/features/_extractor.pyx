"""The one kernel that turns an item's fields into feature keys (see keys.py for their layout)."""

cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport free
from libc.string cimport memset

from pusu.features._batch cimport NOTHING, NUMBER, STRING, Cell, Column
from pusu.features._characters cimport CHARACTER, CODE, DIGIT, LETTER, SCRIPT_COUNT, Text
from pusu.features._memory cimport address, bits_for, prefetch, reserve, scatter, stir
from pusu.features._respacing cimport respace
from pusu.features._tokenizer cimport FILLER, Token
from pusu.features._words cimport FIRST_WORD

import numpy as np

cdef enum:
    UNKNOWN = (1 << 26) - 1  # the id of every word that is not in the list
    EDGE = 1  # stands for either end of a word in a piece, and of a text in a pair
    SPINS = 200  # the lock on new words is held for nanoseconds, and sleeping on it costs microseconds

cdef struct Output:  # a family's keys as they are found; a local copy, which can live in registers
    u64* keys
    size_t count
    u64 family
    u64* seen  # a hash set of them
    size_t mask
    int shift
    u64 salt
    const char* upcoming
    int upcoming_shift
    u32* seen_at  # with `times`: where in `keys` each member of the set is
    u32* times
    Span* spans


@cython.final
cdef class NewWords:
    """Where threads that are learning put the words that the model's own list, which they share, lacks."""

    def __cinit__(self):
        self.words, self.lock = Words(), PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError()

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)


@cython.final
cdef class Extractor:
    """Holds the features of one item at a time, so each thread needs its own."""

    def __init__(self, Tokenizer tokenizer not None, Words words not None, bint bag, bint rich):
        self.tokenizer, self.words, self.bag, self.rich = tokenizer, words, bag, rich

    def __dealloc__(self):
        free(self.seen.data)
        free(self.seen_at.data)
        free(self.fresh.data)
        free(self.keys.data)
        free(self.times.data)
        free(self.spans.data)
        free(self.runs.data)

    def locate(self, Batch batch not None):
        """Every occurrence of a feature in the first item, with repeats: the keys, and their spans."""
        self.locating = True
        try:
            with nogil:
                self.extract(batch, 0)
        finally:
            self.locating = False
        keys = np.frombuffer((<char*>self.keys.data)[:8 * self.count], np.uint64)
        return keys, np.frombuffer((<char*>self.spans.data)[:8 * self.count], np.uint32).reshape(-1, 2)

    def collect(self, Batch batch not None, size_t start, size_t stop):
        """Some items' features as arrays: the item, key and count of each, and each item's scripts."""
        cdef Buffer found = Buffer(NULL, 0)
        cdef size_t item, i, count = 0
        cdef u64* row
        scripts = np.zeros(stop - start, np.uint32)
        cdef u32* script = <u32*>address(scripts, 4)
        try:
            with nogil:
                for item in range(start, stop):
                    self.extract(batch, item)
                    script[item - start] = self.scripts
                    reserve(&found, 3 * (count + self.count) * sizeof(u64))
                    for i in range(self.count):
                        row = <u64*>found.data + 3 * (count + i)
                        row[0], row[1] = item - start, (<u64*>self.keys.data)[i]
                        row[2] = (<u32*>self.times.data)[i] if self.bag else 1
                    count += self.count
            rows = np.frombuffer((<char*>found.data)[:24 * count], np.int64).reshape(-1, 3).T.copy()
        finally:
            free(found.data)
        return rows[0], rows[1].view(np.uint64), rows[2], scripts

    cdef int extract(self, Batch batch, size_t item) except -1 nogil:
        cdef const Cell* cell
        cdef const Column* column
        cdef size_t place
        cdef Output out
        self.count = self.run_count = self.fingerprint = self.scripts = 0
        for place in range(batch.width):
            cell, column = batch.cells + item * batch.width + place, batch.columns + place
            if cell.holding == NOTHING:
                continue
            if cell.holding == NUMBER:
                self.fingerprint += stir(stir(column.name, cell.value), 0)
                if column.family:
                    begin(self, &out, column.family, 1)
                    offer(&out, cell.value, 0, 0)
                    finish(self, &out)
                continue
            if cell.holding == STRING:
                self.tokenizer.split(cell.text, self.locating, self.words)
                if self.tokenizer.any_gathered and self.lexicon.share != NULL:
                    respace(self.tokenizer, self.words, self.lexicon, <u64>column.family << FAMILY_SHIFT)
            else:
                self.tokenizer.take(<Text*>batch.tokens.data + cell.value, cell.text.length, column.running_text)
            if self.tokenizer.count and column.family:
                add_field(self, column, cell.holding == STRING)
        return 0


cdef int add_field(Extractor self, const Column* column, bint typed) except -1 nogil:
    cdef size_t start = self.count, i
    cdef bint has_characters = identify(self, column.name)
    cdef size_t fresh = add_tokens(self, column.family)
    if self.rich and (typed or column.running_text):
        add_pairs(self, column.family + 1)
        if has_characters:
            add_triples(self, column.family + 2)
        add_pieces(self, column.family + 3, fresh)
    if self.locating:
        for i in range(start, self.count):
            place_span(self.tokenizer, <Span*>self.spans.data + i, typed)
    return 0


cdef inline void place_span(Tokenizer tokenizer, Span* span, bint typed) noexcept nogil:
    """From first and last token, to a span of the typed text or of the token list."""
    cdef const Token* tokens = <Token*>tokenizer.tokens.data
    cdef const u32* places = <u32*>tokenizer.places.data
    if typed:
        span[0] = Span(places[2 * tokens[span.start].start], places[2 * tokens[span.end].stop - 1])
    else:
        span[0] = Span(tokens[span.start].start, tokens[span.end].stop)


cdef int identify(Extractor self, u64 fingerprint) except -1 nogil:
    """Give each token its id, and note the field's scripts. Returns whether it has any CHARACTER."""
    cdef Token* tokens = <Token*>self.tokenizer.tokens.data
    cdef const u32* folded = <u32*>self.tokenizer.folded.data
    cdef size_t i, words = 0, count = self.tokenizer.count
    reserve(&self.fresh, count * sizeof(u32))
    cdef u32* longer = <u32*>self.fresh.data
    cdef Py_ssize_t number
    cdef bint has_characters = False
    cdef size_t in_script[SCRIPT_COUNT]
    memset(in_script, 0, sizeof(in_script))
    for i in range(count):
        fingerprint = stir(fingerprint, tokens[i].signature + (<u64>(2 * tokens[i].kind + (tokens[i].length == 1)) << 59))
        in_script[tokens[i].script] += 1
        has_characters |= tokens[i].kind == CHARACTER
        tokens[i].id = tokens[i].signature  # right for a single character
        longer[words] = i
        words += tokens[i].length != 1
    for i in longer[:words]:
        number = self.words.find(folded + tokens[i].first, tokens[i].length, tokens[i].signature)
        if number < 0 and self.new_words is not None:
            number = self.words.count + add_word(self.new_words, folded + tokens[i].first, tokens + i)
            if FIRST_WORD + number >= UNKNOWN:
                raise OverflowError("more than 65 million different words")
        tokens[i].id = FIRST_WORD + number if number >= 0 else UNKNOWN
    self.fingerprint += stir(fingerprint, 0)
    for i in range(1, SCRIPT_COUNT):  # a stray foreign name does not count; a sentence, or a tenth, does
        if in_script[i] >= 6 or in_script[i] and 10 * in_script[i] >= count - in_script[0]:
            self.scripts |= <u32>1 << i
    return has_characters


cdef Py_ssize_t add_word(NewWords new, const u32* word, const Token* token) except -1 nogil:
    cdef int _
    for _ in range(SPINS):
        if PyThread_acquire_lock(new.lock, NOWAIT_LOCK):
            break
    else:
        PyThread_acquire_lock(new.lock, WAIT_LOCK)
    try:
        return new.words.intern(word, token.length, token.signature)
    finally:
        PyThread_release_lock(new.lock)


cdef Py_ssize_t add_tokens(Extractor self, u32 family) except -1 nogil:
    """Also lists, in `fresh`, the words whose pieces are still to be taken, and returns their number."""
    cdef const Token* tokens = <Token*>self.tokenizer.tokens.data
    cdef size_t i, count = 0
    cdef bint new
    cdef Output out
    begin(self, &out, family, self.tokenizer.count)
    cdef u32* fresh = <u32*>self.fresh.data
    for i in range(self.tokenizer.count):
        new = offer(&out, tokens[i].id, i, i) | (tokens[i].id == UNKNOWN)
        fresh[count] = i
        count += new & (tokens[i].length > 2) & ((tokens[i].kind == LETTER) | (tokens[i].kind == DIGIT))
    finish(self, &out)
    return count


cdef int add_pairs(Extractor self, u32 family) except -1 nogil:
    cdef const Token* tokens = <Token*>self.tokenizer.tokens.data
    cdef size_t i, last = 0
    cdef u64 before = EDGE
    cdef Output out
    begin(self, &out, family, self.tokenizer.count + 1)
    for i in range(self.tokenizer.count):
        if tokens[i].kind < FILLER:
            offer(&out, before << 26 | tokens[i].id, last, i)
            before, last = tokens[i].id, i
    offer(&out, before << 26 | EDGE, last, last)
    return finish(self, &out)


cdef int add_triples(Extractor self, u32 family) except -1 nogil:
    cdef const Token* tokens = <Token*>self.tokenizer.tokens.data
    cdef size_t i, run = 0, first = 0, second = 0
    cdef u64 window = 0
    cdef Output out
    begin(self, &out, family, self.tokenizer.count)
    for i in range(self.tokenizer.count):
        if tokens[i].kind == CHARACTER and tokens[i].id < 1 << 17:
            window = (window << 17 | tokens[i].id) & ((1ULL << 51) - 1)
            run += 1
            if run >= 3:
                offer(&out, window, first, i)
            first, second = second, i
        elif tokens[i].kind < FILLER:
            run = 0
    return finish(self, &out)


cdef int add_pieces(Extractor self, u32 family, size_t fresh_count) except -1 nogil:
    """Four characters at a time of each word and its two ends. Alphabets all lie below U+2000."""
    cdef const Token* tokens = <Token*>self.tokenizer.tokens.data
    cdef const u32* fresh = <u32*>self.fresh.data
    cdef const u32* word
    cdef size_t i, j, at, most = 0, run
    cdef u64 window, code
    for i in range(fresh_count):
        most += tokens[fresh[i]].length
    cdef Output out
    begin(self, &out, family, most)
    for i in range(fresh_count):
        at = fresh[i]
        word, window, run = <u32*>self.tokenizer.folded.data + tokens[at].first, EDGE, 1
        for j in range(tokens[at].length):
            code = word[j] & CODE
            window = (window << 13 | code) & ((1ULL << 52) - 1)
            run += 1
            if code >= 1 << 13 or code <= EDGE:
                window = run = 0
            if run >= 4:
                offer(&out, window, at, at)
        if run >= 3:
            offer(&out, (window << 13 | EDGE) & ((1ULL << 52) - 1), at, at)
    return finish(self, &out)


cdef inline int begin(Extractor self, Output* out, u32 family, size_t most) except -1 nogil:
    """Make room for a family of at most `most` keys."""
    cdef int bits = bits_for(3 * most if most < 1 << 14 else most + most // 2)
    cdef size_t slots = <size_t>1 << bits, room = self.count + most + 1
    out.seen, out.seen_at, out.times, out.spans = NULL, NULL, NULL, NULL
    reserve(&self.keys, room * sizeof(u64))
    if self.locating:
        reserve(&self.spans, room * sizeof(Span))
        out.spans = <Span*>self.spans.data
    else:
        reserve(&self.seen, slots * sizeof(u64))
        out.seen = <u64*>memset(self.seen.data, 0, slots * sizeof(u64))
        if self.bag:
            reserve(&self.seen_at, slots * sizeof(u32))
            reserve(&self.times, room * sizeof(u32))
            out.seen_at, out.times = <u32*>self.seen_at.data, <u32*>self.times.data
    out.keys, out.count, out.family = <u64*>self.keys.data, self.count, <u64>family << FAMILY_SHIFT
    out.mask, out.shift, out.salt = slots - 1, 64 - bits, self.words.salt
    out.upcoming, out.upcoming_shift = self.upcoming, 64 - self.upcoming_bits
    return 0


cdef inline bint offer(Output* out, u64 payload, u32 first, u32 last) noexcept nogil:
    """Note one occurrence, from token `first` to token `last`. Returns whether it added to the counts."""
    cdef u64 key = out.family | payload
    out.keys[out.count] = key
    if out.spans != NULL:
        out.spans[out.count] = Span(first, last)
        out.count += 1
        return True
    cdef u64 hashed = scatter(key ^ out.salt)
    cdef size_t at = hashed >> out.shift
    if out.upcoming != NULL:
        prefetch(out.upcoming + 16 * (hashed >> out.upcoming_shift))
    while min(out.seen[at], out.seen[at] ^ key):  # one test for "neither empty nor this key"
        at = (at + 1) & out.mask
    cdef bint new = out.seen[at] == 0
    out.seen[at] = key
    if out.times != NULL:
        if new:
            out.seen_at[at], out.times[out.count] = out.count, 0
        out.times[out.seen_at[at]] += 1
    out.count += new
    return new | (out.times != NULL)


cdef inline int finish(Extractor self, const Output* out) except -1 nogil:
    if out.count > self.count:
        reserve(&self.runs, (self.run_count + 1) * sizeof(Run))
        (<Run*>self.runs.data)[self.run_count] = Run(out.family >> FAMILY_SHIFT, self.count, out.count)
        self.run_count += 1
        self.count = out.count
    return 0
