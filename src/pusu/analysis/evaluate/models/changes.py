"""What changes from one model to another on the same texts, and whether chance could explain it."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis import metrics
from pusu.analysis.cases import Case
from pusu.errors import InputError
from pusu.features.items import Label, as_text
from pusu.features.labels import label_key
from pusu.model.tuning.intervals import Z_95

SIGNIFICANCE = 0.05
_UNTESTED = metrics.label_score(0, 0, 0)


class Flip(NamedTuple):
    """A text on which two models differ. `case` has the new model's answer."""

    case: Case
    old: Any
    outcome: str  # "broken", "fixed" or "still wrong"

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it."""
        case = self.case
        return {
            "id": case.id,
            "place": case.place,
            "label": case.label,
            "old": self.old,
            "new": case.predicted,
            "probability": case.probability,
            "outcome": self.outcome,
            "text": as_text(case.item),
        }


class LabelChange(NamedTuple):
    """One label under both models."""

    examples: int
    old_f1: float
    new_f1: float
    change: float
    fixed: int  # of its own texts
    broken: int


class ModelChange:
    """From the model `old_name` to the model `new_name`. `old` and `new` are their evaluations.

    `p_value` is that of McNemar's exact test, in which the copies of a text count once.
    """

    def __init__(self, old_name: str, old: Any, new_name: str, new: Any) -> None:
        if old.predictions != new.predictions:
            raise InputError(
                f"{old_name} reads {old.predictions:,} test rows and {new_name} {new.predictions:,},"
                " as they use different columns; leave out the rows that either lacks"
            )
        self.old_name, self.old, self.new_name, self.new = old_name, old, new_name, new
        gains = new.right.astype(int) - old.right
        self.fixed, self.broken = int((gains > 0).sum()), int((gains < 0).sum())
        self.difference = float(gains.mean())
        _, text_of, copies = np.unique(new.trial.data.originals, return_inverse=True, return_counts=True)
        by_text = np.bincount(text_of, gains)
        self.p_value = metrics.sign_test(int((by_text > 0).sum()), int((by_text < 0).sum()))
        # Half a flip each way, as Agresti and Min add, keeps the interval honest when few texts flip.
        margin = Z_95 * math.sqrt(np.sum((by_text - self.difference * copies) ** 2) + 1) / len(gains)
        self.interval = max(self.difference - margin, -1), min(self.difference + margin, 1)
        self.verdict = "no real difference"
        if self.p_value < SIGNIFICANCE:
            self.verdict = "better" if self.difference > 0 else "worse"
        self.flips = self._flips(gains.tolist())
        self.labels = self._label_changes()

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {
            "old": self.old_name,
            "new": self.new_name,
            "verdict": self.verdict,
            "difference": self.difference,
            "interval": self.interval,
            "p_value": self.p_value,
            "fixed": self.fixed,
            "broken": self.broken,
            "labels": {str(label): change._asdict() for label, change in self.labels.items()},
            "flipped": [flip.to_dict() for flip in self.flips],
        }

    def _flips(self, gains: list[int]) -> list[Flip]:
        """Broken texts, then fixed ones, then the rest; within each, those with the surest new answer."""
        outcomes = {-1: "broken", 1: "fixed", 0: "still wrong"}
        data, record = self.new.trial.data, self.new.record
        flips = [
            Flip(data.case(row, new, record.probability[row]), old, outcomes[gains[row]])
            for row, (old, new) in enumerate(zip(self.old.record.predicted, record.predicted, strict=True))
            if _keys(old) != _keys(new)
        ]
        rank = {outcome: place for place, outcome in enumerate(outcomes.values())}
        return sorted(flips, key=lambda flip: (rank[flip.outcome], -flip.case.probability))

    def _label_changes(self) -> dict[Label, LabelChange]:
        """Worst first."""
        flipped = Counter((key, flip.outcome) for flip in self.flips for key in _keys(flip.case.label))
        old_scores = {label_key(label): score for label, score in self.old.labels.items()}
        changes = {}
        for label, new in self.new.labels.items():
            if new.examples:
                key = label_key(label)
                old = old_scores.get(key, _UNTESTED)
                fixed, broken = flipped[key, "fixed"], flipped[key, "broken"]
                changes[label] = LabelChange(new.examples, old.f1, new.f1, new.f1 - old.f1, fixed, broken)
        return dict(sorted(changes.items(), key=lambda pair: pair[1].change))


def _keys(answer: Any) -> set[str]:
    """A label or a list of them, whichever way a model spells it."""
    return set(map(label_key, answer if isinstance(answer, list) else [answer]))
