"""The classic methods: multinomial, Bernoulli, complement, and the textbook's.

The kernel finds each text's features and their counts; the formulas are all here. Every field is a
distribution of its own, and a table's categories and bins are multinomial under every method.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.keys import family_of
from pusu.model.counts import _rows
from pusu.model.counts.counts import Counts
from pusu.model.evidence.source import Question, Source
from pusu.model.methods.scorer import Breakdown, LeftOut, Scorer, Scores
from pusu.model.options import Options
from pusu.threads import chunk_ranges, parallel_for

NEARLY_ZERO = 1e-300  # stands in for alpha=0, so that a text that rules out every label still gets an answer
SCORED = ("token", "category", "bin", "group")
JOB_CELLS = 1_000_000  # characters times classes


class Found(NamedTuple):
    """The known features of some items, with what each one's probability depends on."""

    items: ndarray
    keys: ndarray
    times: ndarray
    in_class: ndarray  # [features, classes]: how often it occurred with each class
    total: ndarray  # [features, classes]: the same, for its whole family
    vocabulary: ndarray  # [features, 1]: how many features its family has
    examples: ndarray  # [features, classes] or [classes]


class Classic(Scorer):
    def __init__(self, counts: Counts, options: Options) -> None:
        super().__init__(counts, options)
        self.method, self.alpha = options.method, options.alpha or NEARLY_ZERO
        self.totals, self.sizes = counts.totals[:, self.classes.numbers], counts.sizes.copy()
        np.subtract.at(self.totals, family_of(self.masked), self._rows(self.masked))
        np.subtract.at(self.sizes, family_of(self.masked), 1)
        self.is_word, self.is_scored = counts.schema.mask("token"), counts.schema.mask(*SCORED)

    def log_p_feature_given_class(self, found: Found) -> ndarray:
        count, total, vocabulary, alpha = found.in_class, found.total, found.vocabulary, self.alpha
        words = self.is_word[family_of(found.keys), None]
        above, below = count + alpha, total + vocabulary * alpha
        if self.method == "textbook":
            below = np.where(words, total + 2 * alpha, below)
        elif self.method == "bernoulli":
            below = np.where(words, found.examples + 2 * alpha, below)
        elif self.method == "complement":  # one over the probability in all the other classes
            others = total.sum(1, keepdims=True) - total + vocabulary * alpha
            above = np.where(words, others, above)
            below = np.where(words, count.sum(1, keepdims=True) - count + alpha, below)
        log_p: ndarray = np.log(above) - np.log(below)
        return log_p

    def describe(self, keys: ndarray) -> Found:
        """Features as they stand in the counts, apart from any text."""
        family = family_of(keys)
        count, nothing = self._rows(keys), np.zeros(len(keys), np.int64)
        return Found(
            nothing, keys, nothing + 1, count, self.totals[family], self.sizes[family, None], self.examples
        )

    def score_counts(self, encoded: Encoded, threads: int, left_out: LeftOut | None = None) -> Scores:
        size, width = encoded.batch.size, len(self.examples)
        copies = self.copies_by_class(left_out)
        scores = Scores(self._bias(size, copies), np.zeros(size, np.int64), np.zeros(size, np.int64))

        def work(_: int, job: tuple[int, int]) -> None:
            start, stop = job
            found, weights, scores.scripts[start:stop], correction = self._weigh(encoded, start, stop, copies)
            scores.known[start:stop] = known = np.bincount(found.items, minlength=stop - start)
            scores.joint[start:stop] += correction
            some = np.flatnonzero(known)
            scores.joint[start + some] += np.add.reduceat(weights, (np.cumsum(known) - known)[some])

        parallel_for(work, chunk_ranges(encoded.batch.lengths(), JOB_CELLS // max(width, 1)), threads)
        return scores

    def break_down(self, encoded: Encoded, left_out: LeftOut | None = None) -> Breakdown:
        copies = self.copies_by_class(left_out)
        found, weights, _, correction = self._weigh(encoded, 0, 1, copies)
        occurrences = self.counts.encoder.extractor(self.counts.words).locate(encoded.batch)
        return Breakdown(found.keys, weights, (self._bias(1, copies) + correction)[0], occurrences)

    def weigh(self, source: Source, question: Question) -> tuple[float, ndarray]:
        return 1.0, source.log_likelihood(question)

    def _weigh(
        self, encoded: Encoded, start: int, stop: int, copies: ndarray | None
    ) -> tuple[Found, ndarray, ndarray, ndarray]:
        """The known features, their weights, the items' scripts, and what to add to each item's bias."""
        items, keys, times, scripts = self.counts.encoder.extractor(self.counts.words).collect(
            encoded.batch, start, stop
        )
        usable = self.is_scored[family_of(keys)] & (self.counts.table.find(keys) != 0)
        usable &= ~np.isin(keys, self.masked)
        found = self.describe(keys[usable])._replace(items=items[usable], times=times[usable])
        correction = np.zeros((stop - start, len(self.examples)))
        if copies is not None:
            if self.method == "bernoulli":  # the bias counts every word as absent, and at its full count
                learned = found._replace(examples=self.examples - copies[start + found.items])
                np.subtract.at(correction, found.items, self._log_p_absent(learned))
            found = self._without(found, copies[start:stop])
        weights = found.times[:, None] * self.log_p_feature_given_class(found)
        if self.method == "bernoulli":
            absent = self._log_p_absent(found)
            weights -= absent
            if copies is not None:
                np.add.at(correction, found.items, absent)
        return found, weights, scripts, correction

    def _without(self, found: Found, copies: ndarray) -> Found:
        """The same features once each item's own copies are out of the counts."""
        own = np.minimum(found.times[:, None] * copies[found.items], found.in_class)
        count = found.in_class - own
        gone = count.sum(1) < max(self.counts.least_count, 1)
        _, group = np.unique(found.items << 12 | family_of(found.keys), return_inverse=True)
        lost = np.zeros((group.max(initial=0) + 1, own.shape[1]), np.int64)
        np.add.at(lost, group, own)
        vocabulary = found.vocabulary - np.bincount(group, gone)[group, None]
        examples = self.examples - copies[found.items]
        left = (found.items, found.keys, found.times, count, found.total - lost[group], vocabulary, examples)
        return Found(*(array[~gone] for array in left))

    def _log_p_absent(self, found: Found) -> ndarray:
        log_p = self._log_p_absent_at(found.in_class, found.examples)
        return log_p * self.is_word[family_of(found.keys), None]  # type: ignore[no-any-return]

    def _log_p_absent_at(self, count: ndarray, examples: ndarray) -> ndarray:
        examples = np.maximum(examples, 0)
        absent = np.maximum(examples - count, 0)
        return np.log(absent + self.alpha) - np.log(examples + 2 * self.alpha)  # type: ignore[no-any-return]

    def _bias(self, size: int, copies: ndarray | None) -> ndarray:
        examples = np.tile(self.examples, (size, 1)) - (0 if copies is None else copies)
        bias: ndarray = np.zeros(examples.shape) + self.log_prior
        if copies is not None and self.options.priors is None:
            shares = np.maximum(examples, NEARLY_ZERO)
            bias = np.log(shares) - np.log(shares.sum(1, keepdims=True))
        if self.method == "complement" and self.is_word[self.is_scored].all() and not self.sources:
            bias[:] = 0  # on words alone it has no prior, as in scikit-learn
        if self.method == "bernoulli":
            for column, (counts, words) in enumerate(self._words_by_count):
                distinct, place = np.unique(examples[:, column], return_inverse=True)
                bias[:, column] += (self._log_p_absent_at(counts, distinct[:, None]) @ words)[place]
        return bias

    @cached_property
    def _words_by_count(self) -> list[tuple[ndarray, ndarray]]:
        """For each class: the counts that words have in it, and how many words have each."""
        keys, refs = self.counts.entries("token")
        refs = refs[~np.isin(keys, self.masked)]
        rows, starts, cells = _rows.distinct(self.counts.table, refs, self.classes.columns)
        words = np.repeat(np.bincount(rows), np.diff(starts).astype(np.int64))
        in_class = (cells[:, 0] == column for column in range(len(self.examples)))
        return [
            (
                np.append(cells[mine, 1].astype(np.int64), 0),
                np.append(words[mine], len(refs) - words[mine].sum()),
            )
            for mine in in_class
        ]

    def _rows(self, keys: ndarray) -> ndarray:
        return self.counts.dense(self.counts.table.find(keys), self.classes)
