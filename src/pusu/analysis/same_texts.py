"""Which examples have the same text, and so must not be learned and tested apart."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.features.fields import extend_schema
from pusu.features.items import ColumnKind
from pusu.features.schema import Schema
from pusu.model.tuning.copies import first_copies

MOST_ROWS_PER_TEXT = 10  # on average; a text that more rows share is a category in all but name


def first_with_same_text(items: Sequence[Any], columns: Mapping[str, ColumnKind | None] | None) -> ndarray:
    """For each item, the position of its first copy.

    A table's rows are copies if their texts are, whatever their other cells: one row for each rating of a
    text differs from the next in its rater or its date, and gives the answer away all the same.
    """
    copies, schema = first_copies(items, columns), Schema()
    extend_schema(schema, items, columns or {})
    if not schema.of_rows:
        return copies
    only_texts: dict[str, ColumnKind | None] = {
        name: "text" if field.kind == "text" else None for name, field in schema.fields.items()
    }
    if "text" not in only_texts.values():
        return copies
    by_text = first_copies(items, only_texts)
    if len(np.unique(by_text)) * MOST_ROWS_PER_TEXT < len(items):
        return copies
    firsts: ndarray = by_text[copies]  # rows with too short a text are still copies if all their cells agree
    return firsts
