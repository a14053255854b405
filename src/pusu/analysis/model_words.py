"""Each label's most telling words, read from a model's own counts."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pusu.analysis import log_odds
from pusu.analysis.metrics import Floats, Integers
from pusu.analysis.terms import MAX_WORD_LENGTH, MOST_CELLS, is_word
from pusu.features.items import TEXT_FIELD, Label
from pusu.model.classifier import Classifier

MOST_FEATURES = 100_000
CANDIDATES = 400
_WORD_KINDS = ("token", "pair")
_HAN = re.compile("[\u3400-\u9fff]")
_PARTICLES = frozenset("的了和是在对与")  # a pair with one of these is seldom a word


class Word(NamedTuple):
    text: str
    z: float


def telling_words(model: Classifier, most: int) -> dict[Label, list[Word]]:
    """No two of a label's words repeat each other, as "free" and "free entry" would."""
    labels, sizes = model.classes_.tolist(), model.summary().labels
    limit = min(MOST_FEATURES, MOST_CELLS // len(labels))
    found = model.feature_counts(2, [*_WORD_KINDS, "triple", "category", "number"], limit)
    examples, fields = np.array([sizes[label] for label in labels]), np.array(found.fields)
    z = np.zeros(found.counts.shape)
    for field in set(found.fields):  # apart, as a label's texts may be long where its headers are short
        counts = found.counts[fields == field]
        z[fields == field] = log_odds.z_scores(counts, _expected(counts, examples))
    totals = found.counts.sum(axis=1).tolist()
    # A model that reads Chinese by characters knows its words as pairs and triples. Commonest come first.
    triples: dict[str, int] = {}
    for row in (row for row, kind in enumerate(found.kinds) if kind == "triple"):
        for pair in (found.names[row][:2], found.names[row][1:]):
            triples.setdefault(pair, row)

    def readable(row: int) -> str | None:
        feature, kind, field = found.names[row], found.kinds[row], found.fields[row]
        if kind == "triple" or (kind in _WORD_KINDS and not all(map(is_word, feature.split() or "."))):
            return None
        if triples and kind in _WORD_KINDS and _HAN.search(feature):
            if len(feature) != 2 or _PARTICLES & set(feature):
                return None
            if feature in triples and totals[triples[feature]] >= 0.8 * totals[row]:
                feature = found.names[triples[feature]]  # 新华 is nearly always part of 新华社
        return (feature if field == TEXT_FIELD else f"{field}: {feature}")[: 2 * MAX_WORD_LENGTH]

    def ranked(lean: Floats) -> Iterable[Word]:
        taken: set[tuple[str, str]] = set()
        for row in np.argsort(-lean, kind="stable")[:CANDIDATES].tolist():
            if lean[row] > 0 and (text := readable(row)):
                feature = found.names[row]
                parts = feature.split() if found.kinds[row] in _WORD_KINDS else [feature]
                own = {(found.fields[row], part) for part in (_HAN.findall(text) if triples else []) or parts}
                if not own & taken:
                    taken |= own
                    yield Word(text, float(lean[row]))

    return {label: list(ranked(lean))[:most] for label, lean in zip(labels, z.T, strict=True)}


def _expected(counts: Integers, examples: Integers) -> Floats:
    totals, amounts = counts.sum(axis=1), counts.sum(axis=0) + 1.0
    if (counts > examples).any():  # every occurrence was counted
        return np.outer(totals, amounts / amounts.sum())
    return log_odds.expected_entries(
        totals, [np.full(n, size / n) for n, size in zip(examples, amounts, strict=True)]
    )
