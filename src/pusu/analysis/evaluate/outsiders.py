"""How well a model keeps apart the texts that fit none of its labels."""

from typing import Any, NamedTuple

import numpy as np

from pusu.analysis.metrics import Flags, Floats

BUDGETS = (0.02, 0.05, 0.10, 0.20)


class Cutoff(NamedTuple):
    """What is set aside, as "none of these" or as unsure, under `predict --unsure-below threshold`."""

    threshold: float
    lost: float  # of the texts that fit a label
    caught: float | None  # of those that fit none


class Outsiders(NamedTuple):
    """The figures for "none of these". A share of no texts is None."""

    examples: int  # predictions of texts that fit no label
    caught: float | None  # the share of them that the model gave its label for such texts
    lost: float  # the share of the other texts that it gave that label
    accuracy_in_scope: float  # on the texts that fit a label
    baseline_in_scope: float
    cutoffs: list[Cutoff]

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {**self._asdict(), "cutoffs": [cutoff._asdict() for cutoff in self.cutoffs]}


def outsiders(
    is_outside: Flags, said_outside: Flags, probability: Floats, right: Flags, true: Any
) -> Outsiders:
    """Each array has an entry per prediction, and `true` numbers the labels. Some text must fit a label."""
    inside = ~is_outside

    def shares(is_set_aside: Flags) -> tuple[float, float | None]:
        caught = float(is_set_aside[is_outside].mean()) if is_outside.any() else None
        return float(is_set_aside[inside].mean()), caught

    confidence = np.where(said_outside, -1.0, probability)
    ranked = np.sort(confidence[inside])
    thresholds = sorted({float(ranked[int(budget * len(ranked))]) for budget in BUDGETS} - {-1.0})
    lost, caught = shares(said_outside)
    return Outsiders(
        examples=int(is_outside.sum()),
        caught=caught,
        lost=lost,
        accuracy_in_scope=float(right[inside].mean()),
        baseline_in_scope=float(np.bincount(true[inside]).max() / inside.sum()),
        cutoffs=[Cutoff(threshold, *shares(confidence < threshold)) for threshold in thresholds],
    )
