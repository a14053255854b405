"""The measures of a classifier, each worked out from arrays with one entry per prediction."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

CALIBRATION_BINS = 10


class LabelScore(NamedTuple):
    examples: int
    precision: float
    recall: float
    f1: float
    false_positives: int  # other texts that were given this label
    false_negatives: int  # texts of this label that were given another


class Bin(NamedTuple):
    """The predictions whose top probability falls in one tenth of the scale."""

    examples: int
    probability: float
    accuracy: float


class Automation(NamedTuple):
    """Deciding only the texts at `threshold` or above settles `share` of them at `accuracy` or better."""

    accuracy: float
    share: float
    threshold: float | None


class Curve(NamedTuple):
    recall: Floats
    precision: Floats
    average_precision: float


def confusion_matrix(true: NDArray[Any], predicted: NDArray[Any], labels: int) -> Integers:
    return np.bincount(true * labels + predicted, minlength=labels * labels).reshape(labels, labels)


def label_scores(confusion: Integers) -> list[LabelScore]:
    """A ratio with nothing to divide by is 0, as in scikit-learn."""
    columns = (confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0))
    return [
        LabelScore(
            true,
            hits / max(said, 1),
            hits / max(true, 1),
            2 * hits / max(true + said, 1),
            said - hits,
            true - hits,
        )
        for hits, true, said in zip(*(column.tolist() for column in columns), strict=True)
    ]


def reliability(probability: Floats, right: Flags) -> list[Bin]:
    place = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (place == number for number in np.unique(place))
    return [Bin(int(m.sum()), float(probability[m].mean()), float(right[m].mean())) for m in members]


def calibration_error(bins: list[Bin]) -> float:
    gaps = sum(each.examples * abs(each.probability - each.accuracy) for each in bins)
    return gaps / sum(each.examples for each in bins)


def automation(probability: Floats, right: Flags, accuracy: float) -> Automation:
    thresholds, taken, hits = _sweep(probability, right)
    good_enough = np.flatnonzero(hits / taken >= accuracy)
    if not len(good_enough):
        return Automation(accuracy, 0.0, None)
    last = good_enough[-1]
    return Automation(accuracy, float(taken[last] / len(right)), float(thresholds[last]))


def precision_recall(probability: Floats, positive: Flags) -> Curve:
    _, taken, hits = _sweep(probability, positive)
    recall, precision = hits / hits[-1], hits / taken
    return Curve(recall, precision, float(np.diff(recall, prepend=0) @ precision))


def _sweep(probability: Floats, hit: Flags) -> tuple[Floats, Integers, Integers]:
    """Each threshold from the top, with the predictions and hits that reach it. Ties cannot be parted."""
    order = np.argsort(-probability)
    ranked = probability[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return ranked[ends], ends + 1, np.cumsum(hit[order], dtype=np.int64)[ends]
