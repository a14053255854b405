"""The default method: a tuned blend of several ways to read each feature's counts.

For a feature with count n in a label, out of t in all K labels, k of which have it:

    m = n / (K * the label's share of the family's counts)      T = the sum of m over labels
    p = (m + 2/K) / (T + 2)     q = (m + 10/K) / (T + 10)       r = (m / T) * t / (t + 2)
    s = the sum of p**2 over labels                             l = log(1 + t)
    L = log(1 + K*m/2)          M = log(1 + m/3)                w = M - log(1 + T/(3*K))

Its evidence for the label is a weighted sum of the FORMS, each less its value at n = 0, so that only
labels with a count cost anything. In each family of a text, the first four forms and the drift are divided
by (1 + known features)**0.5, and the others by (1 + the sum of s - 1/K)**0.75. Every form
reads m rather than n, or the regression could tell a left-out text's label from the change in shares.

`_forms.pxd` and `_blend_scorer.pyx` hold the loop, and `tuning/coefficients.py` fits the weights.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.items import Label
from pusu.features.schema import Family
from pusu.model.counts.counts import Counts
from pusu.model.evidence.source import Question, Source
from pusu.model.methods._blend_scorer import BlendScorer
from pusu.model.methods._reader import Reader
from pusu.model.methods.blend_terms import Terms
from pusu.model.methods.scorer import Breakdown, LeftOut, Scorer, Scores
from pusu.model.options import Options
from pusu.threads import chunk_ranges, parallel_for

FORMS = ("L", "L*s*s", "q*l", "p*s*l", "L*s", "M/sqrt(t)", "w*|w|", "w*|w|*s*l", "p**4*l", "r*s*s", "r/k")
_TEXT = np.array([0, 0.4, 0, 0, 0.05, 0.5, 0.1, 0, 0, 0, 0, 0])
_CELL = np.array([1.0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])  # plain naive Bayes would be the root of 2
# What tuning shrinks toward, for each kind of family: a weight per form, and one for the drift. They are
# rounded from one regression over samples of 20 to 2,000 training texts from each of the public sets.
DEFAULTS = {
    "token": 1.3 * _TEXT,
    "pair": _TEXT,
    "triple": 0.6 * _TEXT,
    "piece": _TEXT,
    "category": _CELL,
    "bin": _CELL,
    "group": _CELL,
}
NOTHING = np.zeros(len(FORMS) + 1)
JOB_LENGTH = 60_000
POOLED_LENGTH = 200_000  # a scorer that has read more than this has buffers too large to keep


class Coefficients(NamedTuple):
    """What tuning finds. Whatever is not here, such as a field or label that came later, has its default."""

    forms: dict[Family, list[float]]
    drifts: dict[Family, dict[Label, float]]  # added for each known feature; it offsets uneven shares
    offsets: dict[Label, float]  # added to the log prior
    sources: dict[Family, float]  # the weight of each source of evidence other than the counts


UNTUNED = Coefficients({}, {}, {}, {})


class Blend(Scorer):
    def __init__(self, counts: Counts, options: Options, coefficients: Coefficients) -> None:
        super().__init__(counts, options)
        self.coefficients = coefficients
        labels, families = self.classes.labels, counts.schema.families
        defaults = np.array([DEFAULTS.get(family.kind, NOTHING) for family in families])
        forms, drift = defaults[:, :-1].astype(np.float32), defaults[:, -1:] * self.log_shares()
        for number, family in enumerate(families):
            if family in coefficients.forms:
                forms[number] = coefficients.forms[family]
                drift[number] = [coefficients.drifts[family].get(label, 0.0) for label in labels]
        self.terms = Terms(
            columns=self.classes.columns,
            totals=counts.totals,
            family_totals=counts.totals.sum(1),
            coefficients=forms,
            drift=np.ascontiguousarray(drift),
            bias=self.log_prior + [coefficients.offsets.get(label, 0.0) for label in labels],
            log_prior=self.log_prior,
            masked=self.masked,
            least_count=counts.least_count,
        )
        self._idle: list[BlendScorer] = []

    def log_shares(self) -> ndarray:
        """[families, classes]: the log of each class's share of the counts, against an even share."""
        totals = self.counts.totals[:, self.classes.numbers] + 1.0
        shares: ndarray = np.log(totals * totals.shape[1] / np.maximum(totals.sum(1, keepdims=True), 1))
        return shares.clip(min=-5.0)

    def score_counts(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        batch, own = encoded.batch, self.own_copies(left_out)
        joint, facts = np.empty((batch.size, len(self.examples))), np.empty((batch.size, 2), np.int64)
        lengths = batch.lengths()
        jobs = chunk_ranges(lengths, JOB_LENGTH)
        with self._blend_scorers(min(threads, len(jobs)), lengths.max(initial=0)) as blend_scorers:
            parallel_for(lambda i, job: blend_scorers[i].score(batch, *job, joint, facts, own), jobs, threads)
        return Scores(joint, facts[:, 0], facts[:, 1])

    def score_one(self, encoded: Encoded) -> tuple[list[float], int, int]:
        """The same loop as `score`, without the arrays, which would cost more than a short text does."""
        if self.sources:
            return super().score_one(encoded)
        blend_scorer = self._take_blend_scorer()
        found = blend_scorer.score_one(encoded.batch)
        if encoded.batch.length < POOLED_LENGTH:
            self._idle.append(blend_scorer)
        return found

    def break_down(self, encoded: Encoded, left_out: LeftOut | None = None) -> Breakdown:
        with self._blend_scorers(1, encoded.batch.length) as (blend_scorer,):
            keys, parts, occurrences = blend_scorer.break_down(encoded.batch, self.own_copies(left_out))
        known = ~np.isnan(parts).any(axis=1)
        distinct, places = np.unique(keys[known], return_inverse=True)  # two words can share a piece
        weights = np.zeros((len(distinct), parts.shape[1]))
        np.add.at(weights, places, parts[known])
        return Breakdown(distinct, weights, self.terms.bias if known.any() else self.log_prior, occurrences)

    def weigh(self, source: Source, question: Question) -> tuple[float, ndarray]:
        return self.coefficients.sources.get(source.family, source.default_weight), source.evidence(question)

    def own_copies(self, left_out: LeftOut | None) -> ndarray | None:
        if left_out is None:
            return None
        return np.stack([self.classes.numbers[left_out.columns], left_out.copies], axis=1).astype(np.int64)

    def reader(self, terms: Terms) -> Reader:
        return Reader(self.counts.encoder.extractor(self.counts.words), self.counts.table, terms)

    def _take_blend_scorer(self) -> BlendScorer:
        try:
            return self._idle.pop()
        except IndexError:
            return BlendScorer(self.reader(self.terms))

    @contextmanager
    def _blend_scorers(self, count: int, longest: int) -> Iterator[list[BlendScorer]]:
        blend_scorers = [self._take_blend_scorer() for _ in range(count)]
        yield blend_scorers
        if longest < POOLED_LENGTH:
            self._idle += blend_scorers
