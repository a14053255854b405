"""Where `block` and `review` begin, as log-odds of the flagged labels, from held-out scores."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.items import Label

FEWEST_GOOD = 20  # with fewer good examples than this, in all or in a script, nothing is blocked
FEWEST_BAD = 5
NEVER = 1e300  # infinity, which JSON lacks


class Thresholds(NamedTuple):
    flagged: list[Label]  # the labels that these were set for
    block: float = NEVER
    review: float = -NEVER


def flagged_log_odds(joint: ndarray, flagged: ndarray) -> ndarray:
    """`flagged` marks some of the classes, but not all."""
    odds: ndarray = np.logaddexp.reduce(joint[:, flagged], axis=1) - np.logaddexp.reduce(
        joint[:, ~flagged], axis=1
    )
    return odds


def block_threshold(good: ndarray, good_importance: ndarray, bad_count: int, budget: float) -> float:
    """A score that at most `budget` of the good texts can be expected to pass."""
    if len(good) < FEWEST_GOOD or bad_count < FEWEST_BAD or budget == 0:
        return NEVER
    # On few examples the extrapolated tail can overshoot what any text scores. It is enough to be above every
    # good example, and as sure as the budget is strict, with a margin that widens as they get fewer.
    enough = max(float(good.max()) + 1, math.log(1 / budget) + 200 / len(good))
    least = math.log(0.01 / budget)  # however far apart the examples lie
    return max(min(_upper_quantile(good, good_importance, budget), enough), least)


def review_threshold(bad: ndarray, bad_importance: ndarray, budget: float) -> float:
    """A score under which at most `budget` of the bad texts can be expected to fall."""
    if len(bad) < FEWEST_BAD or budget == 0:
        return -NEVER
    return min(-_upper_quantile(-bad, bad_importance, budget, caution=0.0), 0.0)


def _upper_quantile(scores: ndarray, importance: ndarray, share: float, caution: float = 1.0) -> float:
    """The score that only `share` of such scores exceed, erring high by `caution` standard errors.

    Where too few examples lie that far out, it is extrapolated along an exponential tail.
    """
    order = np.argsort(-scores, kind="stable")
    scores, importance = scores[order], importance[order]
    above = np.cumsum(importance) * len(scores) / importance.sum()  # in examples
    expected = share * len(scores)
    if expected >= 10:
        place = int(np.searchsorted(above, expected - caution * math.sqrt(expected), "right"))
        return float(scores[min(place, len(scores) - 1)])
    tail = min(max(10, len(scores) // 50), len(scores) - 1, 40)
    scale = float(np.average(scores[:tail] - scores[tail], weights=importance[:tail]))
    return float(scores[tail] + scale * math.log(above[tail] / expected) * (1 + caution / math.sqrt(tail)))
