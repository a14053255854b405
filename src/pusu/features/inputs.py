"""Taking items and labels from lists, generators, arrays and frames, without importing their libraries."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from numbers import Integral, Real
from typing import Any

import numpy as np

from pusu.errors import InputError
from pusu.features.cells import is_absent
from pusu.features.items import Label

CHUNK_CHARACTERS = 4_000_000
CHUNK_ITEMS = 50_000
_SIZED = (str, list)
_ENDED = object()


def _plain(values: Any, what: str) -> Iterable[Any]:
    if isinstance(values, str | bytes | Mapping) or not (isinstance(values, Iterable) or is_frame(values)):
        hint = "; put a single one in a list, or use classify()" if what == "texts" else ""
        raise InputError(f"expected a list of {what}, not one {type(values).__name__}{hint}")
    if is_frame(values) and hasattr(values, "iloc"):
        names = list(map(str, values.columns))
        columns = [values.iloc[:, place].tolist() for place in range(len(names))]
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    for method in ("to_dicts", "to_pylist", "tolist", "to_list"):  # polars, pyarrow, NumPy and pandas
        if hasattr(type(values), method):
            return getattr(values, method)()  # type: ignore[no-any-return]
    return values  # type: ignore[no-any-return]


def is_frame(values: Any) -> bool:
    """Whether this is a pandas or polars frame, which is told without importing either."""
    return hasattr(type(values), "columns")


def declared_categories(items: Any) -> dict[str, Any]:
    """A frame's columns whose type says that they are categories, even if they look like numbers."""
    types = zip(items.columns, getattr(items, "dtypes", ()), strict=False) if is_frame(items) else ()
    return {
        str(name): "category" for name, kind in types if str(kind).lower().startswith(("categor", "enum"))
    }


def one_item(item: Any) -> Any:
    """A row of a pandas frame is a Series, which would otherwise pass for a list of tokens."""
    is_row = type(item) is not str and hasattr(item, "iloc") and item.index.inferred_type == "string"
    return item.to_dict() if is_row and item.ndim == 1 else item


def item_list(items: Any) -> list[Any]:
    """The items in a list, whatever they came in."""
    return items if type(items) is list else list(_items(items))


def _items(items: Any) -> Iterable[Any]:
    """One column of strings, which `frame[["text"]].values` gives, holds texts and not tokens."""
    if isinstance(items, np.ndarray) and items.ndim == 2 and items.dtype.kind in "OUT":
        if items.shape[1] == 1:
            return items[:, 0].tolist()  # type: ignore[no-any-return]
        if any(isinstance(cell, str) and len(cell.split()) > 2 for cell in items[:100].flat):
            raise InputError(
                f"the array has {items.shape[1]} columns, and no names for them. "
                "Give the frame itself, or join the columns into one text"
            )
    return _plain(items, "texts")


def label_list(labels: Any, first_row: int = 0) -> list[Label]:
    """The labels as plain strings and integers. `first_row` is where they start, for errors."""
    listed = list(_plain(labels, "labels"))
    if set(map(type, listed)) <= {str, int}:
        return listed
    return [_label(label, row) for row, label in enumerate(listed, first_row)]


def _label(label: Any, row: int) -> Label:
    if is_absent(label):
        raise InputError(f"row {row} has no label (rows count from 0)")
    if isinstance(label, str):
        return str.__str__(label)
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, Integral) or (isinstance(label, Real) and float(label).is_integer()):
        return int(label)  # type: ignore[call-overload,no-any-return]
    if isinstance(label, list | tuple | set | np.ndarray):
        raise InputError(f"row {row} has a list for its label; pusu.Tagger gives a text several labels")
    raise InputError(f"row {row}: a label must be a string or an integer, not {label!r:.60}")


def examples(items: Any, labels: Any) -> tuple[list[Any], list[Label]]:
    """The items and their labels, as two lists of one length."""
    items, labels = item_list(items), label_list(labels)
    if len(items) != len(labels):
        raise InputError(f"there are {len(items):,} texts but {len(labels):,} labels")
    return items, labels


def chunks(items: Any, labels: Any) -> Iterator[tuple[list[Any], list[Label]]]:
    """Examples a chunk at a time, so that a stream is never held whole. What is in memory is one chunk."""
    items, labels = _items(items), _plain(labels, "labels")
    if not isinstance(items, Iterator):
        yield examples(items, labels)
        return
    texts: list[Any] = []
    names: list[Any] = []
    size = done = 0
    for item, label in zip_longest(items, labels, fillvalue=_ENDED):
        if item is _ENDED or label is _ENDED:
            ended, other = ("texts", "labels") if item is _ENDED else ("labels", "texts")
            raise InputError(f"the {ended} end after {done + len(texts):,} rows, but the {other} go on")
        texts.append(item)
        names.append(label)
        size += item_size(item)
        if size >= CHUNK_CHARACTERS or len(texts) >= CHUNK_ITEMS:
            yield texts, label_list(names, done)
            texts, names, size, done = [], [], 0, done + len(texts)
    yield texts, label_list(names, done)


def item_size(item: Any) -> int:
    """Roughly, in characters."""
    if isinstance(item, str):
        return len(item)
    if isinstance(item, dict):
        return sum([len(value) for value in item.values() if isinstance(value, _SIZED)])
    return 8 * len(item) if isinstance(item, list) else 0


def label_order(label: Label) -> tuple[bool, Label]:
    """A sort key under which numbers come before strings."""
    return isinstance(label, str), label
