"""The training examples that are kept, in memory only, to tune on.

An example is kept if its fingerprint is low enough, overall or within its label, so that rare labels are
there too. The limits only ever fall. So the sample does not depend on the order of the rows or on how they
were sharded, and it knows how many copies of each of its examples were learned.
"""

import copy
from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.inputs import label_order
from pusu.features.items import Document, Label
from pusu.model.counts.counting import Traits
from pusu.model.tuning.copies import Copies, added_up

NO_LIMIT = (1 << 64) - 1
ENTRY = np.dtype([("fingerprint", "u8"), ("label", "i8"), ("copies", "i8"), ("size", "i8")])


class Budget(NamedTuple):
    """How much a sample may hold."""

    examples: int
    features: int  # over all its examples, so that there are fewer long texts than short ones
    per_label: int = 400


KEPT = Budget(examples=20_000, features=16_000_000)


class Drawn(NamedTuple):
    """Distinct examples, in order of fingerprint."""

    items: list[Any]
    labels: list[Label]
    fingerprints: ndarray
    copies: ndarray
    sizes: ndarray


class Sample:
    """Examples of what a model has learned, chosen by their fingerprints."""

    def __init__(self) -> None:
        self._numbers: dict[Label, int] = {}
        self._limit = NO_LIMIT
        self._label_limits = np.zeros(0, np.uint64)
        self._entries = [np.zeros(0, ENTRY)]  # those after the first are still to be folded into it
        self._items = [np.zeros(0, object)]  # as the entries
        self._waiting_size = 0

    def add(self, items: Sequence[Any], labels: Sequence[Label], traits: Traits, copies: Any = 1) -> None:
        """Note that these examples were learned or, with copies=-1, forgotten."""
        entries = np.empty(len(items), ENTRY)
        entries["fingerprint"], entries["label"] = traits.fingerprints, self._number(labels)
        entries["copies"], entries["size"] = copies, traits.sizes
        kept = np.flatnonzero(self._within(entries, self._limit, self._label_limits))
        self._entries.append(entries.take(kept))
        chosen = np.fromiter(items, object, len(items))[kept]
        if set(map(type, chosen)) != {str}:
            chosen = np.fromiter(map(_frozen, chosen), object, len(chosen))
        self._items.append(chosen)
        self._waiting_size += int(traits.sizes[kept].sum()) + 200 * len(kept) + 2000
        if self._waiting_size > KEPT.features // 2:
            self._settle()

    def absorb(self, other: "Sample", names: Mapping[Label, Label] | None = None) -> None:
        """Add another sample, which is left as it is, under other labels if `names` says so."""
        numbers = self._number([(names or {}).get(label, label) for label in other._numbers])
        self._limit = min(self._limit, other._limit)
        np.minimum.at(self._label_limits, numbers, other._label_limits)
        entries = np.concatenate(other._entries)
        entries["label"] = numbers[entries["label"]]
        self._entries.append(entries)
        self._items += other._items
        self._settle()

    def draw(self, budget: Budget, known: Container[Label]) -> Drawn:
        """The examples with `known` labels that fit a budget, chosen as the sample itself is."""
        self._settle()
        entries = self._entries[0]
        labels = list(self._numbers)
        usable = np.array([label in known for label in labels], bool)[entries["label"]]
        kept = np.flatnonzero(usable & self._within(entries, *self._limits_for(entries, budget)))
        return Drawn(
            self._items[0][kept].tolist(),
            np.array(labels, object)[entries["label"][kept]].tolist(),
            entries["fingerprint"][kept],
            entries["copies"][kept],
            entries["size"][kept],
        )

    def copies(self, fingerprints: ndarray, columns: Mapping[Label, int]) -> Copies:
        """The copies of these texts that the sample knows of. It changes nothing, so readers may call it."""
        entries = np.concatenate(self._entries)
        by_number = np.array([columns.get(label, -1) for label in self._numbers], np.int64)
        wanted = np.sort(fingerprints)
        is_wanted = wanted.searchsorted(entries["fingerprint"], "right") > wanted.searchsorted(
            entries["fingerprint"]
        )
        entries = entries[is_wanted & (by_number[entries["label"]] >= 0)]
        return added_up(Copies(entries["fingerprint"], by_number[entries["label"]], entries["copies"]))

    def _number(self, labels: Sequence[Label]) -> ndarray:
        for label in set(labels) - self._numbers.keys():
            self._numbers[label] = len(self._numbers)
        if new := len(self._numbers) - len(self._label_limits):
            self._label_limits = np.append(self._label_limits, np.full(new, NO_LIMIT, np.uint64))
        return np.fromiter(map(self._numbers.__getitem__, labels), np.int64, len(labels))

    @staticmethod
    def _within(entries: ndarray, limit: int, label_limits: ndarray) -> ndarray:
        within: ndarray = (
            entries["fingerprint"] <= np.maximum(label_limits, np.uint64(limit))[entries["label"]]
        )
        return within

    def _settle(self) -> None:
        """Add up each example's copies, lower the limits to fit the budget, and drop what is past them."""
        if len(self._entries) == 1:
            return
        entries = np.concatenate(self._entries)
        ranks = np.argsort([self._numbers[label] for label in sorted(self._numbers, key=label_order)])
        order = _sorted_order(entries["fingerprint"], ranks[entries["label"]])
        entries = entries.take(order)
        first = np.ones(len(entries), bool)
        first[1:] = np.diff(entries["fingerprint"]).astype(bool) | np.diff(entries["label"]).astype(bool)
        copies = np.bincount(np.cumsum(first) - 1, entries["copies"]).astype(np.int64)
        learned = np.flatnonzero(first)[copies > 0]
        order, entries = order[learned], entries.take(learned)
        entries["copies"] = copies[copies > 0]
        limit, label_limits = self._limits_for(entries, KEPT)
        self._limit = min(self._limit, limit)
        self._label_limits = np.minimum(self._label_limits, label_limits)
        kept = self._within(entries, self._limit, self._label_limits)
        self._entries = [entries.compress(kept)]
        self._items = [np.concatenate(self._items)[order[kept]]]
        self._waiting_size = 0

    def _limits_for(self, entries: ndarray, budget: Budget) -> tuple[int, ndarray]:
        """The highest limits that keep sorted entries to a budget. The labels share a second one equally."""
        labels = max(len(self._numbers), 1)
        each = Budget(min(budget.per_label, budget.examples // labels), budget.features // labels // 2)
        order = np.argsort(entries["label"].astype(np.uint16), kind="stable")
        edges = np.searchsorted(entries["label"][order], np.arange(len(self._numbers) + 1)).tolist()
        per_label = [
            _limit(entries[order[start:stop][: each.examples + 4]], each) for start, stop in pairwise(edges)
        ]
        return _limit(entries, budget), np.array(per_label, np.uint64)


def _sorted_order(fingerprints: ndarray, ranks: ndarray) -> ndarray:
    """What `np.lexsort` gives. It is far quicker, since few fingerprints are tied."""
    order = np.argsort(fingerprints)
    is_like_next = np.diff(fingerprints[order]) == 0
    is_tied = np.zeros(len(order), bool)
    is_tied[1:] |= is_like_next
    is_tied[:-1] |= is_like_next
    tied = np.sort(order[is_tied])
    order[is_tied] = tied[np.lexsort((ranks[tied], fingerprints[tied]))]
    return order


def _limit(entries: ndarray, budget: Budget) -> int:
    sizes = np.minimum(entries["size"], budget.features // 20)  # one huge text must not empty the sample
    room = min(budget.examples, max(3, int(np.searchsorted(np.cumsum(sizes), budget.features, "right"))))
    return NO_LIMIT if room >= len(entries) else max(int(entries["fingerprint"][room]) - 1, 0)


def _frozen(item: Any) -> Any:
    """A copy that the caller cannot change afterwards."""
    if isinstance(item, dict):
        parts = {name: value[:] if isinstance(value, list) else value for name, value in item.items()}
        return Document(parts) if isinstance(item, Document) else parts
    return copy.copy(item)
