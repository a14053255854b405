"""Which items are copies of each other, by the rule that tuning leaves them out by."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoder
from pusu.features.fields import extend_schema
from pusu.features.items import ColumnKind, Document
from pusu.features.schema import Schema
from pusu.features.text._words import Words
from pusu.model.counts.counting import traits_of
from pusu.model.options import Options
from pusu.model.tuning.calibration import FEW_FEATURES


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
