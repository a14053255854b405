"""The labelled examples that an analysis works on, from texts and labels or from sources."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pusu.analysis.cases import Case
from pusu.errors import InputError, OptionError
from pusu.features import inputs
from pusu.features.items import Item, Label, as_text
from pusu.sources.reading import Reading, read


@dataclass
class Dataset:
    items: list[Item]
    labels: list[Label]
    ids: Sequence[str | int]  # a file's path or a row's number; for plain lists, the position from 0
    places: Sequence[str] = ()  # as in "comments.csv, line 12"; empty for plain lists
    options: dict[str, Any] = field(default_factory=dict)  # what a model must know to learn these items

    def __len__(self) -> int:
        return len(self.items)

    def place(self, row: int) -> str:
        return self.places[row] if self.places else f"position {row}"

    def case(self, row: int, predicted: Label, probability: float) -> Case:
        return Case(self.ids[row], self.place(row), self.items[row], self.labels[row], predicted, probability)

    def part(self, rows: Iterable[int]) -> tuple[list[Item], list[Label]]:
        rows = list(rows)
        return [self.items[row] for row in rows], [self.labels[row] for row in rows]

    def require_two_labels(self, job: str) -> None:
        if len(set(self.labels)) < 2:
            raise InputError(f"{job} needs two labels or more, but every example has {self.labels[0]!r}")


def gather(data: Sequence[Any], labels: Iterable[Label] | None = None, model: Any = None) -> Dataset:
    """Take (texts, labels), sources, a `Reading`, or a mapping from each label to a source or its texts."""
    if any(hasattr(part, "classify") for part in data if not inputs.is_frame(part)):
        raise OptionError("the examples come first; a trained model goes in as model=")
    if labels is None and len(data) == 2 and not any(map(_is_source, data)):
        data, labels = data[:1], data[1]
    if labels is not None:
        if len(data) != 1 or _is_source(data[0]):
            raise OptionError("labels go with one list of texts; a source carries its own")
        return _from_lists(data[0], labels)
    if len(data) == 1 and isinstance(data[0], Reading):
        return _from_reading(data[0])
    if len(data) == 1 and isinstance(data[0], Mapping):
        return _from_groups(data[0])
    if data and all(map(_is_source, data)):
        return _from_reading(read(*data, model=model))
    raise OptionError("give texts and their labels, or sources, or what pusu.read returned")


def copy_key(item: Item) -> int:
    """Equal for items that differ only in case and spacing."""
    text = repr(dict(item)) if isinstance(item, Mapping) else as_text(item)
    return hash(" ".join(text.lower().split()))


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    return sorted(set(labels), key=inputs.label_order)


def lone_labels(labels: Iterable[Label]) -> list[Label]:
    """The labels that have a single example."""
    return [label for label, count in Counter(labels).items() if count == 1]


def _is_source(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _from_reading(reading: Reading) -> Dataset:
    ids, places = [e.id for e in reading.examples], [e.place for e in reading.examples]
    options = {"columns": reading.columns} if reading.columns else {}
    return Dataset(reading.texts, inputs.label_list(reading.labels), ids, places, options)


def _from_groups(groups: Mapping[Label, Any]) -> Dataset:
    if groups and all(map(_is_source, groups.values())):
        return _from_reading(read(*groups.items()))
    items: list[Item] = []
    labels: list[Label] = []
    for label, group in groups.items():
        items += read((label, group)).texts if _is_source(group) else inputs.item_list(group)
        if len(items) == len(labels):
            raise InputError(f"the group {label!r} has no texts")
        labels += [label] * (len(items) - len(labels))
    return _from_lists(items, labels)


def _from_lists(texts: Any, labels: Any) -> Dataset:
    items, given = inputs.examples(texts, labels)
    if not items:
        raise InputError("there are no examples")
    categories = inputs.declared_categories(texts)
    return Dataset(items, given, range(len(items)), options={"columns": categories} if categories else {})
