"""Seeded ways to part the rows that are learned from those that are tested.

A unit is a set of rows that stay on one side: the copies of a text, or a group. `units` numbers each row's.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pusu.errors import OptionError

Rows = NDArray[np.intp]


class Split(NamedTuple):
    """One round's rows."""

    train: Rows
    test: Rows


def generator(seed: int) -> np.random.Generator:
    """The random numbers of a seed, once it is checked."""
    require_whole("seed", seed, 0)
    return np.random.default_rng(seed)


def require_whole(name: str, value: object, least: int) -> None:
    """Refuse an option that is not a whole number from `least`."""
    if not isinstance(value, int | np.integer) or value < least:
        raise OptionError(f"{name} must be a whole number, {least} or more, not {value!r}")


def numbered(values: Sequence[Hashable]) -> Rows:
    """For each value a number from 0, in the order in which values first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)


def fold_numbers(
    labels: Sequence[Hashable], folds: int, rng: np.random.Generator, units: Rows | None = None
) -> Rows:
    """A fold for each row. Units are dealt out like cards, so that each fold gets its share of each label."""
    _, first_rows, unit_of, sizes = np.unique(
        np.arange(len(labels)) if units is None else units,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    order = np.lexsort((rng.random(len(sizes)), -np.log2(sizes).astype(int), numbered(labels)[first_rows]))
    numbers = np.empty(len(sizes), np.intp)
    numbers[order] = np.arange(len(sizes)) % folds
    return numbers[unit_of]


def by_folds(
    labels: Sequence[Hashable], units: Rows, folds: int, rng: np.random.Generator
) -> Iterator[Split]:
    """One deal of cross-validation: each row is tested once."""
    numbers = fold_numbers(labels, folds, rng, units)
    for fold in range(folds):
        yield Split(np.flatnonzero(numbers != fold), np.flatnonzero(numbers == fold))


def by_holdout(units: Rows, size: int, rng: np.random.Generator) -> Split:
    """`size` rows of random units. Where the last unit has more rows than are wanted, those sit out."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    turn = rng.permutation(len(distinct))[unit_of]
    order = np.argsort(turn, kind="stable")
    last_turn = min(turn[order[size - 1]], len(distinct) - 2)  # some unit must be left to learn from
    tested = order[:size]
    return Split(np.flatnonzero(turn > last_turn), np.sort(tested[turn[tested] <= last_turn]))


def periods(times: NDArray[np.float64], most: int) -> Rows:
    """For each row, the number of its period: up to `most` of about equal size, with equal times in one.

    A row whose time is NaN has the number -1.
    """
    is_dated = ~np.isnan(times)
    if not is_dated.all():
        period = np.full(len(times), -1)
        period[is_dated] = periods(times[is_dated], most)
        return period
    distinct, moment_of, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(distinct) <= most:
        return moment_of
    middles = np.cumsum(sizes) - sizes / 2
    _, numbers = np.unique((middles * most / len(times)).astype(np.intp), return_inverse=True)
    return numbers[moment_of]
