"""The record of an evaluation: what was said of each test text, round after round."""

import heapq
from collections import Counter
from collections.abc import Sequence

from pusu.analysis.cases import Case, Grounds, grounds
from pusu.analysis.dataset import Dataset, sorted_labels
from pusu.features.items import Label
from pusu.features.labels import as_known
from pusu.model.interface import Model
from pusu.model.verdicts.verdict import Verdict

EXPLAINED_MISTAKES = 30
CURVES = 6
BATCH = 4096


class Predictions:
    """The lists have one entry per prediction; with repeated rounds, a row is predicted several times."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.known: set[Label] = set()  # the labels that any round's model has
        self.flagged: set[Label] = set()
        self.other: Label | None = None  # the label of texts that fit none
        self.rows: list[int] = []
        self.predicted: list[Label] = []
        self.probability: list[float] = []
        self.actions: list[str | None] = []
        self.round_errors: list[float] = []
        commonest = [label for label, _ in Counter(data.labels).most_common(CURVES)]
        self.probabilities: dict[Label, list[float]] = {label: [] for label in sorted_labels(commonest)}
        self.mistakes: dict[int, Case] = {}  # for each row, its most confident mistake
        self.grounds: dict[int, Grounds] = {}  # for the worst of those

    def add_round(self, model: Model, rows: Sequence[int]) -> None:
        """Have a model judge some rows."""
        self.known.update(model.classes_.tolist())
        self.flagged.update(model.summary().flagged)
        if model.options.other is not None:
            (self.other,) = as_known([model.options.other], model.classes_.tolist())
        wrong = 0
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            items, labels = self.data.part(batch)
            for row, label, verdict in zip(batch, labels, model.classify_many(items), strict=True):
                self._add(row, verdict)
                wrong += verdict.label != label
        self.round_errors.append(wrong / len(rows))

    def explain_worst(self, model: Model) -> None:
        """Call this before the next round: only the model that made a mistake can explain it."""
        self.grounds = {
            row: self.grounds.get(row) or explained(model, self.mistakes[row], self.data.labels[row])
            for row in self.worst(EXPLAINED_MISTAKES)
        }

    def worst(self, most: int) -> list[int]:
        """The rows of the most confident mistakes."""
        return heapq.nsmallest(most, self.mistakes, key=lambda row: (-self.mistakes[row].probability, row))

    def _add(self, row: int, verdict: Verdict) -> None:
        assert verdict.label is not None  # the model has labels
        self.rows.append(row)
        self.predicted.append(verdict.label)
        self.probability.append(verdict.probability)
        self.actions.append(verdict.action)
        for label, column in self.probabilities.items():
            column.append(verdict.probabilities.get(label, 0.0))
        data, earlier = self.data, self.mistakes.get(row)
        if verdict.label != data.labels[row] and (not earlier or earlier.probability < verdict.probability):
            self.mistakes[row] = data.case(row, verdict.label, verdict.probability)
            self.grounds.pop(row, None)


def explained(model: Model, case: Case, rival: Label) -> Grounds:
    """The evidence for the model's answer over a rival or, if the model lacks that, over the runner-up."""
    against = rival if rival in model.classes_.tolist() else None
    return grounds(case.item, model.explain(case.item, against=against), 1)
