"""Whether groups can be told apart at all: the error of a model on entries that it has not learned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis import splits
from pusu.analysis.dataset import copy_key
from pusu.analysis.metrics import Floats
from pusu.model.classifier import Classifier
from pusu.model.tuning.intervals import wilson

FOLDS = 5
MOST_REPEATS = 3
REPEAT_BUDGET = 500_000  # characters; the folds of a smaller corpus are dealt several times
SAMPLED = 4000  # entries in all, shared equally between the groups
LARGE_GROUP = 300  # if every group has this many entries, half of them are enough to learn from
MIN_ENTRIES = 5
# Folds share their training entries, so their errors vary more than those of independent trials would.
DEPENDENCE = 1.5


class Separation(NamedTuple):
    """The error is the mean of the groups' own, so a large group counts no more than a small one."""

    error_rate: float
    interval: tuple[float, float]
    guessing: float
    verdict: str  # "different", "no real difference" or "too few entries"
    scheme: str


def separation(texts: list[str], groups: Sequence[int], options: dict[str, Any], seed: int) -> Separation:
    """`groups` numbers each text's group from 0, and `options` are those of the model."""
    rng, codes = splits.generator(seed), np.array(groups)
    sizes = np.bincount(codes)
    most = max(LARGE_GROUP, SAMPLED // len(sizes))
    rows = np.concatenate([rng.permutation(np.flatnonzero(codes == g))[:most] for g in range(len(sizes))])
    folds = 2 if sizes.min() >= LARGE_GROUP else FOLDS
    scheme = f"{folds}-fold cross-validation" + f" on {len(rows):,} of them" * (len(rows) < len(codes))
    codes = codes[rows]
    wrong = _by_folds([texts[row] for row in rows], codes, folds, options, rng)

    tested = np.bincount(codes)
    error = float(np.mean(np.bincount(codes, wrong) / tested))
    trials = len(tested) ** 2 / float(np.sum(1 / tested)) / DEPENDENCE
    low, high = wilson(error * trials, trials)
    guessing = 1 - 1 / len(sizes)
    verdict = "different" if high < guessing else "no real difference"
    return Separation(
        error, (low, high), guessing, verdict if sizes.min() >= MIN_ENTRIES else "too few entries", scheme
    )


def _by_folds(
    texts: list[str], codes: splits.Rows, fold_count: int, options: dict[str, Any], rng: np.random.Generator
) -> Floats:
    """For each text, the share of the deals in which it was placed wrongly."""
    # An entry that two groups have stays in one fold: learned for one, it would be wrong for the other.
    _, originals, original_of = np.unique(list(map(copy_key, texts)), return_index=True, return_inverse=True)
    order = np.argsort(originals)  # the keys differ from run to run, and the folds must not
    repeats = min(MOST_REPEATS, 1 + REPEAT_BUDGET // (1 + sum(map(len, texts))))
    wrong, folds = np.zeros(len(texts)), np.empty(len(originals), np.intp)
    for _ in range(repeats):
        folds[order] = splits.fold_numbers(codes[originals[order]].tolist(), fold_count, rng)
        for fold in np.unique(folds):
            held_out = folds[original_of] == fold
            test, train = np.flatnonzero(held_out), np.flatnonzero(~held_out)
            model = Classifier(**options).fit([texts[row] for row in train], codes[train].tolist())
            probabilities = np.zeros((len(test), codes.max() + 1))
            probabilities[:, np.array(model.classes_, int)] = model.predict_proba(
                [texts[row] for row in test]
            )
            wrong[test] += _mistakes(probabilities, codes[test]) / repeats
    return wrong


def _mistakes(probabilities: Floats, codes: splits.Rows) -> Floats:
    """1 for a wrong answer, and what a guess would cost for a tie."""
    best = probabilities == probabilities.max(axis=1, keepdims=True)
    mistakes: Floats = 1 - best[np.arange(len(codes)), codes] / best.sum(axis=1)
    return mistakes
