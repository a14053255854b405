"""How much more one group uses a word than the others do, and whether chance could explain it.

Every array has a row per word and a column per group. `expected` is what the counts would be if the word
were the same to all groups, so its rows have the same sums as those of `counts`.
"""

import math
from collections.abc import Sequence

import numpy as np

from pusu.analysis.metrics import Flags, Floats, Integers

# The prior's size, as a share of each side's own. At 0.3, a word that only one side has gets its highest z.
PRIOR = 0.3
FALSE_DISCOVERIES = 0.05
_TESTABLE = 6.63  # the deviance of a one-sided p of 0.005
_LENGTH_STEPS = 64
_RATES = np.logspace(-13, 2, 600)  # occurrences per unit of length


def z_scores(counts: Integers, expected: Floats) -> Floats:
    """Each group against the rest: the log-odds ratio under an informative Dirichlet prior, over its spread.

    This is the measure of Monroe, Colaresi and Quinn (2008), with the pooled groups as the prior. One word
    is a small part of a text, so its odds are taken as its rate.
    """
    total = counts.sum(axis=1, keepdims=True)
    here, rest = np.maximum(expected, 1e-9), np.maximum(total - expected, 1e-9)
    used_here, used_elsewhere = counts + PRIOR * here, total - counts + PRIOR * rest
    log_odds = np.log(used_here / here) - np.log(used_elsewhere / rest)
    z: Floats = log_odds / np.sqrt(1 / used_here + 1 / used_elsewhere)
    return z


def expected_entries(totals: Integers, lengths: Sequence[Floats]) -> Floats:
    """How many entries of each group would hold a word that `totals` entries hold in all.

    A word that is strewn at some rate falls into an entry with probability 1 - exp(-rate * length). So a
    rare word is shared out by the groups' amounts of text, and "the" by their numbers of entries: neither
    long entries nor short ones make a word look telling.
    """
    steps = (np.arange(_LENGTH_STEPS) + 0.5) / _LENGTH_STEPS
    curves = []
    for group in lengths:
        typical = np.maximum(group if len(group) <= _LENGTH_STEPS else np.quantile(group, steps), 1)
        curves.append(len(group) * -np.expm1(-np.outer(_RATES, typical)).mean(axis=1))
    overall = np.sum(curves, axis=0)
    return np.column_stack([np.interp(totals, overall, curve) for curve in curves])


def beyond_chance(counts: Integers, expected: Floats, entries: Integers, lack: bool = False) -> Flags:
    """Where a group's surplus passes a likelihood-ratio test, allowing for the number of words tried.

    Among thousands of words some always look telling, so the bar is Benjamini and Hochberg's. Words too rare
    to pass under any split are not counted as tried. With `lack`, it is the other groups' surplus.
    """
    totals, everyone = counts.sum(axis=1), entries.sum()
    if lack:
        counts, expected, entries = totals[:, None] - counts, totals[:, None] - expected, everyone - entries

    # What is expected of a word depends on its total alone, so one word of each total stands for the rest.
    distinct, first_rows, total_of = np.unique(totals, return_index=True, return_inverse=True)
    most_uneven = np.minimum(distinct[:, None], entries)
    best_case = _deviance(most_uneven, expected[first_rows], distinct[:, None], entries, everyone)
    tried = (best_case >= _TESTABLE)[total_of]

    rows, groups = np.nonzero(tried & (counts > expected))
    deviances = _deviance(
        counts[rows, groups], expected[rows, groups], totals[rows], entries[groups], everyone
    )
    p = np.array([math.erfc(root) / 2 for root in np.sqrt(np.abs(deviances) / 2).tolist()])
    ranked = np.sort(p)
    passed = ranked[ranked * tried.sum() <= FALSE_DISCOVERIES * np.arange(1, len(p) + 1)]
    found = np.zeros(counts.shape, bool)
    found[rows, groups] = p <= passed.max(initial=-1)
    return found


def _deviance(here: Integers, expected: Floats, total: Integers, entries: Integers, everyone: int) -> Floats:
    """Of the table of entries with and without a word, here and elsewhere; 0 without a surplus here."""

    def cells(with_word: Floats) -> list[Floats]:
        table = [with_word, total - with_word, entries - with_word, everyone - entries - total + with_word]
        return [np.maximum(cell, 1e-9) for cell in table]

    seen = np.maximum(here - 0.5, expected)  # Yates's correction, for small counts
    terms = [2 * cell * np.log(cell / due) for cell, due in zip(cells(seen), cells(expected), strict=True)]
    deviance: Floats = np.sum(terms, axis=0)
    return deviance
