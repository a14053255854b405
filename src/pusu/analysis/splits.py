"""Seeded ways to choose the rows that are held out from training."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from pusu.errors import OptionError
from pusu.features.items import Label

Rows = NDArray[np.intp]


def generator(seed: int) -> np.random.Generator:
    require_whole("seed", seed, 0)
    return np.random.default_rng(seed)


def require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise OptionError(f"{name} must be a whole number, {least} or more, not {value!r}")


def fold_numbers(labels: Sequence[Label], folds: int, rng: np.random.Generator) -> Rows:
    """A fold for each row, dealt out like cards so that every fold gets its share of every label."""
    codes: dict[Label, int] = {}
    coded = np.array([codes.setdefault(label, len(codes)) for label in labels])
    order = np.lexsort((rng.random(len(labels)), coded))
    numbers = np.empty(len(labels), np.intp)
    numbers[order] = np.arange(len(labels)) % folds
    return numbers


def by_folds(labels: Sequence[Label], folds: int, repeat: int, rng: np.random.Generator) -> Iterator[Rows]:
    for _ in range(repeat):
        numbers = fold_numbers(labels, folds, rng)
        yield from (np.flatnonzero(numbers == fold) for fold in range(folds))


def by_holdout(rows: int, size: int, repeat: int, rng: np.random.Generator) -> Iterator[Rows]:
    for _ in range(repeat):
        yield np.sort(rng.choice(rows, size, replace=False))


def others(held_out: Rows, rows: int) -> Rows:
    return np.delete(np.arange(rows), held_out)
