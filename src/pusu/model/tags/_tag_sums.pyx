"""The tagger's loop: what each feature's counts say about each tag. tag_scorer.py explains the forms."""

from libc.stdint cimport int32_t

from pusu._memory cimport i64, u32, u64
from pusu.model.counts._table cimport Count, CountTable, position
from pusu.model.methods._forms cimport log_of

import numpy as np

FORMS = 9  # for each tag: the lift, gain and excess, as sums, as sums by attention, and at their largest
TOTALS = 6  # for all tags: features, attention, and the two parts that a tag with no count has, both ways


def add_up(
    CountTable table not None,
    const u64[::1] refs,
    const i64[::1] texts,
    const i64[::1] bins,
    const i64[::1] columns,
    u32 every_text,
    const float[::1] shares,
    const int32_t[:, ::1] own,
    i64 least,
    float[:, :, ::1] forms,
    float[:, ::1] totals,
):
    """Add each feature to `forms[bin]` and `totals[bin]`. Only the tags that it has a count with cost anything.

    The label numbered `every_text` counts all the texts, and any other is the tag `columns[label] - 1`.
    `own[text, column]`, if given, is taken out first. A feature then in under `least` texts is unknown.
    """
    cdef float[:, ::1] scratch = np.empty((5, len(columns)), np.float32)
    cdef float* n = &scratch[0, 0]
    cdef float* share = &scratch[1, 0]
    cdef float* lift = &scratch[2, 0]
    cdef float* gain = &scratch[3, 0]
    cdef float* excess = &scratch[4, 0]
    cdef i64[::1] tags = np.empty(len(columns), np.int64)
    cdef const int32_t[::1] nothing = np.zeros(len(shares) + 1, np.int32)
    cdef bint leaves_out = own is not None
    cdef const int32_t* left_out
    cdef Count spare[2]
    cdef const Count* cells
    cdef size_t i, j, at, size, present
    cdef i64 total, column
    cdef float zero = 0, one = 1, t, over, absent_lift, attention, net_lift, net_gain
    cdef double informative  # a float would round differently for each numbering of the tags
    cdef float* out
    with nogil:
        for i in range(<size_t>refs.shape[0]):
            left_out = &own[texts[i], 0] if leaves_out else &nothing[0]
            size = table.read(refs[i], spare, &cells)
            at = position(cells, size, every_text)
            if at == size or cells[at].label != every_text or <i64>cells[at].count - left_out[0] < least:
                continue
            total, present = <i64>cells[at].count - left_out[0], 0
            for j in range(size):
                column = columns[cells[j].label]
                if column:
                    tags[present], share[present] = column - 1, shares[column - 1]
                    n[present] = min(max(<i64>cells[j].count - left_out[column], <i64>0), total)
                    present += 1

            t = total
            over, absent_lift = one / (t + 10), log_of(one + t / 10)
            for j in range(present):  # with no branch, so that the compiler takes several tags at a time
                lift[j] = log_of(one + n[j] / (10 * share[j]))
                gain[j] = n[j] * over
                excess[j] = max(log_of((n[j] + 2) / (share[j] * t + 2)), zero)
            informative = 0
            for j in range(present):
                net_lift, net_gain = max(lift[j] - absent_lift, zero), max(gain[j] - share[j] * t * over, zero)
                informative += net_lift * net_gain
                out = &forms[bins[i], tags[j], 0]
                out[6], out[7], out[8] = max(out[6], net_lift), max(out[7], net_gain), max(out[8], excess[j])
            attention = informative * informative
            for j in range(present):
                out = &forms[bins[i], tags[j], 0]
                out[0] += lift[j]
                out[1] += gain[j]
                out[2] += excess[j]
                out[3] += attention * lift[j]
                out[4] += attention * gain[j]
                out[5] += attention * excess[j]

            out = &totals[bins[i], 0]
            out[0] += 1
            out[1] += attention
            out[2] += absent_lift
            out[3] += t * over
            out[4] += attention * absent_lift
            out[5] += attention * t * over
