"""Category columns whose values a model has never seen, as when it learned yes and no, and meets 1 and 0."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pusu.features.cells import to_category
from pusu.features.items import Item

ROWS_TRIED = 20
FEWEST_ROWS = 5  # a new value or two is to be expected


def unseen_categories(model: Any, items: Sequence[Item]) -> Iterator[str]:
    """A warning for each such column. It raises no error, so its evidence would be lost unnoticed."""
    known: set[str] = set()  # the columns that have given evidence
    for name, kind in model.summary().columns.items():
        if kind != "category" or name in known:
            continue
        filled = (row for row in items if isinstance(row, Mapping) and to_category(row.get(name)))
        rows = list(itertools.islice(filled, ROWS_TRIED))
        for row in rows:
            known.update(evidence.field for evidence in model.explain(row).evidence)
            if name in known:
                break
        if name not in known and len(rows) >= FEWEST_ROWS:
            yield (
                f"The model knows none of the first {len(rows)} values in the column {name!r}, such as "
                f"{rows[0][name]!r:.40}, so they give no evidence. Were they written another way in training?"
            )
