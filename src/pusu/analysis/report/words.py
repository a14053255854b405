"""The section of a report that lists each label's most telling words."""

from collections.abc import Mapping
from typing import Any

from pusu.analysis.label_names import LabelNames
from pusu.analysis.model_words import telling_words
from pusu.analysis.report.html import Html, tag
from pusu.analysis.report.page import COLOURS, Section, bar
from pusu.features.items import Label

MOST_LABELS = 30
WORDS = 12


def words_section(model: Any, name: LabelNames) -> Section | None:
    """None if the model has no word that leans to a label."""
    sizes = {label: size for label, size in model.summary().labels.items() if size}
    shown, words = largest(sizes, MOST_LABELS), telling_words(model, WORDS)
    if not any(words.values()):
        return None

    def card(number: int, label: Label) -> Html:
        bars = (
            bar(word.text, word.z / words[label][0].z, tag("small", f"{word.z:.1f}")) for word in words[label]
        )
        return tag(f"div.card.c{number % COLOURS}", tag("h3", name(label)), tag("ol", bars))

    hint = "What each label's training texts have more of than the others, by the z-score of the log-odds."
    cards = (card(number, label) for number, label in enumerate(shown))
    return Section("words", "Most telling words", hint + only_largest(shown, sizes), tag("div.cards", cards))


def largest(sizes: Mapping[Label, int], most: int) -> list[Label]:
    """The `most` largest labels, in their own order."""
    kept = set(sorted(sizes, key=lambda label: -sizes[label])[:most])
    return [label for label in sizes if label in kept]


def only_largest(shown: list[Label], sizes: Mapping[Label, int]) -> str:
    """A sentence to add if some labels are left out."""
    if len(shown) == len(sizes):
        return ""
    return f" These are the {len(shown):,} largest labels of {len(sizes):,}."
