"""The record of an evaluation: what was said of each test text, round after round."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pusu.analysis.cases import Case, Grounds, grounds
from pusu.analysis.dataset import Dataset, sorted_labels
from pusu.features.items import Label
from pusu.model.classifier import Classifier

EXPLAINED_MISTAKES = 30
CURVES = 6
BATCH = 4096


class Predictions:
    """The lists have one entry per prediction; with repeated rounds, a row is predicted several times."""

    def __init__(self, data: Dataset, model_labels: Iterable[Label] = ()) -> None:
        self.data = data
        self.labels = sorted_labels([*data.labels, *model_labels])
        self.flagged: set[Label] = set()
        self.rows: list[int] = []
        self.predicted: list[Label] = []
        self.probability: list[float] = []
        self.actions: list[str | None] = []
        self.repeated: list[bool] = []  # whether the text also stood in the training part
        self.round_errors: list[float] = []
        commonest = [label for label, _ in Counter(data.labels).most_common(CURVES)]
        self.probabilities: dict[Label, list[float]] = {label: [] for label in sorted_labels(commonest)}
        self.mistakes: dict[int, Case] = {}  # for each row, its most confident mistake
        self.grounds: dict[int, Grounds] = {}  # for the worst of those

    def add_round(self, model: Any, rows: Sequence[int], repeated: Iterable[bool]) -> None:
        self.flagged.update(model.summary().flagged)
        self.repeated += repeated
        wrong = 0
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            items, labels = self.data.part(batch)
            for row, label, verdict in zip(batch, labels, model.classify_many(items), strict=True):
                self._add(row, verdict)
                wrong += verdict.label != label
        self.round_errors.append(wrong / len(rows))

    def explain_worst(self, model: Classifier) -> None:
        """Call this before the next round: only the model that made a mistake can explain it."""
        self.grounds = {
            row: self.grounds.get(row) or self._explained(model, self.mistakes[row])
            for row in self.worst(EXPLAINED_MISTAKES)
        }

    def worst(self, most: int) -> list[int]:
        return heapq.nsmallest(most, self.mistakes, key=lambda row: (-self.mistakes[row].probability, row))

    def _add(self, row: int, verdict: Any) -> None:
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

    @staticmethod
    def _explained(model: Classifier, case: Case) -> Grounds:
        against = case.label if case.label in model.classes_.tolist() else None
        return grounds(case, model.explain(case.item, against=against))
