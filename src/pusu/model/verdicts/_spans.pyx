"""An explanation's loops over every occurrence of a feature, of which a long text has millions."""

cimport cython

from pusu._memory cimport bits_for, i64, scatter, stir, u8, u32, u64

import os

import numpy as np

cdef u64 SALT = int.from_bytes(os.urandom(8))  # so that nobody can write a text whose keys collide


def find_keys(const u64[:] distinct, const int[:] rows, const u64[:] keys, int missing):
    """For each of `keys`, the row of its equal in `distinct`, or `missing`. No key is 0."""
    cdef int bits = bits_for(2 * len(distinct) + 2)
    cdef size_t i, slot, last = (<size_t>1 << bits) - 1
    cdef u64[::1] slot_keys = np.zeros(last + 1, np.uint64)
    cdef int[::1] slot_rows = np.full(last + 1, missing, np.intc)
    found = np.empty(len(keys), np.intc)
    cdef int[::1] found_rows = found
    for i in range(<size_t>len(distinct)):
        slot = scatter(distinct[i] ^ SALT) >> (64 - bits)
        while slot_keys[slot]:
            slot = (slot + 1) & last
        slot_keys[slot], slot_rows[slot] = distinct[i], rows[i]
    for i in range(<size_t>len(keys)):
        slot = scatter(keys[i] ^ SALT) >> (64 - bits)
        while slot_keys[slot] and slot_keys[slot] != keys[i]:
            slot = (slot + 1) & last
        found_rows[i] = slot_rows[slot]
    return found


@cython.boundscheck(True)
def count_tokens(const int[:] rows, const u32[:, :] spans, const int[:] started, double[:] covered):
    """Add to `covered` how many tokens each row's occurrences cover.

    `started[p]` is the number of tokens that start before position p.
    """
    cdef size_t i
    for i in range(<size_t>len(rows)):
        if rows[i] >= 0:
            covered[rows[i]] += end_token(started, spans[i, 1]) - first_token(started, spans[i, 0])


@cython.boundscheck(True)
def add_to_tokens(
    const int[:] rows, const u32[:, :] spans, const int[:] started, const double[:] shares, double[:] weights,
    u8[:] touched,
):
    """Add each occurrence's share to the weight of every token that it covers."""
    cdef size_t i
    cdef int token
    for i in range(<size_t>len(rows)):
        if rows[i] >= 0:
            for token in range(first_token(started, spans[i, 0]), end_token(started, spans[i, 1])):
                weights[token] += shares[rows[i]]
                touched[token] = True


cdef inline int first_token(const int[:] started, size_t start) noexcept:
    return max(started[min(start + 1, <size_t>len(started) - 1)] - 1, 0)


cdef inline int end_token(const int[:] started, size_t end) noexcept:
    return started[min(end, <size_t>len(started) - 1)]


@cython.boundscheck(True)
def sort_by_rank(const i64[:] ranks, size_t rank_count):
    """The places of these small numbers, lowest first and otherwise in order, and where each rank starts."""
    edges = np.zeros(rank_count + 1, np.int64)
    np.cumsum(np.bincount(ranks, minlength=rank_count), out=edges[1:])
    order = np.empty(len(ranks), np.int64)
    cdef i64[::1] places = order, next_place = edges.copy()
    cdef size_t i
    for i in range(<size_t>len(ranks)):
        places[next_place[ranks[i]]] = i
        next_place[ranks[i]] += 1
    return order, edges


@cython.boundscheck(True)
def join_tokens(const i64[:] order, const u32[:, :] spans, const int[:] started, size_t token_count):
    """Take the spans in this order, each unless a token of it is taken.

    Returns, for each token, the span that it begins, or -1 if it is alone, or -2 if it is inside one.
    """
    joined = np.full(token_count, -1, np.int64)
    cdef i64[::1] begins = joined
    cdef i64 place
    cdef int token, first, end
    for place in order:
        first, end = first_token(started, spans[place, 0]), end_token(started, spans[place, 1])
        for token in range(first, end):
            if begins[token] != -1:
                break
        else:
            for token in range(first, end):
                begins[token] = place if token == first else -2
    return joined


@cython.boundscheck(True)
def hash_spans(const u32[:] codes, const i64[:] starts, const i64[:] ends):
    """A hash of the characters in each span."""
    hashes = np.empty(len(starts), np.uint64)
    cdef u64[::1] hashed = hashes
    cdef size_t i
    cdef i64 position
    for i in range(<size_t>len(starts)):
        hashed[i] = SALT
        for position in range(starts[i], ends[i]):
            hashed[i] = stir(hashed[i], codes[position])
    return hashes
