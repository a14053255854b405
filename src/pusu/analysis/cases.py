"""A text on which the model and the label disagree, and the evidence for the model's side."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from pusu.features.items import TEXT_FIELD, Document, Item, as_text
from pusu.model.verdicts.explanation import Explanation, strength

WORDS = 6
WORDS_TRIED = 60  # the strongest on either side, among which those for the model's label are taken
MAX_WORD_LENGTH = 40
MOST_FIELDS = 60
CASE_COLUMNS = ["id", "place", "label", "predicted", "probability", "text"]

Span = tuple[int, int]
Mark = tuple[int, int, int]  # a span, and its strength: 1 to 3 for the model's label, -1 to -3 against


class Case(NamedTuple):
    """An example, and what a model said of it."""

    id: str | int  # a file's path or a row's number; for plain lists, the position from 0
    place: str  # as in "comments.csv, line 12"
    item: Item
    label: Any  # as given
    predicted: Any
    probability: float  # of `predicted`

    def to_dict(self) -> dict[str, Any]:
        """The fields, with the item as `text`."""
        fields = self._asdict()
        fields["text"] = as_text(fields.pop("item"))
        return fields


class Passage(NamedTuple):
    """One field of an item, with its evidence."""

    field: str
    text: str
    marks: list[Mark]
    spots: list[Span]  # where the strongest words stand, strongest first
    is_value: bool = False  # a row's category or number, which is marked as a whole


class Grounds(NamedTuple):
    """Why a model said what it did."""

    words: list[str]  # those that speak most for the model's label
    passages: list[Passage]


def grounds(item: Item, explanation: Explanation, side: int) -> Grounds:
    """`side` is 1 if the explanation's weights are for the model's label, and -1 if they are against it."""
    words = [word for word in explanation.placed_words(WORDS_TRIED) if side * word.weight > 0][:WORDS]
    shown = _shown_fields(item)
    highlights = {field: explanation.highlights(field) for field in explanation.fields}
    values: dict[str, float] = defaultdict(float)
    if isinstance(item, Mapping) and not isinstance(item, Document):
        for evidence in explanation.evidence:
            if evidence.field not in highlights:
                values[evidence.field] += evidence.weight
    weights = [*values.values(), *(weight for found in highlights.values() for _, _, weight in found)]
    strongest = max(map(abs, weights), default=0.0)

    def signed_strength(weight: float) -> int:
        return strength(weight, strongest) * (1 if side * weight > 0 else -1)

    passages = []
    for field, value in shown.items():
        text = as_text(value) if isinstance(value, str | list) else _as_typed(value)
        if field not in highlights and isinstance(item, Mapping) and not isinstance(item, Document):
            marks = [(0, len(text), signed_strength(values[field]))]
            passages.append(Passage(field, text, marks, [], is_value=True))
            continue
        found = highlights.get(field, [])
        if isinstance(value, list):
            found = _in_joined_text(found, value)
        spots = _spots(text, [word.typed for word in words if word.field == field and word.typed], found)
        # A word's weight is shared among its occurrences, so a strong but frequent one would look faint.
        marks = [
            (
                start,
                end,
                3 if any(first <= start < last for first, last in spots) else signed_strength(weight),
            )
            for start, end, weight in found
        ]
        if spots or not isinstance(value, list) or len(shown) == 1:
            passages.append(Passage(field, text, [mark for mark in marks if mark[2]], spots))
    return Grounds([word.name[:MAX_WORD_LENGTH] for word in words], passages)


def without_grounds(item: Item) -> Grounds:
    """The text alone, for a case that is not explained."""
    return Grounds([], [Passage(TEXT_FIELD, as_text(item), [], [])])


def _shown_fields(item: Item) -> dict[str, Any]:
    if not isinstance(item, Mapping):
        return {TEXT_FIELD: item if isinstance(item, str) else list(item) if hasattr(item, "__len__") else ""}  # type: ignore[arg-type]
    filled = [(str(field), value) for field, value in item.items() if value is not None and str(value)]
    return dict(filled[:MOST_FIELDS])


def _as_typed(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _in_joined_text(
    highlights: list[tuple[int, int, float]], tokens: list[str]
) -> list[tuple[int, int, float]]:
    """A token list's highlights count tokens. These count the characters of the tokens joined by spaces."""
    starts = [0]
    for token in tokens:
        starts.append(starts[-1] + len(token) + 1)
    return [(starts[first], starts[last] - 1, weight) for first, last, weight in highlights]


def _spots(text: str, words: list[str], highlights: list[tuple[int, int, float]]) -> list[Span]:
    """The first place at which each word stands as a word."""
    starts, ends = {start for start, _, _ in highlights}, {end for _, end, _ in highlights}
    spots = []
    for word in words:
        for match in re.finditer(re.escape(word), text, re.IGNORECASE):
            if match.start() in starts and match.end() in ends:
                spots.append(match.span())
                break
    return spots
