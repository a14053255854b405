"""The label for "none of these", which the option `other` names.

A text's fit is its best label's lead over the mean label, less a penalty for the features that were never
seen. The other label's score is set so that it wins when the fit is so low that at most `max_lost`
of texts with a label would have it. That score is a sum of the others', so explanations still add up.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.labels import as_known
from pusu.model.evidence.contributions import Contributions, Feature, one_row
from pusu.model.evidence.source import EvidenceSource, Question
from pusu.model.methods.blend import Blend
from pusu.model.methods.scorer import Breakdown, LeftOut, Scorer, Scores

SHARES = np.linspace(0, 1, 41) ** 2  # closer together near 0, where budgets lie
# New writers fit worse than left-out texts do. Set at 5% on the first three quarters of each label's training
# rows, the threshold lost 8% of the last quarter on clinc150, and 6% on banking77.
CAUTION = 0.65
OUT_OF_REACH = -30.0  # a least fit under which no text falls
# The lead over the other label that a text of median fit has at least: odds of 100 to 1. Among a few labels,
# fits lie close together, and the other label would take a third of every text's probability.
MEDIAN_LEAD = 4.6
NOVELTY = Feature("(unknown words)", "novelty", "")


class Fits(NamedTuple):
    """How well held-out training texts fit the labels."""

    novelty_weight: float
    levels: list[float]  # the fit under which each of SHARES of them fall

    @classmethod
    def from_json(cls, stored: list[Any]) -> "Fits":
        """Raises ValueError if it is not well formed."""
        novelty_weight, levels = float(stored[0]), [float(level) for level in stored[1]]
        if len(levels) != len(SHARES) or not np.isfinite([novelty_weight, *levels]).all():
            raise ValueError("its levels of fit are damaged")
        return cls(novelty_weight, levels)


def in_scope(scorer: Scorer) -> ndarray:
    """Which classes are not the one for "none of these"."""
    (other,) = as_known([scorer.options.other], scorer.classes.labels)
    return np.array([label != other for label in scorer.classes.labels], bool)


class OpenScorer(Scorer):
    """A blend, with a class for the texts that fit none of its labels.

    If that class has examples too, it takes the higher of the two scores.
    """

    def __init__(self, blend: Blend, fits: Fits | None) -> None:
        options, self._blend = blend.options, blend
        self._in_scope = in_scope(blend)
        super().__init__(blend.counts, options, [options.other] if self._in_scope.all() else [])
        self.columns = np.flatnonzero(self.examples)  # where the blend's classes stand among these
        self._other = int(in_scope(self).argmin())
        self._mean = self._in_scope / max(self._in_scope.sum(), 1)
        self._least_fit, self._novelty_weight = OUT_OF_REACH, 0.0
        self._steepness = 1.0  # of the other label's fall behind the best one
        if fits and options.max_lost and self._in_scope.sum() > 1:
            self._least_fit = float(np.interp(CAUTION * options.max_lost, SHARES, fits.levels))
            self._novelty_weight = fits.novelty_weight
            if (median_lead := float(np.interp(0.5, SHARES, fits.levels)) - self._least_fit) > 0:
                self._steepness = max(MEDIAN_LEAD / median_lead, 1.0)
        self.log_prior = np.full(len(self.examples), OUT_OF_REACH)
        self.log_prior[self.columns] = blend.log_prior

    def score(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        return self.opened(*self._score_closed(encoded, threads, left_out))

    def opened(self, scores: Scores, novelty: ndarray) -> Scores:
        """The blend's scores, with that of "none of these" among them."""
        joint = np.full((len(novelty), len(self.examples)), -np.inf)
        joint[:, self.columns] = scores.joint
        joint[:, self._other] = np.maximum(joint[:, self._other], self._misfit(scores, novelty))
        return scores._replace(joint=joint)

    def score_counts(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        return self.opened(*self._blend.score_with_novelty(encoded, threads, self._narrowed(left_out)))

    def break_down(self, encoded: Encoded, left_out: LeftOut | None = None) -> Breakdown:
        parts = self._blend.break_down(encoded, self._narrowed(left_out))
        widening, steepness, _ = self._widening(encoded, left_out)
        bias = parts.bias @ widening
        bias[self._other] += steepness * self._least_fit
        return parts._replace(weights=parts.weights @ widening, bias=bias)

    def contributions_of_sources(self, encoded: Encoded, left_out: LeftOut | None) -> list[Contributions]:
        widening, steepness, novelty = self._widening(encoded, left_out)
        contributions = []
        for part in self._blend.contributions_of_sources(encoded, self._narrowed(left_out)):
            bias = np.broadcast_to(part.bias, len(widening)) @ widening
            contributions.append(part._replace(weights=part.weights @ widening, bias=bias))
        if steepness and novelty and self._novelty_weight:
            weights = np.zeros(len(self.examples))
            weights[self._other] = steepness * self._novelty_weight * novelty
            contributions.append(one_row(NOVELTY, weights))
        return contributions

    def weigh(self, source: EvidenceSource, question: Question) -> tuple[float, ndarray]:
        return self._blend.weigh(source, question)

    def _score_closed(
        self, encoded: Encoded, threads: int, left_out: LeftOut | None
    ) -> tuple[Scores, ndarray]:
        """The blend's own scores, and the items' novelty."""
        left_out = self._narrowed(left_out)
        scores, novelty = self._blend.score_with_novelty(encoded, threads, left_out)
        return self._blend.with_sources(scores, encoded, threads, left_out), novelty

    def _misfit(self, scores: Scores, novelty: ndarray) -> ndarray:
        """The score that "none of these" has without any examples of its own."""
        misfit: ndarray = scores.joint @ self._mean + self._least_fit + self._novelty_weight * novelty
        if self._steepness > 1:
            best = scores.joint[:, self._in_scope].max(1)
            misfit = np.minimum(misfit, best + self._steepness * (misfit - best))
        return misfit

    def _widening(self, encoded: Encoded, left_out: LeftOut | None) -> tuple[ndarray, float, float]:
        """The matrix that takes the only item's evidence from the blend's classes to these.

        Then the weight of the item's misfit, and its novelty. That weight is 0 if the other label's own
        examples give it the higher score.
        """
        scores, novelty = self._score_closed(encoded, 1, left_out)
        widening = np.zeros((len(self.columns), len(self.examples)))
        widening[np.arange(len(self.columns)), self.columns] = 1
        joint, misfit = scores.joint[0], self._misfit(scores, novelty)[0]
        if (joint[~self._in_scope] >= misfit).any():
            return widening, 0.0, 0.0
        best = np.where(self._in_scope, joint, -np.inf).argmax()
        steepness = self._steepness if misfit < joint[best] else 1.0
        widening[:, self._other] = steepness * self._mean
        widening[best, self._other] += 1 - steepness
        return widening, steepness, float(novelty[0])

    def _prior(self) -> ndarray:
        return np.ones(len(self.examples))  # until the blend's are put in

    def _narrowed(self, left_out: LeftOut | None) -> LeftOut | None:
        """The same in the blend's columns. A label with no examples has none to leave out."""
        if left_out is None:
            return None
        is_taught = self.examples[left_out.columns] > 0
        starts = np.append(0, np.cumsum(is_taught))[left_out.starts]
        columns = np.searchsorted(self.columns, left_out.columns[is_taught])
        return LeftOut(starts, columns, left_out.copies[is_taught])
