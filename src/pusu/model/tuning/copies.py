"""A text's copies: the examples that differ from it in nothing that pusu reads, under whatever label.

They are left out together. A text that was learned five times would otherwise vouch for itself four times,
and one on which raters disagree would be scored by what the other raters said of it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoder
from pusu.features.fields import extend_schema
from pusu.features.items import ColumnKind, Document
from pusu.features.schema import Schema
from pusu.features.text._words import Words
from pusu.model.counts.counting import traits_of
from pusu.model.methods.scorer import LeftOut
from pusu.model.options import Options

FEW_FEATURES = 10  # items this small repeat by chance, so their copies are evidence like any other


class Copies(NamedTuple):
    """How often texts were learned under each class. A text and a class may stand together more than once."""

    fingerprints: ndarray
    columns: ndarray
    copies: ndarray


def first_copies(items: Sequence[Any], columns: Mapping[str, ColumnKind | None] | None = None) -> ndarray:
    """For each item, the position of the first that differs from it in nothing that pusu reads.

    A table's rows with only a few values repeat by chance, so each of those stands for itself.

    >>> first_copies(["Thank you", "no", "THANK  YOU"]).tolist()
    [0, 1, 0]
    """
    if not items:
        return np.zeros(0, np.intp)
    schema, encoder = Schema(), Encoder(Options().settings)
    extend_schema(schema, items, columns or {})
    encoded = encoder.encode(schema, items)
    traits = traits_of(encoder, Words(), encoded.batch, 1)
    _, firsts, original = np.unique(traits.fingerprints, return_index=True, return_inverse=True)
    is_row = np.array([isinstance(item, Mapping) and not isinstance(item, Document) for item in items])
    return np.where(is_row & (traits.sizes < FEW_FEATURES), np.arange(len(items)), firsts[original])


def left_out_of(fingerprints: ndarray, columns: ndarray, sizes: ndarray, known: Copies) -> LeftOut:
    """What to leave out for these examples: all the copies that stand among them, or that are `known`."""
    given = added_up(Copies(fingerprints, columns, np.ones(len(columns), np.int64)))
    every = added_up(Copies(*map(np.concatenate, zip(given, known, strict=True))), np.maximum)
    firsts = np.searchsorted(every.fingerprints, fingerprints, "left")
    lasts = np.searchsorted(every.fingerprints, fingerprints, "right")
    is_small = sizes < FEW_FEATURES
    widths = np.where(is_small, 1, lasts - firsts)
    starts = np.concatenate([[0], np.cumsum(widths)]).astype(np.int64)
    places = np.repeat(firsts - starts[:-1], widths) + np.arange(starts[-1])
    left_out = LeftOut(starts, every.columns[places], every.copies[places])
    left_out.columns[starts[:-1][is_small]] = columns[is_small]
    left_out.copies[starts[:-1][is_small]] = 1
    return left_out


def added_up(copies: Copies, how: np.ufunc = np.add) -> Copies:
    """In order of fingerprint, with one entry for each text and class."""
    if not len(copies.columns):
        return copies
    order = np.lexsort((copies.columns, copies.fingerprints))
    fingerprints, columns = copies.fingerprints[order], copies.columns[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (fingerprints[1:] != fingerprints[:-1]) | (columns[1:] != columns[:-1])
    combined = how.reduceat(copies.copies[order], np.flatnonzero(is_first))
    is_left = combined > 0
    return Copies(fingerprints[is_first][is_left], columns[is_first][is_left], combined[is_left])
