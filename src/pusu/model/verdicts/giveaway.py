"""Finding a column that gives the label away, as one that is filled in after the label is known does."""

import math
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.model.evidence.gaussian import GaussianColumn
from pusu.terminal import percent

FEWEST_EXAMPLES = 30
LEAST_ACCURACY = 0.97
MOST_OF_BASELINES_ERROR = 0.1
MOST_VALUES = 20_000
MOST_CELLS = 4_000_000  # values times labels
# Each of these parts a column's rows in its own way. A number has a bucket, a group and a fine group.
VALUE_KINDS = ("category", "number", "group", "fine group")


def giveaway_notes(model: Any) -> list[str]:
    """A warning for each column of a `Classifier` that nearly settles the label by itself.

    It is read from the counts, so the examples need not be kept. A model of one column gets none.
    """
    summary = model.summary()
    if getattr(summary, "baseline", None) is None:  # a tagger's, or that of a model without examples
        return []
    if len(summary.columns) < 2 or summary.examples < FEWEST_EXAMPLES:
        return []
    sizes = model.class_count_[model.class_count_ > 0]
    if len(sizes) < 2:
        return []
    limit = min(MOST_VALUES, MOST_CELLS // len(sizes))
    right: dict[str, int] = {}
    for kind in (*VALUE_KINDS, "token"):
        found = model.feature_counts(2, [kind], limit)
        fields = np.array(found.fields)
        for column in set(found.fields):
            rule = _right_by_words if kind == "token" else _right_by_values
            right[column] = max(right.get(column, 0), rule(found.counts[fields == column], sizes))
    with model.reading() as trained:
        taught = trained.counts.classes().numbers
        for source in trained.counts.sources.values():
            if isinstance(source, GaussianColumn):
                right[source.name] = _right_by_moments(source.selected(taught).moments)
    least = max(LEAST_ACCURACY, 1 - MOST_OF_BASELINES_ERROR * (1 - summary.baseline))
    return [
        f"The column {column!r} alone gives the label of {percent(right[column] / summary.examples)} of the"
        f" examples, against a baseline of {percent(summary.baseline)}. If it is filled in only once the"
        " label is known, leave it out: new rows will not score as these do."
        for column in summary.columns
        if right.get(column, 0) >= least * summary.examples
    ]


def _right_by_values(counts: ndarray, sizes: ndarray) -> int:
    """The examples that get their label from the others with their value. `counts` is [values, labels].

    Empty cells and rare values count as one more value, since a column often tells by being filled at all.
    """
    rest = np.maximum(sizes - counts.sum(axis=0), 0)
    ranked = np.sort(np.vstack([counts, rest]), axis=1)
    commonest, next_commonest = ranked[:, -1], ranked[:, -2]
    return int(commonest[commonest - 1 > next_commonest].sum())


def _right_by_moments(moments: ndarray) -> int:
    """The examples that would fall on their own side of the cuts between labels, if the column is normal."""
    sizes, means, squares = moments[:, np.argsort(moments[1])]
    spreads = np.sqrt(squares / np.maximum(sizes - 1, 1))
    gaps = np.diff(means) / np.maximum(spreads[:-1] + spreads[1:], 1e-12)
    strays = np.array([math.erfc(gap / math.sqrt(2)) / 2 for gap in gaps.tolist()])
    return int(sizes.sum() - strays @ (sizes[:-1] + sizes[1:]))


def _right_by_words(counts: ndarray, sizes: ndarray) -> int:
    """The examples that get their label from one word for each label. One label may go by having none."""
    if (counts > sizes).any():  # every occurrence was counted, so these are not numbers of examples
        return 0
    elsewhere = counts.sum(axis=1, keepdims=True) - counts
    missed = sizes - (counts - elsewhere).max(axis=0).clip(min=0)
    return int(sizes.sum() - missed.sum() + missed.max())
