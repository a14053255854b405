"""Finding the words in `y o u i d i o t`, which the tokenizer can only gather into one.

This is for scoring alone: the likeliest split into words that the model knows, by Viterbi's method.
"""

from libc.math cimport log
from libc.stdlib cimport free

from pusu._memory cimport Buffer, reserve, u32
from pusu.features.text._tokenizer cimport GATHERED, Token, sign

cdef enum:
    LONGEST_WORD = 16
    UNKNOWN_WORD_COST = 10  # in nats; and for each of its letters:
    UNKNOWN_LETTER_COST = 2

cdef struct Step:
    double cost  # of the best split of the letters up to here
    size_t length  # of its last word


cdef int respace(Tokenizer tokenizer, Lexicon lexicon, u64 family) except -1 nogil:
    """Replace each gathered word that the model does not know by its parts."""
    cdef const u32* folded = <u32*>tokenizer.folded.data
    cdef Buffer out = Buffer(NULL, 0), steps = Buffer(NULL, 0)
    cdef size_t count = 0
    cdef Token token
    cdef bint gathered
    try:
        for token in (<Token*>tokenizer.tokens.data)[:tokenizer.count]:
            gathered = token.flags & GATHERED
            reserve(&out, (count + (token.length if gathered else 1)) * sizeof(Token))
            if gathered and not lexicon.share_of_word(family, folded + token.first, token.length):
                reserve(&steps, (token.length + 1) * sizeof(Step))
                search(folded + token.first, token.length, <Step*>steps.data, lexicon, family)
                count += write_parts(token, folded, <Step*>steps.data, <Token*>out.data + count)
            else:
                (<Token*>out.data)[count] = token
                count += 1
        tokenizer.tokens, out, tokenizer.count = out, tokenizer.tokens, count
    finally:
        free(out.data)
        free(steps.data)
    return 0


cdef void search(const u32* letters, size_t count, Step* steps, Lexicon lexicon, u64 family) noexcept nogil:
    """Find the best split of the letters up to each place."""
    cdef size_t end, length
    cdef double share, cost
    steps[0] = Step(0, 0)
    for end in range(1, count + 1):
        for length in range(1, min(end, <size_t>LONGEST_WORD) + 1):
            share = lexicon.share_of_word(family, letters + end - length, length)
            cost = steps[end - length].cost + (
                -log(share) if share else UNKNOWN_WORD_COST + UNKNOWN_LETTER_COST * length
            )
            if length == 1 or cost < steps[end].cost:
                steps[end] = Step(cost, length)


cdef size_t write_parts(Token whole, const u32* folded, const Step* steps, Token* out) noexcept nogil:
    """Write a token for each word of the best split, and return their number."""
    cdef size_t count = 0, end = whole.length, begin, i
    cdef u64 reach = whole.stop - 1 - whole.start, last = max(whole.length - 1, 1)  # the letters stood evenly
    while end:
        count += 1
        end -= steps[end].length
    end = whole.length
    for i in reversed(range(count)):
        begin = end - steps[end].length
        out[i] = whole
        out[i].first, out[i].length = whole.first + begin, end - begin
        out[i].start = whole.start + begin * reach // last
        out[i].stop = whole.start + (end - 1) * reach // last + 1
        out[i].signature = sign(folded + whole.first + begin, end - begin)
        end = begin
    return count
