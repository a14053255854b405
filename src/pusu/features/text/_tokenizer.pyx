"""Splitting a text into tokens: words, numbers, marks, emoji, and single Han, kana or Hangul characters."""

cimport cython
from libc.stdlib cimport free

from pusu.features.text._characters cimport (
    CHARACTER, CODE, DIGIT, EMOJI, HAN, LATIN, LETTER, PUNCTUATION,
    ascii_letter, code_at, describe, fold, in_word, inside, is_mark, kind_of, script_of, spelled,
)
from pusu.features.text._disguise cimport hides_latin, is_filler, join_spaced, restore_symbols, restore_word
from pusu._memory cimport prefetch, reserve
from pusu.features.text._words cimport LONGEST_PACKED, signature_of

cdef enum:
    LONGEST_HOST = 253  # by the rules of DNS
    MOST_FILLERS = 3
    NOT_ASCII = CODE & ~127
    NOT_A_LETTER = 3 << 28  # DIGIT and MARK have one of these bits, and LETTER has neither

KIND_NAMES = {
    LETTER: "word", DIGIT: "number", CHARACTER: "character", EMOJI: "emoji", HOST: "host",
    PUNCTUATION: "punctuation",
}


@cython.final
cdef class Tokenizer:
    """Holds the tokens of one text at a time, so each thread needs its own."""

    def __init__(self, bint undisguise, bint punctuation, size_t min_length, Words stop_words not None):
        self.undisguise, self.punctuation, self.min_length = undisguise, punctuation, min_length
        self.stop_words = stop_words
        cdef const size_t* starts = <size_t*>stop_words.starts.data
        for i in range(stop_words.count):
            self.longest_stop_word = max(self.longest_stop_word, starts[i + 1] - starts[i])

    def __dealloc__(self):
        free(self.folded.data)
        free(self.places.data)
        free(self.tokens.data)

    def spell(self, str text, bint locate, bint join_han):
        """Each token's spelling and kind, and where it starts and stops in the folded text.

        With `join_han`, Han characters that touch make one token of the kind "han", for a dictionary to cut.
        """
        self.split(inside(text), locate, self.stop_words)
        cdef const Token* tokens = <Token*>self.tokens.data
        cdef const u32* folded = <u32*>self.folded.data
        cdef size_t i = 0, run
        cdef bint han
        found = []
        while i < self.count:
            han, run = join_han and tokens[i].script == HAN, 1
            while han and i + run < self.count and touches(tokens + i, run) and tokens[i + run].script == HAN:
                run += 1
            spelling = spelled(folded + tokens[i].first, tokens[i].length + run - 1)
            kind = kind_of(folded[tokens[i].first]) if tokens[i].kind == FILLER else tokens[i].kind
            found.append((spelling, "han" if han else KIND_NAMES[kind], tokens[i].start, tokens[i + run - 1].stop))
            i += run
        return found

    def place(self, size_t first, size_t stop):
        """Where a stretch of the folded text, last spelled with `locate`, starts and ends as it was typed."""
        if not first < stop <= self.places.capacity // (2 * sizeof(u32)):
            raise IndexError(stop)
        return (<u32*>self.places.data)[2 * first], (<u32*>self.places.data)[2 * stop - 1]

    cdef int split(self, Text typed, bint locate, Words known) except -1 nogil:
        """Tokenize a text. With `locate`, also record where each folded character was typed.

        Each word's place in `known` is fetched from memory meanwhile, for the caller to look up.
        """
        cdef size_t length = fold(typed, &self.folded, &self.places if locate else NULL)
        cdef u32* text = <u32*>self.folded.data
        cdef size_t at = 0, count = 0, host_end = 0, room = self.tokens.capacity // sizeof(Token)
        cdef Token* tokens = <Token*>self.tokens.data
        cdef u32 entry
        cdef bint latin_text = False, gathered = False
        if self.undisguise:
            restore_symbols(text, length)
            latin_text = typed.width > 1 and hides_latin(text, length)
        while True:
            at += text[at] == c' '  # the usual single space costs no branch
            while at < length and text[at] == c' ':
                at += 1
            if at >= length:
                break
            if count + 2 > room:
                reserve(&self.tokens, (count + 64) * sizeof(Token))
                tokens, room = <Token*>self.tokens.data, self.tokens.capacity // sizeof(Token)
            entry = text[at]
            if in_word(entry):
                if starts_host(text, at) and at >= host_end and self.punctuation:
                    host_end = read_host(text, at, tokens + count)
                    count += host_end > at
                at = read_word(text, at, tokens + count, self.punctuation,
                               self.undisguise and at >= host_end, latin_text)
                prefetch(known.slots + known.home(tokens[count].signature))
                gathered |= tokens[count].gathered
                count += 1
                continue
            if kind_of(entry) == CHARACTER and self.undisguise:
                mark_fillers(text, tokens, count)
            tokens[count] = Token(entry & CODE, at, 1, at, at + 1, 0, kind_of(entry), script_of(entry), False)
            count += self.punctuation or kind_of(entry) != PUNCTUATION
            at += 1
        self.count, self.any_gathered = count, gathered
        if self.min_length > 1 or self.longest_stop_word:
            drop_unwanted(self, self.min_length)
        return 0

    cdef int take(self, const Text* given, size_t count, bint are_words) except -1 nogil:
        """Hold a list of tokens as they are. Stop words are dropped from words, not from categories."""
        cdef size_t i, j, at = 0
        cdef u32* word
        cdef u32 kind
        reserve(&self.tokens, count * sizeof(Token))
        for i in range(count):
            reserve(&self.folded, (at + given[i].length + 1) * sizeof(u32))
            word = <u32*>self.folded.data + at
            word[0] = c' '
            for j in range(given[i].length):
                word[j] = describe(code_at(given[i], j))
            kind = kind_of(word[0]) if given[i].length == 1 else LETTER
            (<Token*>self.tokens.data)[i] = Token(
                sign(word, given[i].length), at, given[i].length, i, i + 1, 0, kind, script_of(word[0]), False
            )
            at += given[i].length + 1  # the gap keeps a stop word from matching across tokens
        self.count, self.any_gathered = count, False
        if are_words and self.longest_stop_word:
            drop_unwanted(self, 0)
        return 0


