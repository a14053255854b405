"""The result of `evaluate`: its figures, and how they are printed."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pusu.analysis import metrics
from pusu.analysis.cases import CASE_COLUMNS, Case, Grounds
from pusu.analysis.evaluate.predictions import Predictions
from pusu.analysis.report.display import (
    Block,
    Heading,
    Result,
    TableBlock,
    data_frame,
    interval,
    name,
    names,
    percent,
)
from pusu.errors import OptionError
from pusu.features.items import Label, as_text
from pusu.model.classifier import Classifier
from pusu.model.tuning.intervals import wilson
from pusu.terminal import counted, excerpt

AUTOMATION_TARGETS = (0.90, 0.95, 0.99)
ACTIONS = ("block", "review", "pass")
MAX_PRINTED_MATRIX = 10  # labels; a wider matrix does not fit a terminal


class Measures(Result):
    """Shares run from 0 to 1. With repeated rounds, the counts in tables are of predictions, not texts."""

    def __init__(
        self, record: Predictions, scheme: str, model: Callable[[], Classifier], notes: list[str], top: int
    ) -> None:
        self.scheme = scheme
        self.model = model  # gives the model under test or, after splitting, one trained on all the data
        self._record, self._top = record, top
        code = {label: number for number, label in enumerate(record.labels)}
        self._true = np.array([code[record.data.labels[row]] for row in record.rows])
        predicted = np.array([code[label] for label in record.predicted])
        right, probability = self._true == predicted, np.array(record.probability)

        self.examples = len(set(record.rows))
        self.predictions = len(record.rows)
        self.accuracy = float(right.mean())
        # Testing the same text again tells little more, so the interval counts texts.
        self.accuracy_interval = wilson(self.accuracy * self.examples, self.examples)
        self.round_errors = record.round_errors
        self.confusion = metrics.confusion_matrix(self._true, predicted, len(code))  # rows: the true label
        self.labels = dict(zip(record.labels, metrics.label_scores(self.confusion), strict=True))
        met = [score.f1 for score in self.labels.values() if score.examples or score.false_positives]
        self.macro_f1 = sum(met) / len(met)
        self.commonest = max(self.labels, key=lambda label: self.labels[label].examples)
        self.baseline = self.labels[self.commonest].examples / self.predictions
        self.reliability = metrics.reliability(probability, right)
        self.calibration_error = metrics.calibration_error(self.reliability)
        self.automation = [metrics.automation(probability, right, target) for target in AUTOMATION_TARGETS]
        self.mistakes = [record.mistakes[row] for row in record.worst(len(record.mistakes))]

        self.flagged = [label for label in record.labels if label in record.flagged]
        bad = np.isin(self._true, [code[label] for label in self.flagged])
        called_bad = np.isin(predicted, [code[label] for label in self.flagged])
        self.false_positives = int((called_bad & ~bad).sum()) if self.flagged else None
        self.false_negatives = int((bad & ~called_bad).sum()) if self.flagged else None
        taken = Counter(zip(np.where(bad, "bad", "good").tolist(), record.actions, strict=True))
        kinds = ("good", "bad") if self.flagged else ()
        self.actions = {kind: {action: taken[kind, action] for action in ACTIONS} for kind in kinds}

        repeated = np.array(record.repeated)
        self.also_in_training = len(set(np.array(record.rows)[repeated].tolist()))
        self.unseen_accuracy = None if repeated.all() else float(right[~repeated].mean())
        self.notes = [*self._repeat_warning(), *notes]

    def curves(self) -> dict[Label, metrics.Curve]:
        """Precision against recall, for the commonest labels."""
        positives = {
            label: self._true == list(self.labels).index(label) for label in self._record.probabilities
        }
        return {
            label: metrics.precision_recall(np.array(self._record.probabilities[label]), positive)
            for label, positive in positives.items()
            if positive.any()
        }

    def worst_mistakes(self) -> list[tuple[Case, Grounds]]:
        self._record.explain_worst(self.model())
        return [(self._record.mistakes[row], grounds) for row, grounds in self._record.grounds.items()]

    def to_dict(self) -> dict[str, Any]:
        plain = (
            "examples predictions scheme accuracy accuracy_interval macro_f1 calibration_error baseline"
            " flagged false_positives false_negatives actions also_in_training unseen_accuracy round_errors"
            " notes"
        )
        keys = list(map(str, self.labels))
        return {
            **{key: getattr(self, key) for key in plain.split()},
            "error_rate": 1 - self.accuracy,
            "labels": {str(label): score._asdict() for label, score in self.labels.items()},
            "confusion": {
                key: dict(zip(keys, row, strict=True))
                for key, row in zip(keys, self.confusion.tolist(), strict=True)
            },
            "automation": [step._asdict() for step in self.automation],
            "reliability": [each._asdict() for each in self.reliability],
            "mistakes": [case.to_dict() for case in self.mistakes],
        }

    def to_pandas(self, table: str = "labels") -> Any:
        """One of the tables "labels", "confusion", "mistakes", "automation" and "reliability"."""
        labels = list(self.labels)
        if table == "labels":
            return data_frame(list(self.labels.values()), index=labels).rename_axis("label")
        if table == "confusion":
            frame = data_frame(self.confusion, index=labels, columns=labels)
            return frame.rename_axis(index="label", columns="predicted")
        if table == "mistakes":
            return data_frame([case.to_dict() for case in self.mistakes], columns=CASE_COLUMNS)
        if table in ("automation", "reliability"):
            return data_frame(getattr(self, table))
        raise OptionError(
            f"the tables are labels, confusion, mistakes, automation and reliability, not {table!r}"
        )

    def blocks(self) -> Iterator[Block]:
        yield Heading(f"{counted(self.examples, 'text')}, scored {self.scheme}")
        figures = [
            ["error", percent(1 - self.accuracy), self.swing()],
            ["macro-F1", percent(self.macro_f1), ""],
            ["calibration error", percent(self.calibration_error), ""],
            ["baseline", percent(self.baseline), f"from always answering {name(self.commonest)}"],
        ]
        yield TableBlock(
            ["accuracy", percent(self.accuracy), interval(self.accuracy_interval)], figures, "<>"
        )
        yield self.label_table()
        yield from self._confusion_blocks()
        if self.flagged:
            yield Heading(self.flag_sentence())
            yield self.action_table()
        yield Heading("Deciding only the surest texts")
        yield self.automation_table()
        if shown := self.mistakes[: self._top]:
            yield Heading(f"Misclassified texts, surest first ({len(shown):,} of {len(self.mistakes):,})")
            rows = [
                [
                    c.place,
                    name(c.label),
                    name(c.predicted),
                    percent(c.probability),
                    excerpt(as_text(c.item), 60),
                ]
                for c in shown
            ]
            yield TableBlock(["where", "label", "predicted", "sure", "text"], rows, "<<<>")

    def swing(self) -> str:
        errors = self.round_errors
        return f"single rounds gave {percent(min(errors))} to {percent(max(errors))}" * (len(errors) > 1)

    def label_table(self) -> TableBlock:
        rows = [
            [
                name(label),
                f"{s.examples:,}",
                *map(percent, s[1:4]),
                f"{s.false_positives:,}",
                f"{s.false_negatives:,}",
            ]
            for label, s in self.labels.items()
        ]
        tested = "texts" if self.predictions == self.examples else "tests"
        header = ["label", tested, "precision", "recall", "F1", "false positives", "false negatives"]
        return TableBlock(header, rows, "<>>>>>>")

    def flag_sentence(self) -> str:
        return (
            f"Flagging {names(self.flagged)}: {counted(self.false_positives or 0, 'false positive')}"
            f" (good called bad), {counted(self.false_negatives or 0, 'false negative')} (bad called good)"
        )

    def action_table(self) -> TableBlock:
        rows = [
            [kind, *(f"{count:,} ({percent(count / total)})" for count in taken.values())]
            for kind, taken in self.actions.items()
            if (total := sum(taken.values()))
        ]
        return TableBlock(["texts", "blocked", "to review", "passed"], rows, "<>>>")

    def automation_table(self) -> TableBlock:
        rows = [
            [
                f"{step.accuracy:.0%}",
                percent(step.share),
                "-" if step.threshold is None else _floor(step.threshold),
            ]
            for step in self.automation
        ]
        return TableBlock(["at accuracy", "share decided", "from probability"], rows, ">>>")

    def mix_up_table(self, most: int = 10) -> TableBlock:
        """The fullest cells of the confusion matrix, off its diagonal."""
        wrong = self.confusion * (1 - np.eye(len(self.labels), dtype=int))
        cells = zip(
            *np.unravel_index(np.argsort(-wrong, axis=None, kind="stable")[:most], wrong.shape), strict=True
        )
        labels = list(map(name, self.labels))
        rows = [
            [labels[true], labels[said], f"{wrong[true, said]:,}"]
            for true, said in cells
            if wrong[true, said]
        ]
        return TableBlock(["label", "predicted", "times"], rows, "<<>")

    def _confusion_blocks(self) -> Iterator[Block]:
        if len(self.labels) > MAX_PRINTED_MATRIX:
            yield Heading("Commonest confusions (the whole matrix is in the JSON)")
            yield self.mix_up_table()
            return
        labels = list(map(name, self.labels))
        yield Heading("Confusion matrix (rows: true label; columns: predicted)")
        rows = [[label, *(f"{n:,}" for n in row)] for label, row in zip(labels, self.confusion, strict=True)]
        yield TableBlock(["", *labels], rows, "<" + ">" * len(labels))

    def _repeat_warning(self) -> Iterator[str]:
        if self.also_in_training:
            rest = self.unseen_accuracy
            yield (
                f"{self.also_in_training:,} of the {self.examples:,} test texts also stand in the training"
                " part, and such duplicates flatter the scores."
                + ("" if rest is None else f" Accuracy without them is {percent(rest)}.")
            )


def _floor(threshold: float) -> str:
    """Rounded down, with the digits that a probability near 1 needs to be of use as a threshold."""
    digits = min(12, 3 + int(-np.log10(max(1 - threshold, 1e-12))))
    return f"{np.floor(threshold * 10**digits) / 10**digits:.{digits}f}" if threshold < 1 else "1"
