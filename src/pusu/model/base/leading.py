"""A model whose base leads: scores and thresholds are the base's, and lessons move what resembles them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.items import Label
from pusu.features.labels import label_key
from pusu.model.base.frozen import BASE, Base
from pusu.model.base.resemblance import Resemblance, Shared
from pusu.model.counts.counts import Counts
from pusu.model.evidence.source import EvidenceSource, Question
from pusu.model.methods.scorer import Breakdown, LeftOut, Scorer, Scores
from pusu.model.options import Options
from pusu.model.tuning.calibration import Calibration
from pusu.model.tuning.thresholds import NEVER, thresholds_for
from pusu.model.verdicts import reasons
from pusu.model.verdicts.verdict import Judge
from pusu.threads import chunk_ranges

# Between these two degrees of resemblance, a verdict passes from the base to the lessons. On the SpamAssassin
# corpus, 99% of unrelated mails are under the first, and nearly all of a newsletter's issues over the second.
UNRELATED, ALIKE = 0.2, 0.45
JOB_CELLS = 2_000_000  # characters times classes; every feature of them is in memory at once
MARGIN = 3.0  # how far past the base's threshold, in log-odds, a lesson's copy is put


class LedScorer(Scorer):
    """Scores by the base, for the lessons' labels and for those of the base that the lessons lack."""

    base_leads = True

    def __init__(self, counts: Counts, options: Options) -> None:
        self.base: Base = options.base
        if options.unsure_below == Options.unsure_below:
            options = replace(options, unsure_below=self.base.scorer.options.unsure_below)
        super().__init__(counts, options, _lacking(self.base, counts.classes().labels, options))
        self.sources = {BASE: self.base}
        self.calibration = _inherited(self.base, self.flagged, options)
        thresholds = self.calibration.thresholds
        block = max(thresholds.block, 0) if thresholds.block < NEVER else 0.0
        review = min(thresholds.review, 0) if thresholds.review > -NEVER else 0.0
        is_flagged = np.array([label in self.flagged for label in self.classes.labels], bool)
        self._leads = np.where(is_flagged, block, -review) + MARGIN  # that a lesson's label has on its copy

    def score(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        question = self.question(encoded, threads, left_out)
        jobs = chunk_ranges(encoded.batch.lengths(), JOB_CELLS // max(len(self.examples), 1))
        if len(jobs) < 2 or not self.examples.any():
            return self._moved(question)[0]
        parts = []
        for start, stop in jobs:
            some = self.counts.encoder.encode(self.counts.schema, encoded.items[start:stop])
            copies = None if question.left_out is None else question.left_out[start:stop]
            parts.append(self._moved(question._replace(encoded=some, left_out=copies))[0])
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    def score_counts(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        scores = self.score(encoded, threads, left_out)
        return scores._replace(joint=scores.joint - self.base.evidence(self.question(encoded, threads, None)))

    def break_down(self, encoded: Encoded, left_out: LeftOut | None = None) -> Breakdown:
        shared = self._moved(self.question(encoded, 1, left_out))[1]
        occurrences = self.counts.encoder.extractor(self.counts.words).locate(encoded.batch)
        return Breakdown(shared.keys, shared.parts, self.log_prior, occurrences)

    def weigh(self, source: EvidenceSource, question: Question) -> tuple[float, ndarray]:
        return 1.0, source.evidence(question)

    def _moved(self, question: Question) -> tuple[Scores, Shared]:
        """The scores, and each shared feature's part in what the lessons have added to the base's."""
        scores = self.base.score(question)
        scores.joint[:] += self.log_prior
        size, width = scores.joint.shape
        if not self.examples.any() or width < 2:
            return scores, Shared(np.zeros(0, np.int64), np.zeros(0, np.uint64), np.zeros((0, width)))
        shared = self._resemblance.shared(question)
        resemblance = np.zeros((size, width))
        np.add.at(resemblance, shared.items, shared.parts)

        # Only the most resembled label gains, and only as far as it stands out from the next.
        rows, nearest = np.arange(size), resemblance.argmax(1)
        second, first = np.sort(resemblance, axis=1)[:, -2:].T
        sway = np.clip((first - second / 2 - UNRELATED) / (ALIKE - UNRELATED), 0, 1)
        sway *= np.clip(10 * (first - second), 0, 1)
        rivals = np.where(np.arange(width) == nearest[:, None], -np.inf, scores.joint)
        lead = scores.joint[rows, nearest] - np.logaddexp.reduce(rivals, axis=1)
        gain = sway * np.maximum(self._leads[nearest] - lead, 0)
        scores.joint[rows, nearest] += gain
        scores.known[:] += gain > 0

        scale = np.zeros((size, width))
        scale[rows, nearest] = gain / np.maximum(first, UNRELATED)
        return scores, shared._replace(parts=shared.parts * scale[shared.items])

    @cached_property
    def _resemblance(self) -> Resemblance:
        return Resemblance(self.counts, self.classes, self.base)

    def _prior(self) -> ndarray:
        """The base's shares. Labels that stand for the same ones of the base's divide their share."""
        if self.options.priors is not None and not isinstance(self.options.priors, list):
            return super()._prior()
        labels = self.classes.labels
        matches = self.base.matches(labels, self.options.flagged(labels))
        shares: ndarray = matches @ (np.exp(self.base.scorer.log_prior) / np.maximum(matches.sum(0), 1))
        shares[~matches.any(axis=1)] = 1 / (len(self.base.labels) + 1)
        shares /= shares.sum() or 1
        return shares


class LedJudge(Judge):
    """Blocks on the strength of the base's examples, and not of the few lessons."""

    def __init__(self, scorer: LedScorer) -> None:
        self._base = scorer.base.judge
        super().__init__(scorer, scorer.calibration.thresholds)
        self.untrusted_scripts = self._base.untrusted_scripts
        self.good_behind_thresholds = self._base.good_behind_thresholds

    @property
    def can_block(self) -> bool:
        return self.thresholds.block < NEVER and self._base.can_block

    def _obstacle(self, budget: float) -> reasons.Obstacle:
        obstacle = super()._obstacle(budget)
        return "too few bad" if obstacle == "not tuned" else obstacle


def _lacking(base: Base, labels: list[Label], options: Options) -> list[Label]:
    """The labels that a verdict needs beside those that have lessons."""
    taken = set(map(label_key, labels))
    unused = [label for label in base.labels if label_key(label) not in taken]
    flagged = options.flagged(labels)
    if not base.gives_risk or not (options.flag or options.flag is None):
        return unused
    # The base's labels stay on each side, good or bad, unless that side has labels of its own.
    good = [label for label in labels if label not in flagged]
    lacking = []
    if all(map(base.has_label, good)):
        lacking += [label for label in unused if label not in base.flagged and not options.flagged([label])]
    if all(map(base.has_label, flagged)):
        lacking += options.flagged(unused)
    if options.flag and not options.flagged([*labels, *lacking]):
        lacking.append(options.flag[0])
    return lacking


def _inherited(base: Base, flagged: list[Label], options: Options) -> Calibration:
    """The base's thresholds and forecast. A budget that is not the default replaces the base's."""
    if not (flagged and base.gives_risk):
        return Calibration()
    thresholds, histogram = base.judge.thresholds._replace(flagged=flagged), base.calibration.histogram
    budgets = {name: getattr(options, name) for name in Options.BUDGETS}
    budgets = {name: share for name, share in budgets.items() if share != getattr(Options, name)}
    if budgets and histogram is not None:
        thresholds = thresholds_for(flagged, histogram, replace(base.scorer.options, **budgets))
    if not (options.max_false_positives and base.judge.can_block):
        thresholds = thresholds._replace(block=NEVER)
    if not options.max_missed:
        thresholds = thresholds._replace(review=-NEVER)
    return Calibration(thresholds=thresholds, histogram=histogram)