cdef inline size_t read_word(
    u32* text, size_t first, Token* token, bint punctuation, bint undisguise, bint latin_text
) noexcept nogil:
    """Read the word or number at `first`, and return where it stops."""
    cdef size_t stop = first, length
    cdef u64 packed = 0
    cdef u32 seen = 0
    cdef bint stretched = False
    while in_word(text[stop]):
        seen |= text[stop]
        packed = packed << 5 | text[stop] & 31
        stretched |= (packed ^ packed >> 5) & 0x3FF == 0
        stop += 1
    length = stop - first
    token[0] = Token(packed, first, length, first, stop, 0, LETTER, LATIN, False)
    if not (seen & (NOT_ASCII | NOT_A_LETTER) | stretched | (length == 1) | (length > LONGEST_PACKED)):
        return stop  # a plain ASCII word, as most are

    if all_digits(text + first, length):
        while punctuation and is_mark(text[stop], c'.') and starts_number(text + stop + 1):
            stop += 1  # 3.14 and 192.168.0.1 are one token
            while in_word(text[stop]):
                stop += 1
        token.kind, length = DIGIT, stop - first
    elif undisguise:
        if length == 1:
            length = join_spaced(text, first, &stop)
            token.gathered = length > 1
        if length > 1 or seen & NOT_ASCII:
            length = restore_word(text + first, length, latin_text)
    token.signature, token.length, token.stop = sign(text + first, length), length, stop
    token.script = script_of(text[first])
    return stop


cdef inline bint all_digits(const u32* word, size_t length) noexcept nogil:
    cdef size_t i
    for i in range(length):
        if kind_of(word[i]) != DIGIT:
            return False
    return True


cdef inline bint starts_number(const u32* text) noexcept nogil:
    cdef size_t i = 0
    while kind_of(text[i]) == DIGIT:
        i += 1
    return i > 0 and not in_word(text[i])


cdef inline bint starts_host(const u32* text, size_t at) noexcept nogil:
    cdef u32 w = ascii_letter(c'w')
    if (text[at] == w) & (text[at + 1] == w):
        if text[at + 2] == w and is_mark(text[at + 3], c'.'):
            return True
    return at >= 3 and is_mark(text[at - 1], c'/') and is_mark(text[at - 2], c'/') and is_mark(text[at - 3], c':')


cdef size_t read_host(const u32* text, size_t first, Token* token) noexcept nogil:
    """Read a host name and return where it stops: at `first`, if it is one word or an IP address."""
    cdef size_t stop = first
    cdef bint lettered = False, dotted = False
    while in_word(text[stop]) or (
        (is_mark(text[stop], c'.') or is_mark(text[stop], c'-')) and in_word(text[stop + 1])
    ):
        lettered |= kind_of(text[stop]) == LETTER
        dotted |= is_mark(text[stop], c'.')
        stop += 1
        if stop - first > LONGEST_HOST:
            return first
    token[0] = Token(sign(text + first, stop - first), first, stop - first, first, stop, 0, HOST, 0, False)
    return stop if lettered and dotted else first


cdef inline void mark_fillers(const u32* text, Token* tokens, size_t count) noexcept nogil:
    """Before a Han character is added: are the last tokens only symbols that part it from another?"""
    cdef size_t i, start = count
    while (start and tokens[start - 1].kind <= EMOJI and count - start < MOST_FILLERS
           and is_filler(text[tokens[start - 1].first])):
        start -= 1
    if start and tokens[start - 1].kind == CHARACTER:
        for i in range(start, count):
            tokens[i].kind = FILLER


cdef inline bint touches(const Token* run, size_t length) noexcept nogil:
    """Whether the next token carries on a run of characters, with nothing between."""
    return run[0].kind == CHARACTER == run[length].kind and run[length].first == run[0].first + length


cdef void drop_unwanted(Tokenizer self, size_t min_length) noexcept nogil:
    """Drop short words and stop words. A Chinese stop word is a run of tokens; the longest one goes."""
    cdef Token* tokens = <Token*>self.tokens.data
    cdef const u32* word
    cdef size_t i = 0, kept = 0, run, length
    while i < self.count:
        word, run = <u32*>self.folded.data + tokens[i].first, 1
        while run < self.longest_stop_word and i + run < self.count and touches(tokens + i, run):
            run += 1
        while run:
            length = tokens[i].length + run - 1
            if self.stop_words.find(word, length, signature_of(word, length)) >= 0:
                break
            run -= 1
        if run == 0 and not (tokens[i].kind in (LETTER, DIGIT) and tokens[i].length < min_length):
            tokens[kept] = tokens[i]
            kept += 1
        i += max(run, <size_t>1)
    self.count = kept
