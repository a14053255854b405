"""Figures of merit, in percent, worked out apart from pusu's own; and tables to print them in."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Result(NamedTuple):
    accuracy: float
    macro_f1: float
    calibration_error: float | None


def macro_f1(truth: Sequence[str], guesses: Sequence[str]) -> float:
    from sklearn.metrics import f1_score  # not at the top, where it would add to the memory that is measured

    return 100 * f1_score(truth, guesses, average="macro")


def score(truth: Sequence[str], guesses: Sequence[str], confidence: np.ndarray | None) -> Result:
    """Calibration error is the gap between confidence and hit rate, over ten equal bins, weighted by size."""
    right = np.array(truth) == np.array(guesses)
    error = None
    if confidence is not None:
        gaps = np.bincount(np.minimum(confidence * 10, 9).astype(int), confidence - right)
        error = 100 * np.abs(gaps).sum() / len(right)
    return Result(100 * right.mean(), macro_f1(truth, guesses), error)


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print(flush=True)
