"""The group or the time of each example, by which the data is split and the accuracy broken down."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis import splits
from pusu.analysis.dataset import Dataset
from pusu.analysis.evaluate.times import as_times
from pusu.analysis.label_names import names
from pusu.analysis.metrics import Floats
from pusu.errors import InputError, OptionError
from pusu.features import inputs
from pusu.features.cells import is_absent
from pusu.features.items import Document
from pusu.features.labels import clean_label, label_key
from pusu.terminal import excerpt


class Strata(NamedTuple):
    """`values` has each row's group or time as it was given, and `keys` a number that stands for it."""

    kind: str  # "group" or "time"
    name: str  # of the column
    values: list[Any]
    keys: (
        Floats  # times rise, or are NaN; a row without a group is a group of its own, with a negative number
    )

    def title(self, rows: splits.Rows) -> str:
        """The name of a group, or the first and last time of a period."""
        keys = self.keys[rows]
        if np.isnan(keys[0]) or (self.kind == "group" and keys[0] < 0):
            return "(none)"
        ends = (self.values[rows[end]] for end in (keys.argmin(), keys.argmax()))
        first, last = (excerpt(clean_label(str(value)), 40) for value in ends)
        return first if self.kind == "group" or first == last else f"{first} to {last}"


def strata_of(data: Dataset, group: Any, time: Any) -> Strata | None:
    """`group` or `time` is a column's name or number, or a value for each example."""
    if group is None and time is None:
        return None
    kind, given = ("group", group) if time is None else ("time", time)
    if is_column(given):
        name, values = _column(data, str(given))
    else:
        name, values = kind, inputs.item_list(given)
        if len(values) != len(data):
            raise InputError(f"there are {len(data):,} examples, but {kind} has {len(values):,} values")
    if kind == "time":
        return Strata(kind, name, values, as_times(values, lambda row: data.case(row, None, 0).place))
    groups = ["" if is_absent(value) else label_key(str(value)) for value in values]
    keys = np.where([bool(group) for group in groups], splits.numbered(groups), -1 - np.arange(len(groups)))
    return Strata(kind, name, values, keys.astype(np.float64))


def is_column(given: Any) -> bool:
    """Whether a group or time is given as a column, and not as values."""
    return isinstance(given, str | int)


def leave_out_of_evidence(data: Dataset, column: str) -> None:
    """Take a column out of rows that were given in Python: no test row would have a known value."""
    if data.reading is None:
        data.options["columns"] = {**data.options.get("columns", {}), column: None}


def _column(data: Dataset, wanted: str) -> tuple[str, list[Any]]:
    if data.reading is None:
        rows = [
            item if isinstance(item, Mapping) and not isinstance(item, Document) else {}
            for item in data.items
        ]
    else:
        rows = [example.cells or _own_columns(example) for example in data.reading.examples]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if not columns:
        raise OptionError(
            f"these texts have no column {wanted!r}; in Python, give a list with a value for each"
        )
    matches = [column for column in columns if column == wanted]
    matches += [column for column in columns if label_key(column) == label_key(wanted)]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(columns):
        matches.append(columns[int(wanted) - 1])
    if not matches:
        raise InputError(f"there is no column {wanted!r}; the columns are {names(columns, 20)}")
    return matches[0], [row.get(matches[0]) for row in rows]


def _own_columns(example: Any) -> dict[str, Any]:
    """What stands in for columns where the source is no table, but a filter, a feed or a folder."""
    columns = {"source": example.source}
    if example.time is not None:
        columns["time"] = datetime.fromtimestamp(example.time, UTC).isoformat(" ", "seconds")
    if example.by is not None:
        columns["by"] = example.by
    return columns
