"""A text on which the model and the label disagree, and the evidence for the model's side."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pusu.features.items import TEXT_FIELD, Document, Item, Label, as_text

if TYPE_CHECKING:
    from pusu.model.verdicts.explanation import Explanation

WORDS = 6
MAX_WORD_LENGTH = 40
PASSAGE_LENGTH = 700  # characters, shared between an item's fields
MAX_FIELDS = 6
CASE_COLUMNS = ["id", "place", "label", "predicted", "probability", "text"]

Run = tuple[str, float]  # a stretch of text and its weight: above 0 for the model's label


class Case(NamedTuple):
    id: str | int
    place: str
    item: Item
    label: Label  # as given
    predicted: Label
    probability: float  # of `predicted`

    def to_dict(self) -> dict[str, Any]:
        fields = self._asdict()
        fields["text"] = as_text(fields.pop("item"))
        return fields


class Grounds(NamedTuple):
    words: list[str]  # those that speak most for the model's label
    passages: dict[str, list[Run]]  # per field, the part with the strongest evidence


def grounds(case: Case, explanation: "Explanation") -> Grounds:
    side = 1 if explanation.verdict.label == case.predicted else -1
    words = [word[:MAX_WORD_LENGTH] for word, weight in explanation.words(None) if side * weight > 0]
    fields = _text_fields(case.item)
    passages = {}
    for field, text in fields.items():
        highlights = [(start, end, side * weight) for start, end, weight in explanation.highlights(field)]
        passages[field] = _passage(text, highlights, PASSAGE_LENGTH // len(fields))
    return Grounds(words[:WORDS], passages or {TEXT_FIELD: _passage(as_text(case.item), [], PASSAGE_LENGTH)})


def _text_fields(item: Item) -> dict[str, str]:
    if isinstance(item, str):
        return {TEXT_FIELD: item}
    if not isinstance(item, Mapping):
        return {}
    texts = {str(field): value for field, value in item.items() if isinstance(value, str) and value}
    # A row with numbers or many columns reads better whole.
    fits = isinstance(item, Document) or len(texts) == len(item) <= MAX_FIELDS
    return dict(list(texts.items())[:MAX_FIELDS]) if fits else {}


def _richest(highlights: list[tuple[int, int, float]], length: int, end: int) -> int:
    """Where the stretch of `length` characters starts that has the most evidence for the model's label."""
    if end <= length or not highlights:
        return 0
    starts, _, weights = np.array(highlights).T
    sums = np.concatenate([[0], np.cumsum(np.maximum(weights, 0))])
    best = np.argmax(sums[np.searchsorted(starts, starts + 0.9 * length)] - sums[:-1])
    return min(int(starts[best]), end - length)


def _passage(text: str, highlights: list[tuple[int, int, float]], length: int) -> list[Run]:
    first = _richest(highlights, length, len(text))
    last = first + length
    runs: list[Run] = [("…" * (first > 0), 0.0)]
    position = first
    for start, end, weight in highlights:
        if first <= start and end <= last:
            runs += [(text[position:start], 0.0), (text[start:end], weight)]
            position = end
    runs.append((text[position:last] + "…" * (last < len(text)), 0.0))
    return [(re.sub(r"\s+", " ", run), weight) for run, weight in runs if run]
