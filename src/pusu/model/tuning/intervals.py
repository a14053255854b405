"""How far a measured rate can be trusted."""

import math
from typing import NamedTuple

Z_95 = 1.959964
Z_99_5 = 2.576  # one-sided
MOST_EXCESS = 0.08  # how far an expected accuracy may lie above the truth, one time in 200
WIDEST = 0.32  # with a wider interval, the figure that is safe to claim is 15 points or more too low
MOST_SLACK = 0.15  # three examples of each label are past this, and four within it


class ExpectedAccuracy(NamedTuple):
    """The accuracy that a model may claim, and its 95% interval."""

    accuracy: float
    interval: tuple[float, float]


def wilson(hits: float, n: float, z: float = Z_95) -> tuple[float, float]:
    """Wilson's interval for `hits` successes in `n` trials: by default, that of 95%."""
    if n <= 0:
        return 0.0, 1.0
    centre = (hits + z**2 / 2) / (n + z**2)
    margin = z * math.sqrt(max(hits * (n - hits), 0) / n + z**2 / 4) / (n + z**2)
    low = centre - margin if hits > 0 else 0.0
    high = centre + margin if hits < n else 1.0
    return low, high


def expected_accuracy(measured: float | None, tested: float, slack: float) -> ExpectedAccuracy | None:
    """What an accuracy that was measured on `tested` independent examples earns, or None if it is nothing.

    `slack` is how far the measurement may fall short because its examples were left out of small labels. On
    a few dozen examples a measurement can be lucky by more than MOST_EXCESS, and so less is claimed.
    """
    if measured is None or slack > MOST_SLACK:
        return None
    low, high = wilson(measured * tested, tested)
    if high - low > WIDEST:
        return None
    surely = wilson(measured * tested, tested, Z_99_5)[0]
    accuracy = min(measured, surely + MOST_EXCESS, (tested + 1) / (tested + 2))
    return ExpectedAccuracy(accuracy, (min(low, accuracy), min(high + slack, 1.0)))
