"""How much a text resembles the lessons of each label, in what the base finds unusual.

A few lessons, or lessons of one label, cannot be set against each other, so they are set against the base's
counts. A feature is worth its surprise there: a newsletter's address is worth much, and "the" nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.keys import family_of
from pusu.model.base.frozen import Base
from pusu.model.counts import _rows
from pusu.model.counts.counts import Classes, Counts
from pusu.model.counts.snapshot import renumbered
from pusu.model.evidence.source import Question

LEAST_SURPRISE = 1.0  # in nats; what a third of all texts have tells none of them apart
LEAST_MASS = 60.0  # the surprise of two or three words, which many texts share by chance


class Shared(NamedTuple):
    """The features that some items share with the lessons."""

    items: ndarray
    keys: ndarray
    parts: ndarray  # [features, classes]: each one's part in its item's resemblance to each class


class Resemblance:
    """Good until the lessons' counts change."""

    def __init__(self, counts: Counts, classes: Classes, examples: ndarray, base: Base) -> None:
        self.counts = counts
        self.classes = classes
        self.examples = examples
        self.base = _best_read(base)
        background = self.base.scorer.counts
        numbers = {family: number for number, family in enumerate(background.schema.families)}
        self._families = np.array([numbers.get(family, 0) for family in counts.schema.families], np.int64)
        known, unknown = self.base.word_numbers, len(background.words)
        words = [known.get(counts.words[number], unknown) for number in range(len(counts.words))]
        self._words = np.array(words, np.int64)

    def shared(self, question: Question) -> Shared:
        """An item's parts add up to about 1 for a lesson's copy, and to nearly 0 for an unrelated text."""
        counts, batch = self.counts, question.encoded.batch
        items, keys, _, _ = counts.encoder.extractor(counts.words).collect(batch, 0, batch.size)
        refs = counts.table.find(keys)
        items, keys, refs = items[refs != 0], keys[refs != 0], refs[refs != 0]
        in_lessons = counts.dense(refs, self.classes).astype(float)
        lessons = np.broadcast_to(self.examples, in_lessons.shape)
        if question.left_out is not None:
            in_lessons = np.maximum(in_lessons - question.left_out[items], 0)
            lessons = lessons - question.left_out[items]

        rate = self._rates(renumbered(keys, counts.schema, self._families, self._words))[:, None]
        worth = _surprise(rate)
        # The more lessons a label has, the more of its features any text shares by chance.
        by_chance = np.minimum(lessons * rate / np.maximum(in_lessons, 1), 1)
        overlap = worth * (in_lessons > 0) * (1 - by_chance) ** 2

        whole = np.maximum(self._masses(question), np.bincount(items, worth[:, 0], batch.size))
        return Shared(items, keys, overlap / np.maximum(whole, LEAST_MASS)[items, None])

    def _masses(self, question: Question) -> ndarray:
        """The surprise of all of each item's features."""
        background, size = self.base.scorer.counts, question.encoded.batch.size
        masses = np.zeros(size)
        for _, encoded in self.base.readings(question):
            items, keys, _, _ = background.encoder.extractor(background.words).collect(encoded.batch, 0, size)
            masses += np.bincount(items, _surprise(self._rates(keys)), size)
        return masses

    def _rates(self, keys: ndarray) -> ndarray:
        """The share of the base's examples that have each feature."""
        background = self.base.scorer.counts
        refs = background.table.find(keys)
        is_known = (refs != 0) & (family_of(keys) != 0)
        times = np.full(len(keys), max(background.least_count, 1) / 2)
        times[is_known] = _rows.totals(background.table, refs[is_known])
        rates: ndarray = np.minimum(times / (background.examples.sum() + 1), 1)
        return rates


def _surprise(rates: ndarray) -> ndarray:
    surprise: ndarray = np.maximum(-np.log(rates) - LEAST_SURPRISE, 0)
    return surprise


def _best_read(base: Base) -> Base:
    """Of a base and the bases under it, the one with the most examples."""
    under = base.scorer.options.base
    if under is None:
        return base
    return max(base, _best_read(under), key=lambda one: int(one.scorer.examples.sum()))
