"""What the blend hands to its compiled loops."""

from typing import NamedTuple

from numpy import ndarray


class Terms(NamedTuple):
    """The arrays that the compiled loops read."""

    columns: ndarray  # for each label's number, its class
    totals: ndarray  # [families, labels]
    family_totals: ndarray
    effective_labels: float  # K
    least_share: float
    alpha: float
    balance: ndarray  # [families, labels]: what turns a count n into m
    coefficients: ndarray  # [families, forms]
    drift: ndarray  # [families, classes]
    bias: ndarray
    log_prior: ndarray  # the score of an item with no known feature
    is_token: ndarray  # for each family
    masked: ndarray
    least_count: int
