"""Test data that a model knows too little of, as when yes and no have become 1 and 0, or knows too well."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pusu.features.cells import to_category
from pusu.features.items import Item

ROWS_TRIED = 20
FEWEST_ROWS = 5  # a new value or two is to be expected
TEXTS_TRIED, FEWEST_TEXTS = 500, 20
LONGEST = 20_000  # characters
FEWEST_FEATURES = 30  # a shorter text is often wholly known by chance
LEARNED_SHARE = 0.9  # of banking77's short and formulaic texts, half are wholly known when held out


def unseen_categories(model: Any, items: Sequence[Item]) -> Iterator[str]:
    """A warning for each such column. It raises no error, so its evidence would be lost unnoticed."""
    known: set[str] = set()  # the columns that have given evidence
    for name, kind in model.summary().columns.items():
        if kind != "category" or name in known:
            continue
        filled = (row for row in items if isinstance(row, Mapping) and to_category(row.get(name)))
        rows = list(itertools.islice(filled, ROWS_TRIED))
        for row in rows:
            known.update(evidence.field for evidence in model.explain(row).evidence)
            if name in known:
                break
        if name not in known and len(rows) >= FEWEST_ROWS:
            yield (
                f"The model knows none of the first {len(rows)} values in the column {name!r}, such as "
                f"{rows[0][name]!r:.40}, so they give no evidence. Were they written another way in training?"
            )


def probably_learned(model: Any, items: Sequence[Item]) -> Iterator[str]:
    """A warning if a model seems to have learned its test texts: it knows every feature of nearly all."""
    texts = [item for item in items if isinstance(item, str) and len(item) <= LONGEST]
    texts = texts[:: 1 + len(texts) // TEXTS_TRIED]
    with model.reading() as trained:
        counts = trained.counts
        if not texts or counts.schema.of_rows or not counts.encoder.settings.rich:
            return  # single words are all known too often
        extractor = counts.encoder.extractor(counts.words)
        rows, keys, _, _ = extractor.collect(trained.encode(texts).batch, 0, len(texts))
        unknown = np.bincount(rows, counts.table.find(keys) == 0)
    is_wholly_known = unknown[np.bincount(rows) >= FEWEST_FEATURES] == 0
    if len(is_wholly_known) >= FEWEST_TEXTS and is_wholly_known.mean() >= LEARNED_SHARE:
        yield (
            "The model knows every word and pair of words in nearly all the test texts. It has probably "
            "learned them, so these figures flatter it. Test on others, or name what it learned with --train."
        )
