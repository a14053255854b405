"""Each label's most telling words, read from a model's own counts."""

from typing import NamedTuple

import numpy as np

from pusu.analysis.log_odds import z_scores
from pusu.analysis.vocabulary import MAX_WORD_LENGTH, MOST_CELLS, is_word
from pusu.features.items import TEXT_FIELD, Label
from pusu.model.classifier import Classifier

MOST_FEATURES = 100_000
CANDIDATES = 300
_WORD_KINDS = ("token", "pair", "triple")


class Word(NamedTuple):
    text: str
    z: float


def telling_words(model: Classifier, most: int) -> dict[Label, list[Word]]:
    labels = np.asarray(model.classes_, dtype=object).tolist()
    limit = min(MOST_FEATURES, MOST_CELLS // len(labels))
    found = model.feature_counts(2, [*_WORD_KINDS, "category", "number"], limit)
    totals = found.counts.sum(axis=1)
    z = z_scores(found.counts, np.outer(totals, found.counts.sum(axis=0) / max(1, totals.sum())))
    # A model that reads Chinese by characters knows its words as pairs and triples.
    by_characters = "triple" in found.kinds

    def readable(row: int) -> bool:
        feature = found.names[row]
        if found.kinds[row] not in _WORD_KINDS:
            return True
        if by_characters and any(len(part) == 1 and "\u3400" <= part <= "\u9fff" for part in feature.split()):
            return False
        return bool(feature.strip()) and all(map(is_word, feature.split()))

    def shown(row: int) -> str:
        field, feature = found.fields[row], found.names[row]
        return (feature if field == TEXT_FIELD else f"{field}: {feature}")[: 2 * MAX_WORD_LENGTH]

    words = {}
    for label, lean in zip(labels, z.T, strict=True):
        chosen: list[int] = []
        for row in filter(readable, np.argsort(-lean, kind="stable")[:CANDIDATES].tolist()):
            overlapping = [old for old in chosen if _overlap(shown(old), shown(row))]
            if lean[row] > 0 and not overlapping and len(chosen) < most:
                chosen.append(row)
            elif overlapping and found.kinds[row] == "triple" and totals[row] >= 0.7 * totals[overlapping[0]]:
                # 大学生 says it better than 大学, if that is nearly always how the pair is used.
                chosen = [
                    row if old == overlapping[0] else old for old in chosen if old not in overlapping[1:]
                ]
        words[label] = sorted(
            (Word(shown(row), float(lean[row])) for row in chosen), key=lambda word: -word.z
        )
    return words


def _overlap(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return short in long if "\u3400" <= short[-1] <= "\u9fff" else f" {short} " in f" {long} "
