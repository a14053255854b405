"""One source's part in one item's score. It is kept in arrays, since a long text has millions of features."""

from collections.abc import Sequence
from typing import NamedTuple

from numpy import ndarray

from pusu.features.items import Label

UNKNOWN = -1  # the row of a feature that the model has never seen
IGNORED = -2  # and of one that it knows and was told to leave out


class Feature(NamedTuple):
    """What a row of evidence stands for."""

    name: str
    kind: str
    field: str
    counts: dict[Label, int] | None = None  # how often it was learned with each label


class Occurrences(NamedTuple):
    """Where the features of one family stand in an item, with repeats."""

    field: str
    kind: str
    rows: ndarray  # each one's row of evidence, or UNKNOWN or IGNORED
    spans: ndarray  # [occurrences, 2]: characters of a string, or positions in a token list


class Contributions(NamedTuple):
    """Rows of evidence, and where they stand in the item."""

    weights: ndarray  # [rows, classes]: what each adds to each class's score
    features: Sequence[Feature]
    occurrences: Sequence[Occurrences] = ()
    unspaced: ndarray | None = None  # which rows are a run of Han or other characters written without spaces
    source: str = "lessons"  # or "base"
    bias: ndarray | float = 0.0  # what the source adds besides, whatever the item holds


def one_row(feature: Feature, weights: ndarray) -> Contributions:
    """Evidence that belongs to the item as a whole, and to no place in its text."""
    return Contributions(weights[None], [feature])
