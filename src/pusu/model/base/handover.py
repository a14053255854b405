"""When the lessons take over from the base, and how the base's other labels stay on after that."""

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.items import Label
from pusu.features.labels import label_key
from pusu.model.base.frozen import BASE, Base
from pusu.model.base.leading import LedScorer
from pusu.model.counts.counts import Counts
from pusu.model.evidence.source import EvidenceSource, Question
from pusu.model.methods.scorer import Breakdown, LeftOut, Scorer, Scores
from pusu.model.options import Options
from pusu.model.tuning.calibration import Calibration, scorer_for
from pusu.model.tuning.thresholds import FEWEST_BAD

# A base whose weight has fallen this low gives way as soon as both sides have a few lessons.
REFUTED_BELOW, FEWEST_TO_REFUTE = 0.1, 3
UNSEEN_EXAMPLES = 0.5  # what a label of the base's counts for in the priors while it has no lesson


def base_leads(counts: Counts, options: Options, calibration: Calibration) -> bool:
    """Whether the verdicts are still the base's: it is trusted, or the lessons are too few to weigh it."""
    base: Base = options.base
    classes = counts.classes()
    labels, examples = classes.labels, counts.examples[classes.numbers]
    if len(labels) < 2:
        return True
    if not base.can_read(counts.schema):
        return False
    flagged = options.flagged(labels)
    if not base.matches(labels, flagged).any() and not (options.flag and base.gives_risk):
        return False  # it has nothing to say about these labels
    if options.trust_base or not calibration.coefficients.forms:
        return True
    if base.gives_risk and (flagged or options.flag):
        bad = sum(int(size) for label, size in zip(labels, examples, strict=True) if label in flagged)
        is_refuted = calibration.coefficients.sources.get(BASE, 1.0) < REFUTED_BELOW
        return min(bad, int(examples.sum()) - bad) < (FEWEST_TO_REFUTE if is_refuted else FEWEST_BAD)
    return False


def scorer_on_base(counts: Counts, options: Options, calibration: Calibration) -> Scorer:
    """The scorer of a model that has a base."""
    if base_leads(counts, options, calibration):
        return LedScorer(counts, options)
    scorer = scorer_for(counts, options, calibration.coefficients)
    untaught = _untaught(options.base, scorer)
    return WidenedScorer(scorer, untaught) if untaught else scorer


def _untaught(base: Base, scorer: Scorer) -> list[Label]:
    """Where labels match by name and none is flagged, those of the base that have no lessons yet."""
    labels = scorer.classes.labels
    if scorer.flagged or scorer.options.flagged(base.labels) or not any(map(base.has_label, labels)):
        return []
    taken = set(map(label_key, labels))
    return [label for label in base.labels if label_key(label) not in taken]


class WidenedScorer(Scorer):
    """A tuned scorer, with further labels that only the base can speak for.

    To the lessons, each of those is as likely as their own labels are on average.
    """

    def __init__(self, tuned: Scorer, untaught: list[Label]) -> None:
        super().__init__(tuned.counts, tuned.options, untaught)
        self._tuned = tuned
        is_taught = self.examples > 0
        self._tuned_columns = np.cumsum(is_taught) - 1
        self._widening = np.full((len(tuned.examples), len(is_taught)), 1 / len(tuned.examples))
        self._widening[:, is_taught] = np.eye(len(tuned.examples))
        self.log_prior = np.full(len(is_taught), np.log(UNSEEN_EXAMPLES / self.examples.sum()))
        self.log_prior[is_taught] = tuned.log_prior
        self._offsets = self.log_prior - tuned.log_prior @ self._widening

    def score_counts(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        scores = self._tuned.score_counts(encoded, threads, self._narrowed(left_out))
        return scores._replace(joint=scores.joint @ self._widening + self._offsets)

    def break_down(self, encoded: Encoded, left_out: LeftOut | None = None) -> Breakdown:
        parts = self._tuned.break_down(encoded, self._narrowed(left_out))
        return parts._replace(
            weights=parts.weights @ self._widening, bias=parts.bias @ self._widening + self._offsets
        )

    def weigh(self, source: EvidenceSource, question: Question) -> tuple[float, ndarray]:
        if source.family == BASE:
            return self._tuned.weigh(source, question)
        is_taught = self.examples > 0
        left_out = None if question.left_out is None else question.left_out[:, is_taught]
        narrowed = question._replace(labels=self._tuned.classes.labels, left_out=left_out)
        weight, evidence = self._tuned.weigh(self._tuned.sources[source.family], narrowed)
        return weight, evidence @ self._widening

    def _prior(self) -> ndarray:
        return np.ones(len(self.examples))  # until the tuned scorer's are put in

    def _narrowed(self, left_out: LeftOut | None) -> LeftOut | None:
        if left_out is None:
            return None
        return left_out._replace(columns=self._tuned_columns[left_out.columns])
