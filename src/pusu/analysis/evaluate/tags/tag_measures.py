"""The record and the figures of an evaluation in which each text has a list of tags."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis import metrics
from pusu.analysis.cases import CASE_COLUMNS, Case, Grounds, grounds, without_grounds
from pusu.analysis.dataset import Dataset, sorted_labels
from pusu.analysis.evaluate.predictions import BATCH, EXPLAINED_MISTAKES
from pusu.analysis.evaluate.trial import Trial
from pusu.analysis.label_names import LabelNames
from pusu.analysis.report.display import data_frame
from pusu.errors import OptionError
from pusu.features.items import Label
from pusu.model.tuning.intervals import Z_95, wilson


class TagMistake(NamedTuple):
    """A text whose tags are not all right. `tag` is the one that the model is most surely wrong about."""

    case: Case  # its probability is that which the model gives its own side: the tag, or its absence
    tag: Label

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {**self.case.to_dict(), "tag": self.tag}


class TagPredictions:
    """As `Predictions`, for a `Tagger`."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.known: set[Label] = set()
        self.rows: list[int] = []
        self.predicted: list[list[Label]] = []
        self.probability: list[float] = []  # of the likeliest tag
        self.mistakes: dict[int, TagMistake] = {}
        self.grounds: dict[int, Grounds] = {}

    def add_round(self, model: Any, rows: Sequence[int]) -> None:
        """Have a model tag some rows."""
        self.known.update(model.classes_.tolist())
        for start in range(0, len(rows), BATCH):
            batch = rows[start : start + BATCH]
            items, _ = self.data.part(batch)
            for row, tagging in zip(batch, model.classify_many(items), strict=True):
                self._add(row, tagging.labels, tagging.probabilities)

    def explain_worst(self, model: Any) -> None:
        """Call this before the next round: only the model that made a mistake can explain it."""
        self.grounds = {
            row: self.grounds.get(row) or tag_grounds(model, *self.mistakes[row])
            for row in self.worst(EXPLAINED_MISTAKES)
        }

    def worst(self, most: int) -> list[int]:
        """The rows of the most confident mistakes, of which those that add a tag come first."""

        def rank(row: int) -> tuple[bool, float, int]:
            case, tag = self.mistakes[row]
            return tag in case.label, -case.probability, row

        return heapq.nsmallest(most, self.mistakes, key=rank)

    def _add(self, row: int, given: list[Label], probabilities: dict[Label, float]) -> None:
        self.rows.append(row)
        self.predicted.append(given)
        self.probability.append(max(probabilities.values(), default=0.0))
        true = self.data.labels[row]
        added = {tag: probabilities[tag] for tag in given if tag not in true}
        missed = {tag: 1 - probabilities.get(tag, 0.0) for tag in true if tag not in given}
        if (wrong := added or missed) and row not in self.mistakes:
            tag = max(wrong, key=wrong.__getitem__)
            self.mistakes[row] = TagMistake(self.data.case(row, given, wrong[tag]), tag)


def tag_grounds(model: Any, case: Case, tag: Label) -> Grounds:
    """The evidence for the model's answer on one tag, whether it gave the tag or not."""
    if tag not in model.classes_.tolist():
        return without_grounds(case.item)
    return grounds(case.item, model.explain(case.item, tag), 1)


