"""The result of `compare`: its figures, and how they are printed."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis.compare.groups import Groups
from pusu.analysis.compare.quotes import Quoter
from pusu.analysis.compare.separation import MIN_ENTRIES, Separation
from pusu.analysis.report.display import (
    Block,
    Heading,
    Result,
    TableBlock,
    data_frame,
    interval,
    name,
    names,
    percent,
)
from pusu.analysis.terms import TermTable
from pusu.features.text.tokens import Token
from pusu.terminal import counted, excerpt, width

SHARED = 30
SKIMMED = 50_000  # characters, from all groups together
EXAMPLE_COLUMNS = 64
CHANCE_NOTE = "Chance could explain the words marked ?, given how many were tried."


class Term(NamedTuple):
    word: str
    z: float
    count: int  # type: ignore[assignment]  # the group's entries that hold it
    count_elsewhere: int
    chance: bool  # whether chance could explain it
    example: str


class Removal(NamedTuple):
    words: list[str]  # commonest first
    before: Separation


class Differences(Result):
    """`groups` has each group's terms, most telling first. The error is that with any removal made."""

    def __init__(
        self,
        groups: Groups,
        vocabulary: TermTable,
        apart: Separation,
        removal: Removal | None,
        cut: Callable[[str], list[Token]],
        top: int,
    ) -> None:
        self.vocabulary, self.removal = vocabulary, removal
        self.error_rate, self.error_interval, self.guessing, self.verdict, self.scheme = apart
        self.different = self.verdict == "different"
        self.entries = dict(zip(groups.labels, map(len, groups.texts), strict=True))
        self.boilerplate, self.notes = groups.boilerplate, groups.notes
        self.shared = [vocabulary.names[row] for row in vocabulary.shared(SHARED)]
        self._leaning = vocabulary.z.argmax(axis=1).tolist()
        keys = set(vocabulary.keys)
        self.quoters = [Quoter(texts, keys, cut) for texts in groups.texts]
        self._rows = [vocabulary.telling(group, top) for group in range(len(groups.labels))]
        for quoter, rows in zip(self.quoters, self._rows, strict=True):
            quoter.skim(SKIMMED // len(self.quoters))
            quoter.seek([vocabulary.keys[row] for row in rows])
        self.groups = {
            label: [self._term(row, group) for row in self._rows[group]]
            for group, label in enumerate(groups.labels)
        }

    def spelling(self, row: int) -> str:
        typed = self.quoters[self._leaning[row]].spelling(self.vocabulary.keys[row])
        return typed or self.vocabulary.names[row]

    def sentence(self) -> str:
        if self.verdict == "too few entries":
            small = [label for label, size in self.entries.items() if size < MIN_ENTRIES]
            return f"There are too few entries to tell: fewer than {MIN_ENTRIES} in {names(small)}."
        if not self.different:
            return "There is no real difference to be seen: chance could explain what a model finds here."
        if self.error_interval[1] < self.guessing / 2:
            return "These groups are clearly different: an entry's words mostly give its group away."
        return "These groups are different, but they overlap: many entries could belong to another."

    def error_sentence(self) -> str:
        return (
            f"A model puts {percent(self.error_rate)} of unseen entries in the wrong group"
            f" ({interval(self.error_interval)}), where guessing gets {percent(self.guessing)} wrong."
        )

    def removal_sentence(self) -> str:
        if self.removal is None:
            return ""
        words, before = self.removal
        low, high = before.interval
        removed = counted(len(words), "word") + f" ({names(words, 10)})" * bool(words)
        return (
            f"Removing {removed} took the error from"
            f" {percent(before.error_rate)} to {percent(self.error_rate)}"
            + (", which is within its uncertainty." if low <= self.error_rate <= high else ".")
        )

    def boilerplate_table(self) -> TableBlock:
        rows = [
            [name(label), f"{phrase.entries:,} of {self.entries[label]:,}", excerpt(phrase.text, 90)]
            for label, phrases in self.boilerplate.items()
            for phrase in phrases
        ]
        return TableBlock(["group", "entries", "text"], rows, "<>")

    def to_dict(self) -> dict[str, Any]:
        plain = "verdict different error_rate error_interval guessing scheme shared notes"
        return {
            "sentence": self.sentence(),
            **{key: getattr(self, key) for key in plain.split()},
            "entries": {str(label): size for label, size in self.entries.items()},
            "groups": {
                str(label): [term._asdict() for term in terms] for label, terms in self.groups.items()
            },
            "boilerplate": {
                str(label): [p._asdict() for p in found] for label, found in self.boilerplate.items()
            },
            "removed": self.removal.words if self.removal else [],
            "error_rate_before_removal": self.removal.before.error_rate if self.removal else None,
        }

    def to_pandas(self, every_word: bool = False) -> Any:
        """A row per group and telling term; or per group and any term that it has, without examples."""
        if not every_word:
            listed = [(label, *term) for label, terms in self.groups.items() for term in terms]
            return data_frame(listed, columns=["group", *Term._fields])
        table, labels = self.vocabulary, list(self.groups)
        groups, rows = np.nonzero(table.counts.T)
        columns = {
            "group": [labels[group] for group in groups],
            "word": [table.names[row] for row in rows],
            "z": table.z[rows, groups],
            "count": table.counts[rows, groups],
            "count_elsewhere": table.counts.sum(axis=1)[rows] - table.counts[rows, groups],
            "chance": ~table.beyond_chance[rows, groups],
        }
        return data_frame(columns).iloc[np.lexsort((-table.z[rows, groups], groups))].reset_index(drop=True)

    def blocks(self) -> Iterator[Block]:
        yield Heading(self.sentence())
        yield self.error_sentence()
        if self.removal:
            yield self.removal_sentence()
        for group, (label, terms) in enumerate(self.groups.items()):
            yield Heading(f"{name(label)} ({counted(self.entries[label], 'entry', 'entries')})")
            rows = [
                [
                    t.word,
                    f"{t.z:.1f}",
                    "?" * t.chance,
                    f"{t.count:,}",
                    f"{t.count_elsewhere:,}",
                    self._brief(row, group),
                ]
                for t, row in zip(terms, self._rows[group], strict=True)
            ]
            header = ["word", "z", "", "entries", "elsewhere", "example"]
            yield TableBlock(header, rows, "<><>>") if rows else "No word leans this way."
        if any(term.chance for terms in self.groups.values() for term in terms):
            yield CHANCE_NOTE
        if self.shared:
            yield Heading("The commonest words that they share")
            yield ", ".join(self.shared)
        if any(self.boilerplate.values()):
            yield Heading("Boilerplate, set apart and not counted")
            yield self.boilerplate_table()

    def _term(self, row: int, group: int) -> Term:
        table = self.vocabulary
        count = int(table.counts[row, group])
        return Term(
            self.spelling(row),
            float(table.z[row, group]),
            count,
            int(table.counts[row].sum()) - count,
            not table.beyond_chance[row, group],
            self.quoters[group].best(table.keys[row]).sentence,
        )

    def _brief(self, row: int, group: int) -> str:
        """As much of the term's example as fits a terminal's line."""
        quote = self.quoters[group].best(self.vocabulary.keys[row])
        return quote.within(EXAMPLE_COLUMNS * len(quote.sentence) // max(1, width(quote.sentence))).sentence
