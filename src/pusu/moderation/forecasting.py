"""A filter's forecast for the comments that its sites really send.

The lessons of a review queue are the hard cases, so a forecast from them holds several times too many good
comments, and passes too few bad ones. The scores of the latest comments have no such slant. Moderators say
which of the held ones were bad, and a logistic curve through those decisions stands in for the rest.
"""

import numpy as np
from numpy import ndarray

from pusu.filter.filter import Filter
from pusu.model.tuning.regression import Problem, solve
from pusu.model.verdicts.forecast import ScoredTexts
from pusu.model.verdicts.summary import Summary
from pusu.moderation.activity import recent_scores

FEWEST_SCORES = 50
_FARTHEST = 10.0  # log-odds; one surprise from further out would flatten the curve
# The curve's intercept and slope. Held comments span too few scores to say much about the slope.
_EXPECTED, _SPREAD = np.array([0.0, 1.0]), np.array([2.0, 0.3])


def live_summary(filter: Filter) -> Summary:
    """The filter's summary, whose forecast is for its sites' latest comments once there are enough."""
    summary = filter.summary()
    scores = recent_scores(filter.ledger, summary.examples)
    if len(scores) < FEWEST_SCORES:
        return summary
    log_odds, is_unsure, rulings = map(np.array, zip(*scores, strict=True))
    is_decided, is_bad = rulings != "", rulings == "block"
    chances = _chances_of_bad(np.clip(log_odds, -_FARTHEST, _FARTHEST), is_decided, is_bad)
    return summary.for_texts(ScoredTexts(log_odds, is_unsure > 0, np.where(is_decided, is_bad, chances)))


def _chances_of_bad(log_odds: ndarray, is_sample: ndarray, is_bad: ndarray) -> ndarray:
    inputs = np.column_stack([np.ones_like(log_odds), log_odds])
    weights = _EXPECTED
    if size := int(is_sample.sum()):
        problem = Problem(
            inputs=inputs[None, is_sample].astype(np.float32),
            base=np.zeros((2, size)),
            truth=is_bad[is_sample].astype(int),
            importance=np.ones(size),
            expected=_EXPECTED,
            penalty=np.diag(_SPREAD**-2),
            floors=np.array([-np.inf, 0.0]),
        )
        weights = solve(problem).weights
    chances: ndarray = np.exp(-np.logaddexp(0, -inputs @ weights))
    return chances
