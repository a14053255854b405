"""Where `block` and `review` begin, as log-odds of the flagged labels, from held-out scores."""

import math
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.items import Label
from pusu.model.options import Options
from pusu.model.tuning.histogram import Histogram, quantiles

FEWEST_GOOD = 20  # with fewer good examples than this, in all or in a script, nothing is blocked
FEWEST_BAD = 5
NEVER = 1e300  # infinity, which JSON lacks


class Thresholds(NamedTuple):
    """A text is blocked above `block`, and passed at or under `review`."""

    flagged: list[Label]  # the labels that these were set for
    block: float = NEVER
    review: float = -NEVER
    withdrawn: bool = False  # whether the model has changed too much for `block` to hold
    holds_as_base: bool = False  # whether `review` holds no more than the base would, whatever its budget


def flagged_log_odds(joint: ndarray, is_flagged: ndarray) -> ndarray:
    """For each row of scores, the log-odds of the flagged classes, which are some but not all."""
    bad = np.logaddexp.reduce(joint[:, is_flagged], axis=1)
    good = np.logaddexp.reduce(joint[:, ~is_flagged], axis=1)
    log_odds: ndarray = bad - good
    return log_odds


def thresholds_for(flagged: list[Label], histogram: Histogram, options: Options) -> Thresholds:
    """The thresholds that keep the options' two budgets.

    Unless max_missed is set, a model with a base holds no more good texts than the base would.
    """
    is_good = ~histogram.is_bad & (histogram.believed > 0)
    is_bad = histogram.is_bad & (histogram.believed > 0)
    if histogram.bad_tested < FEWEST_BAD or not (is_good.any() and is_bad.any()):
        return Thresholds(flagged)
    good, good_shares = histogram.log_odds[is_good], histogram.believed[is_good]
    bad, bad_shares = histogram.log_odds[is_bad], histogram.believed[is_bad]
    block, review = NEVER, -NEVER
    if histogram.good_tested >= FEWEST_GOOD and options.max_false_positives:
        block = _block_threshold(good, good_shares, histogram.good_tested, options.max_false_positives)
    if options.max_missed:
        review = _review_threshold(bad, bad_shares, histogram.bad_tested, options.max_missed)
        if options.method == "auto":
            review = max(review, _surely_good(bad, bad_shares, histogram.bad_tested, options.max_missed))
        review = min(review, 0.0)
    if histogram.base_passes is not None and options.max_missed == Options.max_missed:
        as_base = min(float(quantiles(good, good_shares, [histogram.base_passes])[0]), 0.0)
        if as_base > review:
            return Thresholds(flagged, block, as_base, holds_as_base=True)
    return Thresholds(flagged, block, review)


def _review_threshold(bad: ndarray, weights: ndarray, tested: int, budget: float) -> float:
    """A score under which at most `budget` of the bad texts can be expected to fall."""
    threshold = -_upper_quantile(-bad, weights, tested, budget)
    if (
        budget * tested > 1
    ):  # the examples reach that far, so one stray must not stretch the tail far past them
        threshold = max(threshold, float(quantiles(bad, weights, [budget])[0]) - 1)
    return threshold


def _surely_good(bad: ndarray, weights: ndarray, tested: int, budget: float) -> float:
    """A score that passes however the bad examples' tail is extrapolated: a risk of a tenth of the budget.

    A review queue teaches only the hard bad texts, since the plain ones are blocked. That skews their
    quantiles, but not the probabilities. The margin narrows as the examples grow.
    """
    (three_budgets,) = quantiles(bad, weights, [min(3 * budget, 1)])
    return min(math.log(budget / 10) - 20 / tested, float(three_budgets))


def _block_threshold(good: ndarray, weights: ndarray, tested: int, budget: float) -> float:
    """A score that at most `budget` of the good texts can be expected to pass."""
    # On few examples the extrapolated tail can overshoot what any text scores. It is enough to be above every
    # good example, and as sure as the budget is strict, with a margin that widens as they get fewer.
    (highest,) = quantiles(good, weights, [1 - 0.5 / tested])
    enough = max(float(highest) + 1, math.log(1 / budget) + 200 / tested)
    least = math.log(0.01 / budget)  # however far apart the examples lie
    return max(min(_upper_quantile(good, weights, tested, budget), enough), least)


def _upper_quantile(scores: ndarray, weights: ndarray, tested: int, share: float) -> float:
    """The score that only `share` of such scores exceed, erring high by one standard error.

    Where too few of the `tested` examples lie that far out, it is extrapolated along an exponential tail.
    """
    expected = share * tested
    if expected >= 10:
        allowed = expected - math.sqrt(expected)
        return float(quantiles(scores, weights, [1 - allowed / tested])[0])
    tail = min(max(10, tested // 50), tested - 1, 40)
    (start,) = quantiles(scores, weights, [1 - tail / tested])
    scale = np.average(np.maximum(scores - start, 0), weights=weights) * tested / tail
    return float(start + scale * math.log((tail + 1) / expected) * (1 + 1 / math.sqrt(tail)))