class TagMeasures:
    """`micro_f1` counts every pair of a text and a tag alike, and `macro_f1` every tag.

    `accuracy` is the share of texts whose tags are exactly right.
    """

    forecast = None  # no tag is flagged

    def __init__(self, record: TagPredictions, trial: Trial) -> None:
        self.record, self.trial = record, trial
        self.scheme, self.model = trial.scheme, trial.model
        rows = np.array(record.rows)
        true = [frozenset(record.data.labels[row]) for row in record.rows]
        given = list(map(frozenset, record.predicted))
        agreed = [one & other for one, other in zip(true, given, strict=True)]
        hits, having, said = (Counter(tag for tags in sets for tag in tags) for sets in (agreed, true, given))
        tags = sorted_labels([*having, *record.known])
        self.name = LabelNames(tags)
        self.examples, self.predictions = len(set(record.rows)), len(rows)

        self.labels = {tag: metrics.label_score(hits[tag], having[tag], said[tag]) for tag in tags}
        self.worst_labels = metrics.worst_first(self.labels)
        overall = metrics.label_score(hits.total(), having.total(), said.total())
        self.micro_f1, self.precision, self.recall = overall.f1, overall.precision, overall.recall
        self.macro_f1 = metrics.macro_f1(self.labels.values())
        sizes = [np.array(list(map(len, sets))) for sets in (agreed, true, given)]
        self.micro_f1_interval = _f1_interval(sizes[0], sizes[1] + sizes[2], trial.units(rows))
        self.baseline_tags, self.baseline_micro_f1 = _best_constant_answer(having, len(rows))
        self.beats_baseline = self.micro_f1_interval[0] > self.baseline_micro_f1

        self.right = np.array([one == other for one, other in zip(true, given, strict=True)])
        self.accuracy = float(self.right.mean())
        trials = trial.independent_trials(rows, self.right)
        self.accuracy_interval = wilson(self.accuracy * trials, trials)
        self.baseline = max(Counter(true).values()) / len(true)
        self.slices = trial.slices(rows, self.right, true)
        self.also_in_training = len(np.unique(rows[np.array(trial.repeated)]))
        self.mistakes = [record.mistakes[row] for row in record.worst(len(record.mistakes))]

    def worst_mistakes(self) -> list[tuple[TagMistake, Grounds]]:
        """The surest mistakes, with their evidence."""
        self.record.explain_worst(self.model())
        return [(self.record.mistakes[row], found) for row, found in self.record.grounds.items()]

    def grounds_over(self, case: Case, rival: list[Label]) -> Grounds:
        """The evidence on a tag that only one of the model's answer and another has."""
        return tag_grounds(self.model(), case, sorted_labels(set(case.predicted) ^ set(rival))[0])

    def main_figures(self) -> dict[str, float]:
        """The shares by which models are set side by side."""
        return {
            "micro-F1": self.micro_f1,
            "macro-F1": self.macro_f1,
            "accuracy": self.accuracy,
            "baseline": self.baseline,
        }

    def figures(self) -> dict[str, Any]:
        """All the figures, as JSON can hold them."""
        return {
            "examples": self.examples,
            "predictions": self.predictions,
            "scheme": self.scheme,
            "micro_f1": self.micro_f1,
            "micro_f1_interval": self.micro_f1_interval,
            "baseline_micro_f1": self.baseline_micro_f1,
            "beats_baseline": self.beats_baseline,
            "macro_f1": self.macro_f1,
            "precision": self.precision,
            "recall": self.recall,
            "accuracy": self.accuracy,
            "accuracy_interval": self.accuracy_interval,
            "baseline": self.baseline,
            "also_in_training": self.also_in_training,
            "slices": [part._asdict() for part in self.slices],
            "worst_labels": self.worst_labels,
            "labels": {str(tag): score._asdict() for tag, score in self.labels.items()},
            "mistakes": [mistake.to_dict() for mistake in self.mistakes],
        }

    def to_pandas(self, table: str = "labels") -> Any:
        """One of the tables "labels" (worst first), "mistakes" and "slices"."""
        if table == "labels":
            scores = [self.labels[tag] for tag in self.worst_labels]
            return data_frame(scores, index=self.worst_labels).rename_axis("label")
        if table == "mistakes":
            return data_frame(
                [mistake.to_dict() for mistake in self.mistakes], columns=[*CASE_COLUMNS, "tag"]
            )
        if table == "slices":
            return data_frame(self.slices)
        raise OptionError(f"the tables are labels, mistakes and slices, not {table!r}")


def _f1_interval(hits: metrics.Integers, sizes: metrics.Integers, units: Any) -> tuple[float, float]:
    """By the delta method for a ratio of sums. `sizes` are each text's true and given tags together."""
    if not sizes.any():
        return 0.0, 1.0
    f1 = 2 * hits.sum() / sizes.sum()
    residuals = np.bincount(np.unique(units, return_inverse=True)[1], 2 * hits - f1 * sizes)
    # The 1 is one more text's worth of error, without which a few perfect answers would look certain.
    margin = Z_95 * np.sqrt(np.sum(residuals**2) + 1) / sizes.sum()
    return float(max(f1 - margin, 0)), float(min(f1 + margin, 1))


def _best_constant_answer(having: Counter[Label], texts: int) -> tuple[list[Label], float]:
    """The commonest tags that, given to every text, have the best micro-F1; and that F1."""
    if not having:
        return [], 0.0
    tags, counts = zip(*having.most_common(), strict=True)
    f1 = 2 * np.cumsum(counts) / (having.total() + texts * np.arange(1, len(tags) + 1))
    return list(tags[: f1.argmax() + 1]), float(f1.max())
