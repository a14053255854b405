"""The circumstances of an evaluation, apart from what the model said."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis import metrics, splits
from pusu.analysis.dataset import Dataset
from pusu.analysis.evaluate.strata import Strata
from pusu.features.items import Label
from pusu.model.tuning.intervals import wilson

PERIODS = 6


class Slice(NamedTuple):
    """The accuracy on one group, or in one period."""

    name: str
    examples: int
    accuracy: float
    baseline: float  # of always answering the slice's own commonest label


@dataclass
class Trial:
    """`repeated` says for each prediction whether its text also stood in the training part."""

    data: Dataset
    scheme: str  # in words that follow "scored"
    model: Callable[[], Any]  # gives the model under test or, after splitting, one trained on all the data
    model_description: str
    strata: Strata | None
    repeated: list[bool]
    notes: list[str]
    top: int  # how many mistakes are printed
    round_sizes: list[int]
    foreign_labels: Collection[Label] = ()  # those of a test set that the model has never learned

    def about(self) -> dict[str, str]:
        """The data, the model and the method, for a report."""
        return {
            "Data": self.data.description,
            "Model": self.model_description,
            "Method": f"scored {self.scheme}",
        }

    def units(self, rows: splits.Rows) -> splits.Rows:
        """For each prediction, what it is not independent of: its group, or else the copies of its text."""
        if self.strata and self.strata.kind == "group" and len(self.round_sizes) > 1:
            return self.strata.keys[rows].astype(np.intp)
        return self.data.originals[rows]

    def independent_trials(self, rows: splits.Rows, right: metrics.Flags) -> float:
        """Testing the same text again tells little more, so it is never more than the rows tested."""
        return min(metrics.independent_trials(right, self.units(rows)), len(np.unique(rows)))

    def slices(self, rows: splits.Rows, right: metrics.Flags, answers: Sequence[Any]) -> list[Slice]:
        """Periods in their order, or groups worst first. `answers` are the right ones."""
        strata = self.strata
        if strata is None:
            return []
        if strata.kind == "group":
            numbers = np.maximum(strata.keys[rows], -1).astype(np.intp)  # rows without a group are one slice
        elif len(self.round_sizes) > 1:
            numbers = np.repeat(np.arange(len(self.round_sizes)), self.round_sizes)
        else:
            numbers = splits.periods(strata.keys[rows], PERIODS)
        answer_numbers, order = splits.numbered(answers), np.argsort(numbers, kind="stable")
        slices = [
            Slice(
                name=strata.title(rows[members]),
                examples=len(np.unique(rows[members])),
                accuracy=float(right[members].mean()),
                baseline=float(np.bincount(answer_numbers[members]).max() / len(members)),
            )
            for members in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        ]
        if strata.kind == "group":
            # By the upper end of the interval, or groups of one text would head the list.
            slices.sort(key=lambda part: wilson(part.accuracy * part.examples, part.examples)[1])
        return slices
