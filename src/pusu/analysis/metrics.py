"""The measures of a classifier, each worked out from arrays with one entry per prediction."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pusu.features.items import Label

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

CALIBRATION_BINS = 10


class LabelScore(NamedTuple):
    """How well one label is given."""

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
    """Precision against recall, as the threshold falls."""

    recall: Floats
    precision: Floats
    average_precision: float


def confusion_matrix(true: NDArray[Any], predicted: NDArray[Any], labels: int) -> Integers:
    """Rows are the true labels' numbers, and columns the predicted ones."""
    return np.bincount(true * labels + predicted, minlength=labels * labels).reshape(labels, labels)


def label_score(hits: int, true: int, said: int) -> LabelScore:
    """Of a label that `true` texts have and `said` were given. A ratio with nothing to divide by is 0."""
    return LabelScore(
        examples=true,
        precision=hits / max(said, 1),
        recall=hits / max(true, 1),
        f1=2 * hits / max(true + said, 1),
        false_positives=said - hits,
        false_negatives=true - hits,
    )


def label_scores(confusion: Integers) -> list[LabelScore]:
    """Each label's score, from the confusion matrix."""
    hits, true, said = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return list(map(label_score, hits.tolist(), true.tolist(), said.tolist()))


def macro_f1(scores: Iterable[LabelScore]) -> float:
    """The mean F1 of the labels that any text has or was given, as in scikit-learn."""
    met = [score.f1 for score in scores if score.examples or score.false_positives]
    return sum(met) / max(len(met), 1)


def worst_first(scores: Mapping[Label, LabelScore]) -> list[Label]:
    """The labels that any text has or was given, by rising F1; of equals, most mistakes first."""
    met = {label: score for label, score in scores.items() if score.examples or score.false_positives}
    return sorted(
        met, key=lambda label: (met[label].f1, -met[label].false_negatives - met[label].false_positives)
    )


def independent_trials(right: Flags, units: NDArray[Any]) -> float:
    """How many independent tests would tell as much as these, of which those in one unit go together.

    It lies between the numbers of units and of tests, by how alike the results within a unit are.
    """
    _, unit_of, sizes = np.unique(units, return_inverse=True, return_counts=True)
    accuracy = right.mean()
    variance = np.sum((np.bincount(unit_of, right) - accuracy * sizes) ** 2) / len(right) ** 2
    if variance < 1e-18 or len(sizes) == len(right):
        return len(sizes)
    variance *= len(sizes) / (len(sizes) - 1)
    return float(np.clip(accuracy * (1 - accuracy) / variance, len(sizes), len(right)))


def sign_test(wins: int, losses: int) -> float:
    """The exact two-sided p-value of so uneven a split of fair coin tosses, as in McNemar's test."""
    tosses, fewer = wins + losses, min(wins, losses)
    heads = np.arange(1, fewer + 1)
    log_ways = np.concatenate([[0.0], np.cumsum(np.log((tosses - heads + 1) / heads))])
    return min(1.0, 2 * float(np.exp(np.logaddexp.reduce(log_ways) - tosses * np.log(2))))


def reliability(probability: Floats, right: Flags) -> list[Bin]:
    """The bins that hold any prediction."""
    place = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (place == number for number in np.unique(place))
    return [Bin(int(m.sum()), float(probability[m].mean()), float(right[m].mean())) for m in members]


def calibration_error(bins: list[Bin]) -> float:
    """The gap between how sure and how right, weighted by the bins' sizes."""
    gaps = sum(each.examples * abs(each.probability - each.accuracy) for each in bins)
    return gaps / sum(each.examples for each in bins)


def automation(probability: Floats, right: Flags, accuracy: float) -> Automation:
    """The lowest threshold at which the predictions that reach it have this accuracy."""
    thresholds, taken, hits = _sweep(probability, right)
    good_enough = np.flatnonzero(hits / taken >= accuracy)
    if not len(good_enough):
        return Automation(accuracy, 0.0, None)
    last = good_enough[-1]
    return Automation(accuracy, float(taken[last] / len(right)), float(thresholds[last]))


def precision_recall(probability: Floats, positive: Flags) -> Curve:
    """The curve of one label, from its probabilities and the texts that have it."""
    _, taken, hits = _sweep(probability, positive)
    recall, precision = hits / hits[-1], hits / taken
    return Curve(recall, precision, float(np.diff(recall, prepend=0) @ precision))


def _sweep(probability: Floats, hit: Flags) -> tuple[Floats, Integers, Integers]:
    """Each threshold from the top, with the predictions and hits that reach it. Ties cannot be parted."""
    order = np.argsort(-probability)
    ranked = probability[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    return ranked[ends], ends + 1, np.cumsum(hit[order], dtype=np.int64)[ends]
