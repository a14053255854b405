"""Another model, frozen, as a source of evidence. Its labels are matched to the lessons' by side or name."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.fields import check_columns, plain_field
from pusu.features.items import TEXT_FIELD, Label
from pusu.features.labels import label_key
from pusu.features.schema import Family, Schema
from pusu.model.evidence.contributions import Contributions, Feature
from pusu.model.evidence.source import EvidenceSource, Question
from pusu.model.methods.scorer import Scorer, Scores, softmax
from pusu.model.tuning.calibration import Calibration
from pusu.model.verdicts.verdict import Judge

BASE = Family("", "base")
WEIGHT = 0.8  # a model from elsewhere is a little too sure of itself
SPREAD = 0.75  # of that weight; wide enough for 30 lessons to put a misleading base at 0
CLASSIC_WEIGHT = 0.2  # the classic methods' log-odds are several times too large
# Lessons seem to come from the base's queue if it would have passed under these shares of them. One that
# passes more of the bad ones is of little use, however they were chosen.
QUEUE_GOOD_PASSED, QUEUE_BAD_PASSED = 0.3, 0.6


class Base(EvidenceSource):
    """A model that never changes. Any number of models and threads may share one."""

    family = BASE

    def __init__(
        self, name: str, content: ndarray, scorer: Scorer, judge: Judge, calibration: Calibration
    ) -> None:
        self.name = name
        self.content = content  # the bytes of its model file
        self.digest = content[-8:].tobytes().hex()  # their checksum
        self.scorer = scorer
        self.judge = judge
        self.calibration = calibration
        self.labels = scorer.classes.labels
        self.flagged = scorer.flagged
        self.default_weight = WEIGHT if scorer.options.method == "auto" else CLASSIC_WEIGHT
        self.weight_spread = SPREAD * self.default_weight
        self._columns = {label_key(label): column for column, label in enumerate(self.labels)}
        self._is_flagged = np.array([label in self.flagged for label in self.labels], bool)

    @property
    def gives_risk(self) -> bool:
        """Whether it has both good and flagged labels."""
        return 0 < len(self.flagged) < len(self.labels)

    def has_label(self, label: Label) -> bool:
        """Whether it knows this label, in any spelling."""
        return label_key(label) in self._columns

    def matches(self, labels: Sequence[Label], flagged: Sequence[Label]) -> ndarray:
        """[labels, the base's labels]: which of the base's stand for each of these. There may be none."""
        matches = np.zeros((len(labels), len(self.labels)), bool)
        by_side = self.gives_risk and 0 < len(flagged) < len(labels)
        for row, label in enumerate(labels):
            column = self._columns.get(label_key(label))
            on_its_side = self._is_flagged == (label in flagged)
            if column is not None and (on_its_side[column] or not by_side):
                matches[row, column] = True
            elif by_side:
                matches[row] = on_its_side
        return matches

    def can_read(self, schema: Schema) -> bool:
        """Whether lessons with these fields have anything in them that it reads."""
        own = self.scorer.counts.schema
        if not (own.of_rows and schema.fields):
            return True
        if not schema.of_rows:
            return plain_field(own) is not None
        return any(name in schema.fields for name, field in own.fields.items() if field.kind != "unused")

    def score(self, question: Question) -> Scores:
        """For each label, the log of the base's probability over the base's prior."""
        size = question.encoded.batch.size
        total = Scores(
            np.zeros((size, len(question.labels))), np.zeros(size, np.int64), np.zeros(size, np.int64)
        )
        matches = self.matches(question.labels, question.flagged)
        if len(self.labels) < 2 or not matches.any():
            return total
        for _, encoded in self.readings(question):
            scores = self.scorer.score(encoded, question.threads)
            total.joint[:] += self._log_ratios(scores.joint, matches) * (scores.known > 0)[:, None]
            total.known[:] += scores.known
            total.scripts[:] |= scores.scripts
        return total

    def evidence(self, question: Question) -> ndarray:
        return self.score(question).joint

    def passes(self, question: Question) -> ndarray:
        """Which of the items it would pass on its own."""
        passes = np.ones(question.encoded.batch.size, bool)
        for _, encoded in self.readings(question):
            scores = self.scorer.score(encoded, question.threads)
            verdicts = map(self.judge.verdict, *(array.tolist() for array in scores))
            passes &= np.array([verdict.action == "pass" for verdict in verdicts], bool)
        return passes

    def importance(self, question: Question, truth: ndarray) -> ndarray | float:
        """Lessons from a review queue are what the base held, and of what it passed only the mistakes.

        Those would make it look backward, so they count only as far as good texts that it passed do.
        """
        is_bad = np.array([label in question.flagged for label in question.labels])[truth]
        if not self.gives_risk or is_bad.all() or not is_bad.any():
            return 1.0
        passes = self.passes(question)
        good_passed, bad_passed = passes[~is_bad].mean(), passes[is_bad].mean()
        if good_passed >= QUEUE_GOOD_PASSED or bad_passed > QUEUE_BAD_PASSED:
            return 1.0
        return np.where(passes & is_bad, good_passed / QUEUE_GOOD_PASSED, 1.0)

    def explain(self, question: Question, evidence: ndarray) -> list[Contributions]:
        """The base's own rows. What is left, its bias above all, goes to the model's bias."""
        from pusu.model.verdicts.explaining import split_score  # which a verdict alone does not need

        matches = self.matches(question.labels, question.flagged)
        contributions = []
        for column, encoded in self.readings(question):
            joint = self.scorer.score(encoded, 1).joint
            # A label that stands for several of the base's gets their mean, weighted by how likely each is.
            mixture = np.zeros(matches.shape)
            is_matched = matches.any(axis=1)
            mixture[is_matched] = softmax(np.where(matches[is_matched], joint, -np.inf))
            mixture[~is_matched] = np.exp(self.scorer.log_prior)
            for part in split_score(self.scorer, encoded)[1]:
                part = part._replace(weights=part.weights @ mixture.T, source="base", bias=0.0)
                contributions.append(part if column is None else _in_column(part, column))
        rest = evidence - sum(part.weights.sum(0) for part in contributions)
        contributions[0] = contributions[0]._replace(bias=rest)
        return contributions

    def readings(self, question: Question) -> Iterator[tuple[str | None, Encoded]]:
        """The items as the base reads them. A base of plain texts reads each text column of a table."""
        items, counts = question.encoded.items, self.scorer.counts
        if question.schema.of_rows and not counts.schema.of_rows:
            for field in question.schema.of_kind("text"):
                cells = [item.get(field.name) if isinstance(item, Mapping) else item for item in items]
                yield field.name, counts.encoder.encode(counts.schema, cells)
        elif not self.can_read(question.schema):
            yield None, counts.encoder.encode(counts.schema, [None] * len(items))
        else:
            if not question.schema.of_rows:  # a column that the lessons lack is a missing cell
                check_columns(counts.schema, items)
            yield None, counts.encoder.encode(counts.schema, items)

    @cached_property
    def word_numbers(self) -> dict[str, int]:
        """Each of its words' number in its keys."""
        words = self.scorer.counts.words
        return {words[number]: number for number in range(len(words))}

    def _log_ratios(self, joint: ndarray, matches: ndarray) -> ndarray:
        log_p = joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)
        ratios = np.zeros((len(joint), len(matches)))
        for row in np.flatnonzero(matches.any(axis=1)):
            share = np.logaddexp.reduce(self.scorer.log_prior[matches[row]])
            ratios[:, row] = np.logaddexp.reduce(log_p[:, matches[row]], axis=1) - share
        return ratios

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Base) and (self.name, self.digest) == (other.name, other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return repr(self.name)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _in_column(part: Contributions, column: str) -> Contributions:
    """The same rows for the table's column that the base read as its plain text."""
    if column == TEXT_FIELD:
        return part
    features = [Feature(f"{column}: {one.name}", one.kind, column, one.counts) for one in part.features]
    occurrences: list[Any] = [family._replace(field=column) for family in part.occurrences]
    return part._replace(features=features, occurrences=occurrences)
