"""When a tuning is out of date: the one rule that models and filters share."""

from collections.abc import Mapping

from pusu.features.items import Label

RETUNE_SHARE = 0.1
FEW_LABELS = 8  # up to this many, each label's own growth is a reason to retune


def retuning_is_due(tuned_on: Mapping[Label, int], now: Mapping[Label, int], changes: int) -> bool:
    """Whether a tenth of the examples, or of one label's among few labels, have come or gone.

    `tuned_on` and `now` are the examples per label at the last tuning and at present. `changes` is how many
    examples were learned or forgotten in between.
    """
    if not changes:
        return False
    if changes >= RETUNE_SHARE * sum(tuned_on.values()):
        return True
    if len(now) > FEW_LABELS:
        return False
    for label in {*tuned_on, *now}:
        before = tuned_on.get(label, 0)
        if abs(now.get(label, 0) - before) >= RETUNE_SHARE * before:
            return True
    return False
