"""How far a measured rate can be trusted."""

import math

Z_95 = 1.959964


def wilson(hits: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval for `hits` successes in `n` trials."""
    if n <= 0:
        return 0.0, 1.0
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    margin = Z_95 * math.sqrt(max(hits * (n - hits), 0) / n + Z_95**2 / 4) / (n + Z_95**2)
    return centre - margin if hits > 0 else 0.0, centre + margin if hits < n else 1.0
