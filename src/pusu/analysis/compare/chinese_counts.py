"""Counting Chinese words and phrases by their characters.

The word cutter takes 太差 now as one word and now as two, so its own counts would split a term's entries.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy import ndarray

from pusu.analysis.compare.folding import folded_codes
from pusu.analysis.metrics import Integers

CHUNK = 1_000_000  # characters
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number


def entries_holding(terms: Sequence[str], groups: Sequence[Sequence[str]]) -> Integers:
    """[terms, groups]: how many of a group's entries have a term's characters in a row."""
    counts = np.zeros((len(terms), len(groups)), np.int64)
    if not terms:
        return counts
    finder = _TermFinder(terms)
    texts = [text for group in groups for text in group]
    group_of = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    ends = np.cumsum([len(text) + 1 for text in texts])
    for rows in np.split(np.arange(len(texts)), np.flatnonzero(np.diff(ends // CHUNK)) + 1):
        codes = folded_codes("\n".join(texts[row] for row in rows))
        entry_at = np.repeat(rows, [len(texts[row]) + 1 for row in rows])
        for starts, found in finder.occurrences(codes):
            entry, term = np.divmod(np.unique(entry_at[starts] * len(terms) + found), len(terms))
            np.add.at(counts, (term, group_of[entry]), 1)
    return counts


class _TermFinder:
    """A trie in arrays: for each length, the sorted hashes of the terms' prefixes, and which are whole."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._levels: list[tuple[ndarray, ndarray]] = []
        lengths = np.array([len(term) for term in terms])
        codes = np.array(terms).view(np.uint32).reshape(len(terms), -1)
        hashes = np.zeros(len(terms), np.uint64)
        for length in range(1, lengths.max() + 1):
            hashes = hashes * _MULTIPLIER + codes[:, length - 1]
            prefixes = np.unique(hashes[lengths >= length])
            whole = np.flatnonzero(lengths == length)
            term_of_prefix = np.full(len(prefixes), -1)
            term_of_prefix[np.searchsorted(prefixes, hashes[whole])] = whole
            self._levels.append((prefixes, term_of_prefix))
        self._is_first = np.zeros(0x110000, bool)
        self._is_first[codes[:, 0]] = True

    def occurrences(self, codes: ndarray) -> Iterator[tuple[ndarray, ndarray]]:
        """For each length, where terms of that length start, and the number of each."""
        starts = np.flatnonzero(self._is_first[codes])
        padded = np.concatenate([codes, np.zeros(len(self._levels), codes.dtype)])
        hashes = padded[starts].astype(np.uint64)
        for offset, (prefixes, term_of_prefix) in enumerate(self._levels[1:], 1):
            hashes = hashes * _MULTIPLIER + padded[starts + offset]
            places = np.minimum(np.searchsorted(prefixes, hashes), len(prefixes) - 1)
            goes_on = prefixes[places] == hashes
            starts, hashes, found = starts[goes_on], hashes[goes_on], term_of_prefix[places[goes_on]]
            yield starts[found >= 0], found[found >= 0]
