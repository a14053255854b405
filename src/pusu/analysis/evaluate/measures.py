"""The figures of an evaluation in which each text has one label."""

from collections import Counter
from typing import Any

import numpy as np

from pusu.analysis import metrics
from pusu.analysis.cases import CASE_COLUMNS, Case, Grounds
from pusu.analysis.dataset import sorted_labels
from pusu.analysis.evaluate.outsiders import Outsiders, outsiders
from pusu.analysis.evaluate.predictions import Predictions, explained
from pusu.analysis.evaluate.trial import Trial
from pusu.analysis.label_names import LabelNames
from pusu.analysis.report.display import data_frame
from pusu.errors import OptionError
from pusu.features.items import Label
from pusu.model.tuning.intervals import wilson
from pusu.model.verdicts.forecast import ACTIONS

AUTOMATION_TARGETS = (0.90, 0.95, 0.99)
TABLES = ("labels", "confusion", "mistakes", "automation", "reliability", "slices")


class Measures:
    """Shares run from 0 to 1. With repeated rounds, the counts in tables are of predictions, not texts."""

    def __init__(self, record: Predictions, trial: Trial) -> None:
        self.record, self.trial = record, trial
        self.scheme, self.model = trial.scheme, trial.model
        labels = sorted_labels([*record.data.labels, *record.known, *record.predicted])
        self.name = LabelNames(labels)
        number_of = {label: number for number, label in enumerate(labels)}
        rows = np.array(record.rows)
        self._true = np.array([number_of[record.data.labels[row]] for row in record.rows])
        predicted = np.array([number_of[label] for label in record.predicted])
        self.right = self._true == predicted

        self.examples = len(set(record.rows))
        self.predictions = len(rows)
        self.accuracy = float(self.right.mean())
        trials = trial.independent_trials(rows, self.right)
        self.accuracy_interval = wilson(self.accuracy * trials, trials)
        self.round_errors = record.round_errors
        self.slices = trial.slices(rows, self.right, self._true.tolist())
        self.mistakes = [record.mistakes[row] for row in record.worst(len(record.mistakes))]

        self.confusion = metrics.confusion_matrix(self._true, predicted, len(labels))  # rows: the true label
        self.labels = dict(zip(labels, metrics.label_scores(self.confusion), strict=True))
        self.worst_labels = metrics.worst_first(self.labels)
        self.macro_f1 = metrics.macro_f1(self.labels.values())
        self.commonest = max(self.labels, key=lambda label: self.labels[label].examples)
        self.baseline = self.labels[self.commonest].examples / self.predictions
        self.beats_baseline = self.accuracy_interval[0] > self.baseline
        recalls = [score.recall for score in self.labels.values() if score.examples]
        self.balanced_accuracy = sum(recalls) / len(recalls)

        probability = np.array(record.probability)
        self.reliability = metrics.reliability(probability, self.right)
        self.calibration_error = metrics.calibration_error(self.reliability)
        self.automation = [
            metrics.automation(probability, self.right, target) for target in AUTOMATION_TARGETS
        ]

        repeated = np.array(trial.repeated)
        self.also_in_training = len(np.unique(rows[repeated]))
        self.unseen_accuracy = None if repeated.all() else float(self.right[~repeated].mean())
        self.unseen_baseline = (
            None if repeated.all() else float(np.bincount(self._true[~repeated]).max() / (~repeated).sum())
        )

        self.none_of_these = self._outsiders(labels, predicted, probability)
        self.flagged = [label for label in labels if label in record.flagged]
        self.false_positives: int | None = None
        self.false_negatives: int | None = None
        self.actions: dict[str, dict[str, int]] = {}
        if self.flagged:
            is_flagged = np.array([label in record.flagged for label in labels])
            self._count_actions(is_flagged[self._true], is_flagged[predicted])

    @property
    def forecast(self) -> dict[str, dict[str, float]] | None:
        """For the "good" and the "bad" test texts, the shares that were blocked, held and passed."""
        shares = {
            side: {action: count / sum(counts.values()) for action, count in counts.items()}
            for side, counts in self.actions.items()
            if any(counts.values())
        }
        return shares or None

    def curves(self) -> dict[Label, metrics.Curve]:
        """Precision against recall, for the commonest labels."""
        curves = {}
        for label, probabilities in self.record.probabilities.items():
            positive = self._true == list(self.labels).index(label)
            if positive.any():
                curves[label] = metrics.precision_recall(np.array(probabilities), positive)
        return curves

    def worst_mistakes(self) -> list[tuple[Case, Grounds]]:
        """The surest mistakes, with their evidence."""
        self.record.explain_worst(self.model())
        return [(self.record.mistakes[row], grounds) for row, grounds in self.record.grounds.items()]

    def grounds_over(self, case: Case, rival: Label) -> Grounds:
        """The evidence for the model's answer over another."""
        return explained(self.model(), case, rival)

    def main_figures(self) -> dict[str, float]:
        """The shares by which models are set side by side."""
        return {
            "accuracy": self.accuracy,
            "baseline": self.baseline,
            "macro-F1": self.macro_f1,
            "calibration error": self.calibration_error,
        }

    def figures(self) -> dict[str, Any]:
        """All the figures, as JSON can hold them."""
        keys = list(map(str, self.labels))
        confusion = zip(keys, self.confusion.tolist(), strict=True)
        return {
            "examples": self.examples,
            "predictions": self.predictions,
            "scheme": self.scheme,
            "forecast": self.forecast,
            "accuracy": self.accuracy,
            "accuracy_interval": self.accuracy_interval,
            "error_rate": 1 - self.accuracy,
            "baseline": self.baseline,
            "beats_baseline": self.beats_baseline,
            "balanced_accuracy": self.balanced_accuracy,
            "macro_f1": self.macro_f1,
            "calibration_error": self.calibration_error,
            "none_of_these": self.none_of_these.to_dict() if self.none_of_these else None,
            "flagged": self.flagged,
            "false_positives": self.false_positives,
            "false_negatives": self.false_negatives,
            "actions": self.actions,
            "also_in_training": self.also_in_training,
            "unseen_accuracy": self.unseen_accuracy,
            "round_errors": self.round_errors,
            "slices": [part._asdict() for part in self.slices],
            "worst_labels": self.worst_labels,
            "labels": {str(label): score._asdict() for label, score in self.labels.items()},
            "confusion": {key: dict(zip(keys, row, strict=True)) for key, row in confusion},
            "automation": [step._asdict() for step in self.automation],
            "reliability": [each._asdict() for each in self.reliability],
            "mistakes": [case.to_dict() for case in self.mistakes],
        }

    def to_pandas(self, table: str = "labels") -> Any:
        """One of the `TABLES`, as a data frame. That of the labels has the worst first."""
        labels = list(self.labels)
        if table == "labels":
            order = list(dict.fromkeys([*self.worst_labels, *labels]))
            return data_frame([self.labels[label] for label in order], index=order).rename_axis("label")
        if table == "confusion":
            frame = data_frame(self.confusion, index=labels, columns=labels)
            return frame.rename_axis(index="label", columns="predicted")
        if table == "mistakes":
            return data_frame([case.to_dict() for case in self.mistakes], columns=CASE_COLUMNS)
        if table in TABLES:
            return data_frame(getattr(self, table))
        raise OptionError(f"the tables are {', '.join(TABLES)}, not {table!r}")

    def _outsiders(
        self, labels: list[Label], predicted: Any, probability: metrics.Floats
    ) -> Outsiders | None:
        """Texts fit no label if they have the model's label for that or, in a test set, one that it lacks."""
        record = self.record
        is_other = np.array([label == record.other for label in labels])
        is_foreign = np.array([label in self.trial.foreign_labels for label in labels])
        is_outside = (is_other | is_foreign)[self._true]
        if is_outside.all() or (record.other is None and not is_outside.any()):
            return None
        return outsiders(is_outside, is_other[predicted], probability, self.right, self._true)

    def _count_actions(self, is_bad: metrics.Flags, is_called_bad: metrics.Flags) -> None:
        self.false_positives = int((is_called_bad & ~is_bad).sum())
        self.false_negatives = int((is_bad & ~is_called_bad).sum())
        # A round whose model never met a flagged label takes no action, and so lets every text through.
        actions = (action or "pass" for action in self.record.actions)
        taken = Counter(zip(np.where(is_bad, "bad", "good").tolist(), actions, strict=True))
        self.actions = {side: {action: taken[side, action] for action in ACTIONS} for side in ("good", "bad")}
        if is_bad.any() and not is_bad.all():
            self.balanced_accuracy = (
                float(is_called_bad[is_bad].mean() + (~is_called_bad[~is_bad]).mean()) / 2
            )
