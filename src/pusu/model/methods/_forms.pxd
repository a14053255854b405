# The blend's forms: what one feature's row of counts says about each label. blend.py explains them.

from libc.math cimport logf, sqrt, sqrtf

cdef enum:
    FORMS = 11
    BY_COUNT = 4  # the first forms are scaled by the text's number of known features, the rest by its spread

cdef struct Shape:  # what a row's forms share
    float labels  # K
    float total  # t, the row's sum
    float balanced  # T, its sum once each count is divided by K times its label's share
    float present  # how many labels it has
    float squares  # the sum of the balanced counts' squares
    # Worked out from those by `finish`:
    float over_p, over_q, over_r, over_root, over_present
    float concentration  # s
    float log_total  # l
    float absent_w  # w for a label with no count


cdef inline void finish(Shape* row) noexcept nogil:
    cdef float one = 1, K = row.labels, T = row.balanced
    row.over_p, row.over_q, row.over_r = one / (T + 2), one / (T + 10), row.total / (T * (row.total + 2))
    row.over_root, row.over_present = one / sqrtf(row.total), one / row.present
    row.concentration = (row.squares + (T + 1) * (4 / K)) * row.over_p * row.over_p
    row.log_total = logf(one + row.total)
    row.absent_w = -logf(one + T * (one / (3 * K)))


cdef inline void forms(const Shape* row, float m, float* out) noexcept nogil:
    """Each form for a label with the balanced count m, less its value for a label with no count."""
    cdef float one = 1, half = 0.5, s = row.concentration, l = row.log_total
    cdef float L = logf(one + half * row.labels * m), M = logf(one + m * (one / 3))
    cdef float w = M + row.absent_w, r = m * row.over_r
    cdef float absent_p = (2 / row.labels) * row.over_p, p = absent_p + m * row.over_p
    cdef float square = w * max(w, -w) + row.absent_w * row.absent_w
    out[0] = L
    out[1] = L * s * s
    out[2] = m * row.over_q * l
    out[3] = m * row.over_p * s * l
    out[4] = L * s
    out[5] = M * row.over_root
    out[6] = square
    out[7] = square * s * l
    out[8] = (p * p * p * p - absent_p * absent_p * absent_p * absent_p) * l
    out[9] = r * s * s
    out[10] = r * row.over_present


cdef inline float spread_of(const Shape* row) noexcept nogil:
    """How far a feature is from being even across the labels: 0 to nearly 1."""
    return max(row.concentration - 1 / row.labels, <float>0)


cdef inline double count_scale(size_t known) noexcept nogil:
    return 1 / sqrt(1 + known)


cdef inline double spread_scale(double spread) noexcept nogil:
    cdef double root = sqrt(1 + spread)
    return 1 / (root * sqrt(root))
