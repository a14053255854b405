"""How much a text resembles the lessons of each label, in what the base finds unusual.

A few lessons, or lessons of one label, cannot be set against each other, so they are set against the base's
counts. A feature is worth its surprise there: a newsletter's address is worth much, and "the" nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.items import TEXT_FIELD
from pusu.features.keys import family_of
from pusu.features.schema import Family
from pusu.model.base.frozen import Base
from pusu.model.counts import _rows
from pusu.model.counts.counts import Classes, Counts
from pusu.model.counts.snapshot import renumbered
from pusu.model.evidence.source import Question

LEAST_SURPRISE = 1.0  # in nats; what a third of all texts have tells none of them apart
# A field counts for its features' surprise up to this much, which is that of two or three words. So a long
# body does not drown the sender: a newsletter's next issue shares a tenth of its text, and most of the rest.
FULL_FIELD = 45.0


class Shared(NamedTuple):
    """The features that some items share with the lessons."""

    items: ndarray
    keys: ndarray
    parts: ndarray  # [features, classes]: each one's part in its item's resemblance to each class


class Resemblance:
    """Good until the lessons' counts change."""

    def __init__(self, counts: Counts, classes: Classes, base: Base) -> None:
        self.counts = counts
        self.classes = classes
        self.base = _best_read(base)
        background = self.base.scorer.counts
        self._fields = {name: number for number, name in enumerate(counts.schema.fields)}
        self._field_of = np.array([self._fields.get(family.field, 0) for family in counts.schema.families])
        numbers = {family: number for number, family in enumerate(background.schema.families)}
        reads_columns = counts.schema.of_rows and not background.schema.of_rows
        families = [
            Family(TEXT_FIELD, kind) if reads_columns else Family(field, kind)
            for field, kind in counts.schema.families
        ]
        self._families = np.array([numbers.get(family, 0) for family in families], np.int64)
        known, unknown = self.base.word_numbers, len(background.words)
        words = [known.get(counts.words[number], unknown) for number in range(len(counts.words))]
        self._words = np.array(words, np.int64)

    def shared(self, question: Question) -> Shared:
        """An item's parts add up to about 1 for a lesson's copy, and to nearly 0 for an unrelated text."""
        counts, batch, background = self.counts, question.encoded.batch, self.base.scorer.counts
        items, keys, _, _ = counts.encoder.extractor(counts.words).collect(batch, 0, batch.size)
        refs = counts.table.find(keys)
        usable = (refs != 0) & (self._families[family_of(keys)] != 0)
        items, keys, refs = items[usable], keys[usable], refs[usable]
        families = family_of(keys)
        in_lessons = counts.dense(refs, self.classes).astype(float)
        if question.left_out is not None:
            in_lessons = np.maximum(in_lessons - question.left_out[items], 0)

        rates = self._rates(renumbered(keys, counts.schema, self._families, self._words))
        worth = _surprise(rates)
        # The more that a label's lessons hold, the more of its features any text shares by chance.
        per_example = background.totals.sum(1) / background.examples.sum()
        totals = np.pad(counts.totals, ((0, 0), (0, 1)))[:, self.classes.numbers]
        expected = (totals / np.maximum(per_example[self._families, None], 1e-9))[families] * rates[:, None]
        beyond_chance = np.maximum(1 - expected / np.maximum(in_lessons, 1), 0) * (in_lessons > 0)

        places = items, self._field_of[families]
        shared_masses = np.zeros((batch.size, len(self._fields)))
        np.add.at(shared_masses, places, worth)
        masses = np.maximum(self._masses(question), shared_masses)
        counted = np.maximum(np.minimum(masses, FULL_FIELD).sum(1, keepdims=True), FULL_FIELD)
        scale = FULL_FIELD / np.maximum(masses, FULL_FIELD) / counted
        return Shared(items, keys, (worth * scale[places])[:, None] * beyond_chance**2)

    def _masses(self, question: Question) -> ndarray:
        """[items, fields]: the surprise of all the features, shared or not."""
        background, size = self.base.scorer.counts, question.encoded.batch.size
        unlearned = len(self._fields)  # a field that no lesson has is not held against resemblance
        masses = np.zeros((size, unlearned + 1))
        for column, encoded in self.base.readings(question):
            items, keys, _, _ = background.encoder.extractor(background.words).collect(encoded.batch, 0, size)
            names = [column or family.field for family in background.schema.families]
            field_of = np.array([self._fields.get(name, unlearned) for name in names])
            np.add.at(masses, (items, field_of[family_of(keys)]), _surprise(self._rates(keys)))
        return masses[:, :unlearned]

    def _rates(self, keys: ndarray) -> ndarray:
        """The share of the base's examples that have each feature."""
        background = self.base.scorer.counts
        refs = background.table.find(keys)
        is_known = refs != 0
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
