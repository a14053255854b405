"""The tagger's loop: what each feature's row of counts says about each tag. tag_scorer.py explains the forms."""

from libc.math cimport logf
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

import numpy as np

FORMS = 9  # for each tag: the lift, gain and excess, as sums, as sums by attention, and at their largest
TOTALS = 6  # for all tags: features, attention, and the two parts that a tag with no count has, both ways


def add_up(
    const int64_t[::1] texts,
    const int64_t[::1] bins,
    const uint32_t[::1] rows,
    const uint64_t[::1] starts,
    const uint32_t[:, ::1] cells,
    const float[::1] shares,
    const int32_t[:, ::1] own,
    int64_t least,
    float[:, :, ::1] forms,
    float[:, ::1] totals,
):
    """Add each feature to `forms[bin]` and `totals[bin]`. Only the tags that it has a count with cost anything.

    Feature i is in text `texts[i]`, and has the counts of row `rows[i]`. In a row, column 0 counts all the
    texts, and column k + 1 those with tag k. `own[text]`, if given, is taken out of the row first. A feature
    that is then in fewer than `least` texts is unknown.
    """
    cdef float[:, ::1] values = np.empty((len(shares), 3), np.float32)
    cdef bint leaves_out = own is not None
    cdef Py_ssize_t i, j, form, first, size, tag
    cdef int64_t count, total
    cdef float n, t, expected, absent_lift, lift, gain, attention
    cdef float* out
    with nogil:
        for i in range(rows.shape[0]):
            first = starts[rows[i]]
            size = starts[rows[i] + 1] - first - 1
            if size < 0 or cells[first, 0] != 0:
                continue
            total = <int64_t>cells[first, 1] - (own[texts[i], 0] if leaves_out else 0)
            if total < least:
                continue
            t = total
            absent_lift = logf(1 + t / 10)
            attention = 0
            for j in range(size):
                tag = cells[first + 1 + j, 0] - 1
                count = <int64_t>cells[first + 1 + j, 1] - (own[texts[i], tag + 1] if leaves_out else 0)
                n = min(max(count, 0), total)
                expected = shares[tag] * t
                values[j, 0] = logf(1 + n / (10 * shares[tag]))
                values[j, 1] = n / (t + 10)
                values[j, 2] = 0
                if n > expected:
                    lift, gain = values[j, 0] - absent_lift, (n - expected) / (t + 10)
                    values[j, 2] = logf((n + 2) / (expected + 2))
                    attention += lift * gain
                    out = &forms[bins[i], tag, 0]
                    out[6], out[7], out[8] = max(out[6], lift), max(out[7], gain), max(out[8], values[j, 2])
            attention *= attention
            for j in range(size):
                out = &forms[bins[i], cells[first + 1 + j, 0] - 1, 0]
                for form in range(3):
                    out[form] += values[j, form]
                    out[3 + form] += attention * values[j, form]
            out = &totals[bins[i], 0]
            out[0] += 1
            out[1] += attention
            out[2] += absent_lift
            out[3] += t / (t + 10)
            out[4] += attention * absent_lift
            out[5] += attention * t / (t + 10)
