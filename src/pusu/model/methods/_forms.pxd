# The blend's forms: what one feature's row of counts says about each label. forms.py explains them.

from libc.math cimport fabsf, sqrt, sqrtf

cdef enum:
    FORMS = 11
    BY_COUNT = 4  # the first forms are scaled by the text's number of known features, the rest by its spread
    LANES = 4

cdef struct Shape:  # what a row's forms share
    float labels  # K
    float total  # t, the row's sum
    float balanced  # T, the sum of its balanced counts
    float present  # how many labels it has
    float squares  # the sum of the balanced counts' squares
    # Worked out from those by `finish`:
    float over_p, over_q, over_r, over_root, over_present
    float concentration  # s
    float log_total  # l
    float absent_w  # w for a label with no count
    float absent_p

# A row's cells are worked on four at a time, in loops that compilers turn into vector instructions.
cdef struct Block:
    unsigned int column[LANES]
    float m[LANES]
    # Worked out from m by `fill`, each less its value for a label with no count:
    float L[LANES]
    float M[LANES]
    float signed_square[LANES]  # w * |w|
    float fourth_power[LANES]  # p ** 4

cdef union Bits:
    float number
    int bits


cdef inline float log_of(float x) noexcept nogil:
    """The logarithm of a number of at least 1, to a float's precision. Unlike `logf`, it vectorizes."""
    cdef Bits split
    split.number = x
    cdef int exponent = (split.bits - 0x3F3504F3) >> 23  # those are the bits of the root of a half
    split.bits -= exponent << 23
    cdef float z = (split.number - <float>1) / (split.number + <float>1), square = z * z
    cdef float series = <float>2 + square * (
        <float>(2.0 / 3) + square * (<float>(2.0 / 5) + square * <float>(2.0 / 7 + 0.005))
    )
    return z * series + <float>exponent * <float>0.6931471805599453


cdef inline void finish(Shape* row) noexcept nogil:
    cdef float one = 1, over_K = one / row.labels, T = row.balanced
    row.over_p = one / (T + <float>2)
    row.over_q = one / (T + <float>10)
    row.over_r = row.total / (T * (row.total + <float>2))
    row.over_root = one / sqrtf(row.total)
    row.over_present = one / row.present
    row.concentration = (row.squares + (T + one) * <float>4 * over_K) * row.over_p * row.over_p
    row.log_total = log_of(one + row.total)
    row.absent_w = -log_of(one + T * over_K * <float>(1.0 / 3))
    row.absent_p = <float>2 * over_K * row.over_p


cdef inline void fill(const Shape* row, Block* block) noexcept nogil:
    cdef float one = 1, half_K = <float>0.5 * row.labels
    cdef float absent_w = row.absent_w, absent_p = row.absent_p, over_p = row.over_p
    cdef float m, M, w, p
    cdef size_t lane
    for lane in range(LANES):
        m = block.m[lane]
        M = log_of(one + m * <float>(1.0 / 3))
        w = M + absent_w
        p = absent_p + m * over_p
        block.L[lane] = log_of(one + half_K * m)
        block.M[lane] = M
        block.signed_square[lane] = w * fabsf(w) + absent_w * absent_w
        block.fourth_power[lane] = (p * p) * (p * p) - (absent_p * absent_p) * (absent_p * absent_p)


cdef inline void factors(const Shape* row, float* out) noexcept nogil:
    """Each form is the product of a part that the whole row shares, which these are, and of a cell's own."""
    cdef float s = row.concentration, l = row.log_total
    out[0] = 1
    out[1] = s * s
    out[2] = row.over_q * l
    out[3] = row.over_p * s * l
    out[4] = s
    out[5] = row.over_root
    out[6] = 1
    out[7] = s * l
    out[8] = l
    out[9] = row.over_r * s * s
    out[10] = row.over_r * row.over_present


cdef inline void cell_parts(const Block* block, size_t lane, float* out) noexcept nogil:
    """The other part of each form."""
    out[0] = out[1] = out[4] = block.L[lane]
    out[2] = out[3] = out[9] = out[10] = block.m[lane]
    out[5] = block.M[lane]
    out[6] = out[7] = block.signed_square[lane]
    out[8] = block.fourth_power[lane]


cdef inline void weigh(const Block* block, const float* weights, float* by_count, float* by_spread) noexcept nogil:
    """Each lane's two sums of weighted forms. `weights` has the row's `factors` times their coefficients."""
    cdef size_t lane
    for lane in range(LANES):
        by_count[lane] = (weights[0] + weights[1]) * block.L[lane] + (weights[2] + weights[3]) * block.m[lane]
        by_spread[lane] = (
            weights[4] * block.L[lane]
            + weights[5] * block.M[lane]
            + (weights[6] + weights[7]) * block.signed_square[lane]
            + weights[8] * block.fourth_power[lane]
            + (weights[9] + weights[10]) * block.m[lane]
        )


cdef inline float spread_of(const Shape* row) noexcept nogil:
    """How far a feature is from being even across the labels: 0 to nearly 1."""
    return max(row.concentration - <float>1 / row.labels, <float>0)


cdef inline double count_scale(size_t known) noexcept nogil:
    return 1 / sqrt(1 + known)


cdef inline double spread_scale(double spread) noexcept nogil:
    cdef double root = sqrt(1 + spread)
    return 1 / (root * sqrt(root))
