"""What the held-out scores of the tuning sample say of a model: its accuracy, and how its scores lie."""

from typing import NamedTuple

import numpy as np

from pusu.model.methods.scorer import Scorer, Scores
from pusu.model.tuning.histogram import Histogram
from pusu.model.tuning.thresholds import flagged_log_odds
from pusu.model.tuning.tuning_set import TuningSet
from pusu.model.tuning.wrong_lessons import chance_of_being_wrong, looks_wrong


class Assessment(NamedTuple):
    """The fields of `Calibration` that are measured."""

    accuracy: float
    balanced_accuracy: float
    tested: float
    histogram: Histogram
    wrong_lessons: int


def assess(scorer: Scorer, tuning_set: TuningSet, scores: Scores) -> Assessment:
    """From the held-out scores of the tuning set's examples."""
    truth, weights = tuning_set.truth, tuning_set.weights
    is_flagged = np.array([label in scorer.flagged for label in scorer.classes.labels])
    tested = min(weights.sum() ** 2 / (weights**2 / tuning_set.importance).sum(), scorer.examples.sum())
    guesses = scores.joint.argmax(1)
    log_probabilities = scores.joint - scores.joint.max(1, keepdims=True)
    log_probabilities -= np.log(np.exp(log_probabilities).sum(1, keepdims=True))
    top = log_probabilities.max(1)
    confidence = top - np.log(np.maximum(-np.expm1(top), 1e-16))

    is_bad = is_flagged[truth]
    if is_flagged.any() and not is_flagged.all():
        sides = is_flagged.astype(int)
        log_odds = flagged_log_odds(scores.joint, is_flagged)
        believed = 1 - chance_of_being_wrong(log_odds, is_bad, weights)
    else:
        sides = np.arange(len(is_flagged))
        log_odds, believed = np.zeros(len(truth)), np.ones(len(truth))

    hits = np.bincount(sides[truth], weights * (sides[guesses] == sides[truth]))
    sizes = np.bincount(sides[truth], weights)
    return Assessment(
        accuracy=float(np.average(guesses == truth, weights=weights)),
        balanced_accuracy=float(np.mean(hits[sizes > 0] / sizes[sizes > 0])),
        tested=float(tested),
        histogram=Histogram.of(
            is_bad, log_odds, confidence, scores.known > 0, scores.scripts, weights * believed
        ),
        wrong_lessons=round(weights @ looks_wrong(log_probabilities, truth, is_flagged)),
    )
