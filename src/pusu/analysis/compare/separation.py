"""Whether groups can be told apart at all: the error of a model on entries that it has not learned."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis import splits
from pusu.analysis.metrics import Floats
from pusu.model.classifier import Classifier
from pusu.model.tuning.copies import first_copies
from pusu.model.tuning.intervals import wilson

FOLDS = 5
MOST_REPEATS = 3
REPEAT_BUDGET = 500_000  # characters; the folds of a smaller corpus are dealt several times
SAMPLED = 4000  # entries in all, shared equally between the groups
LARGE_GROUP = 300  # if every group has this many entries, half of them are enough to learn from
MIN_ENTRIES = 5
# With more groups than this, tuning a model for every fold takes most of the time. The few weights that one
# tuning fits cannot then flatter a guess among so many, so each entry is left out of one model instead.
MANY_GROUPS = 24
MOST_LEFT_OUT = 10_000
# Folds share their training entries, so their errors vary more than those of independent trials would.
DEPENDENCE = 1.5


class Separation(NamedTuple):
    """The error is the mean of the groups' own, so a large group counts no more than a small one."""

    error_rate: float
    interval: tuple[float, float]
    guessing: float
    verdict: str  # "different", "no real difference" or "too few entries"
    scheme: str


def separation(
    texts: list[str], groups: Sequence[int], options: dict[str, Any], seed: int, model: Classifier
) -> Separation:
    """`groups` numbers each text's group from 0. `model` has learned all the texts, with these `options`."""
    rng, codes = splits.generator(seed), np.array(groups)
    sizes = np.bincount(codes)
    most = max(LARGE_GROUP, SAMPLED // len(sizes))
    if len(sizes) > MANY_GROUPS:
        most = max(MIN_ENTRIES, MOST_LEFT_OUT // len(sizes))
    rows = np.concatenate([rng.permutation(np.flatnonzero(codes == g))[:most] for g in range(len(sizes))])
    sample, codes = [texts[row] for row in rows], codes[rows]
    if len(sizes) > MANY_GROUPS:
        scheme, wrong = "leave-one-out", _mistakes(model.leave_one_out(sample, codes.tolist()), codes)
    else:
        folds = 2 if sizes.min() >= LARGE_GROUP else FOLDS
        scheme, wrong = f"{folds}-fold cross-validation", _by_folds(sample, codes, folds, options, rng)
    if len(sample) < len(texts):
        scheme += f" on {len(sample):,} of them"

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
    originals = first_copies(texts)
    repeats = min(MOST_REPEATS, 1 + REPEAT_BUDGET // (1 + sum(map(len, texts))))
    wrong = np.zeros(len(texts))
    for _ in range(repeats):
        for train, test in splits.by_folds(codes.tolist(), originals, fold_count, rng):
            probabilities = np.zeros((len(test), codes.max() + 1))
            if len(train) and len(test):
                model = Classifier(**options).fit([texts[row] for row in train], codes[train].tolist())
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
