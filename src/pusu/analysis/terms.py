"""The words and phrases of the groups under comparison, each with its counts and its lean."""

import unicodedata
from collections.abc import Container, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from pusu.analysis import log_odds
from pusu.analysis.metrics import Floats, Integers
from pusu.model.classifier import Classifier

MIN_ENTRIES = 2  # what one entry says is not the group's way of writing
RAREST = 0.001  # of the smallest group's entries
MAX_WORD_LENGTH = 40
MOST_CELLS = 4_000_000  # words times groups
MOST_WORDS, MOST_PAIRS = 100_000, 15_000
# What is left after the apostrophe of "it's", "don't" or "we've".
_ENDINGS = frozenset(["s", "t", "d", "m", "ll", "re", "ve"])

Key: TypeAlias = tuple[str, ...]  # the one or two tokens of a term


def is_word(token: str) -> bool:
    if token in _ENDINGS or len(token) > MAX_WORD_LENGTH:
        return False
    return token[0].isalnum() or (
        unicodedata.category(token[0]) == "So" and token[0] >= "\u2600" and token != "\ufffd"
    )


def word_counts(model: Classifier) -> dict[str, Integers]:
    """For each word, commonest first, the entries of each group that hold it."""
    sizes = model.summary().labels.values()
    least = max(MIN_ENTRIES, int(RAREST * min(sizes)))
    found = model.feature_counts(least, ["token"], min(MOST_WORDS, MOST_CELLS // len(sizes)))
    return {word: row for word, row in zip(found.names, found.counts, strict=True) if is_word(word)}


class TermTable:
    """Row i of each array belongs to `keys[i]`, and column g to group g. A count is a number of entries."""

    def __init__(self, model: Classifier, words: dict[str, Integers], lengths: Sequence[Floats]) -> None:
        self.sizes = np.array([len(group) for group in lengths])
        pairs = model.feature_counts(MIN_ENTRIES, ["pair"], min(MOST_PAIRS, MOST_CELLS // len(lengths)))
        phrases = {key: row for row, pair in enumerate(pairs.names) for key in _halves(pair, words)}
        self.keys: list[Key] = [*((word,) for word in words), *phrases]
        self.names = [*words, *(pairs.names[row] for row in phrases.values())]
        singles = np.array(list(words.values()), np.int64).reshape(len(words), len(lengths))
        self.counts = np.concatenate([singles, pairs.counts[list(phrases.values())]])
        totals = self.counts.sum(axis=1)
        expected = log_odds.expected_entries(totals, lengths)
        self.z = log_odds.z_scores(self.counts, expected)
        self.beyond_chance = log_odds.beyond_chance(self.counts, expected, self.sizes)

        # "The worst" adds nothing to "worst". A phrase is listed if it leans further than both of its
        # words do, or if they belong together, as "new york" do. "In the" must also be beyond chance.
        row_of = {word: row for row, word in enumerate(words)}
        halves = np.array([[row_of[word] for word in key] for key in phrases], np.intp).reshape(-1, 2)
        self.words = len(words)
        together = totals[self.words :] >= 0.6 * totals[halves].max(axis=1)
        further = self.z[self.words :] > self.z[halves].max(axis=1) + 1e-9
        self.listed = (self.z > 1e-9) & (self.counts >= MIN_ENTRIES)
        self.listed[self.words :] &= further | together[:, None]
        everyday = totals[halves].min(axis=1) > self.sizes.sum() / 4
        self.listed[self.words :] &= ~everyday[:, None] | self.beyond_chance[self.words :]

    def telling(self, group: int, most: int) -> list[int]:
        rows = np.flatnonzero(self.listed[:, group])
        return [int(row) for row in rows[np.argsort(-self.z[rows, group], kind="stable")[:most]]]

    def shared(self, most: int) -> list[int]:
        """The words that even the group with the least use for them uses most."""
        least = (self.counts[: self.words] / self.sizes).min(axis=1)
        return [int(row) for row in np.argsort(-least, kind="stable")[:most] if least[row] > 0]


def _halves(pair: str, words: Container[str]) -> Iterator[Key]:
    """The pair's two tokens, if both are among the words. Between Chinese words there is no space."""
    first, space, second = pair.partition(" ")
    cuts = [(first, second)] if space else [(pair[:at], pair[at:]) for at in range(1, len(pair))]
    for first, second in cuts:
        if first in words and second in words:
            yield first, second
            return
