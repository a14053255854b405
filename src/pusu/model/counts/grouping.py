"""Grouping a number column's fine, fixed buckets into bins of about equal size.

The groups' counts are derived from the buckets', without a look at the labels, so every way of learning
the same rows ends with the same groups.
"""

import numpy as np
from numpy import ndarray

from pusu.features.encoder import bin_of
from pusu.features.keys import family_of, pack
from pusu.features.schema import DERIVED
from pusu.model.counts import _rows
from pusu.model.counts.counts import Counts

GROUPS = (10, 40)  # at most, in the coarse and the fine grouping


def regroup(counts: Counts) -> None:
    """Draw each number column's groups anew, and derive their counts from its buckets'."""
    fields = counts.schema.of_kind("number")
    if not fields:
        return
    table, labels = counts.table, np.arange(len(counts.numbers))
    old_keys, old_refs = counts.entries(*DERIVED)
    table.add(old_keys, *_rows.distinct(table, old_refs, labels), labels, -1, counts.sizes)
    keys, refs = counts.entries("number")
    frequencies, (rows, starts, cells) = _rows.totals(table, refs), _rows.distinct(table, refs, labels)
    for field in fields:
        family = counts.schema.first_family[field.name]
        mine = family_of(keys) == family
        values = keys[mine].astype(np.uint32).view(np.float32)
        groupings = tuple(_edges(values, frequencies[mine], most) for most in GROUPS)
        counts.schema.fields[field.name] = field._replace(edges=groupings)
        for derived, edges in enumerate(groupings, family + 1):
            table.add(
                pack(derived, bin_of(edges, values)), rows[mine], starts, cells, labels, 1, counts.sizes
            )
            counts.totals[derived] = counts.totals[family]


def _edges(values: ndarray, frequencies: ndarray, most: int) -> tuple[float, ...]:
    order = np.argsort(values)
    values, frequencies = values[order], frequencies[order]
    groups = min(most, max(2, round(float(frequencies.sum()) ** 0.5 * most / 20)))
    # A value that fills a group by itself, such as 0 in a column of gains, must not use up the others.
    weights = np.minimum(frequencies, frequencies.sum() / groups)
    for _ in range(groups):
        weights = np.minimum(weights, max(weights.sum() / groups, frequencies.sum() ** 0.5 / 2))
    group = (np.cumsum(weights) - weights / 2) * groups // max(weights.sum(), 1)
    return tuple(float(f"{edge:.4g}") for edge in values[1:][np.diff(group) > 0])
