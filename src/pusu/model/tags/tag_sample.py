"""The tagged texts that are kept, in memory only, to tune on.

A text is kept if its fingerprint is under the common limit, or under that of one of its tags, so that rare
tags are there too. The limits only ever fall, so the sample does not depend on the order of the rows.
"""

import copy
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.items import Label
from pusu.model.counts.counting import Traits
from pusu.model.tuning.copies import FEW_FEATURES

Tags = frozenset[Label]

NO_LIMIT = (1 << 64) - 1
MOST_TEXTS = 20_000
MOST_FEATURES = 4_000_000  # over all those texts, so that there are fewer long ones than short ones
MOST_PAIRS = 20_000_000  # of a text and a tag, so that there are fewer texts when tags are many
PER_TAG = 200  # texts more, as far as the same budget goes again
ENTRY = np.dtype([("fingerprint", "u8"), ("tags", "i8"), ("size", "i8"), ("copies", "i8")])


class DrawnTexts(NamedTuple):
    """The sample as arrays, in order of fingerprint."""

    items: list[Any]
    truth: ndarray  # [texts, tags]
    own: ndarray  # [texts, 1 + tags]: the copies to leave out, in all and of each tag
    importance: ndarray  # how many independent examples each one is
    frequency: ndarray  # how many of the learned examples it stands for


class TagSample:
    """Distinct pairs of a text and its tags, and how many copies of each were learned."""

    def __init__(self) -> None:
        self._entries = [np.zeros(0, ENTRY)]  # those after the first are still to be folded into it
        self._items: list[Any] = []
        self._numbers: dict[Tags, int] = {}  # of the sets of tags, which is how the entries name them
        self._limit = NO_LIMIT
        self._tag_limits: dict[Label, int] = {}
        self._waiting = 0  # features added since the limits were last lowered

    def add(self, items: Sequence[Any], tags: Sequence[Tags], traits: Traits, copies: int = 1) -> None:
        """Note that these examples were learned or, with copies=-1, forgotten."""
        limits = {some: self._limit_of(some) for some in set(tags)}
        kept = np.flatnonzero(traits.fingerprints <= np.array([limits[some] for some in tags], np.uint64))
        entries = np.empty(len(kept), ENTRY)
        entries["fingerprint"], entries["size"] = traits.fingerprints[kept], traits.sizes[kept]
        entries["tags"] = self._number([tags[row] for row in kept.tolist()])
        entries["copies"] = copies
        self._entries.append(entries)
        for row in kept.tolist():
            self._items.append(items[row] if type(items[row]) is str else copy.deepcopy(items[row]))
        self._waiting += int(entries["size"].sum()) + 100 * len(entries) + 2000
        if self._waiting > 4 * MOST_FEATURES:
            self._settle()

    def absorb(self, other: "TagSample", names: Mapping[Label, Label]) -> None:
        """Add another sample, which is left as it is, under the tags that `names` gives."""
        self._limit = min(self._limit, other._limit)
        for tag, limit in other._tag_limits.items():
            name = names.get(tag, tag)
            self._tag_limits[name] = min(limit, self._tag_limits.get(name, NO_LIMIT))
        numbers = self._number([frozenset(names.get(tag, tag) for tag in some) for some in other._numbers])
        entries = np.concatenate(other._entries)
        entries["tags"] = numbers[entries["tags"]]
        self._entries.append(entries)
        self._items += other._items

    def draw(self, tags: Sequence[Label]) -> DrawnTexts:
        """The whole sample, with these tags as its columns."""
        self._settle()
        (entries,) = self._entries
        truth = indicators(list(self._numbers), tags)[entries["tags"]]
        own = own_copies(entries["fingerprint"], entries["size"], truth, entries["copies"])
        importance = entries["copies"] / own[:, 0]
        chance = self._limits()[entries["tags"]] / float(NO_LIMIT)
        return DrawnTexts(list(self._items), truth, own, importance, importance / chance)

    def _number(self, tags: Sequence[Tags]) -> ndarray:
        return np.array([self._numbers.setdefault(some, len(self._numbers)) for some in tags], np.int64)

    def _limit_of(self, some: Tags) -> int:
        return max([self._limit, *(self._tag_limits.get(tag, NO_LIMIT) for tag in some)])

    def _limits(self) -> ndarray:
        """The limit of each numbered set of tags."""
        return np.array([self._limit_of(some) for some in self._numbers], np.uint64)

    def _settle(self) -> None:
        """Add up each example's copies, lower the limits to fit the budget, and drop what is past them."""
        entries, sets = np.concatenate(self._entries), list(self._numbers)
        names = [sorted(map(repr, some)) for some in sets]
        ranks = np.argsort(sorted(range(len(sets)), key=names.__getitem__))
        order = np.lexsort((ranks[entries["tags"]], entries["fingerprint"]))
        entries = entries[order]
        first = np.ones(len(entries), bool)
        first[1:] = (np.diff(entries["fingerprint"]) != 0) | (np.diff(entries["tags"]) != 0)
        copies = np.bincount(np.cumsum(first) - 1, entries["copies"]).astype(np.int64)
        order, entries = order[first][copies > 0], entries[first][copies > 0]
        entries["copies"] = copies[copies > 0]

        self._lower_limits(entries, sets)
        kept = entries["fingerprint"] <= self._limits()[entries["tags"]]
        entries = entries[kept]
        used, entries["tags"] = np.unique(entries["tags"], return_inverse=True)
        self._numbers = {sets[old]: new for new, old in enumerate(used.tolist())}
        self._entries, self._items = [entries], [self._items[place] for place in order[kept].tolist()]
        self._waiting = 0

    def _lower_limits(self, entries: ndarray, sets: list[Tags]) -> None:
        rows_by_tag = defaultdict(list)
        for row, number in enumerate(entries["tags"].tolist()):
            for tag in sets[number]:
                rows_by_tag[tag].append(row)
        tags = max(len(rows_by_tag), 1)
        most_texts = min(MOST_TEXTS, MOST_PAIRS // tags)
        self._limit = min(self._limit, _limit_for(entries, most_texts, MOST_FEATURES))
        for tag, rows in rows_by_tag.items():
            limit = _limit_for(entries[rows], min(PER_TAG, most_texts // tags), MOST_FEATURES // tags)
            self._tag_limits[tag] = min(limit, self._tag_limits.get(tag, NO_LIMIT))


def indicators(tags: Sequence[Collection[Label]], columns: Sequence[Label]) -> ndarray:
    """[texts, columns]: whether each text has each tag."""
    column = {tag: place for place, tag in enumerate(columns)}
    rows = [row for row, some in enumerate(tags) for tag in some if tag in column]
    places = [column[tag] for some in tags for tag in some if tag in column]
    marks = np.zeros((len(tags), len(columns)), bool)
    marks[rows, places] = True
    return marks


def own_copies(fingerprints: ndarray, sizes: ndarray, truth: ndarray, copies: ndarray) -> ndarray:
    """[texts, 1 + tags]: what to leave out with each text, which is all its copies under any tags.

    A very short text repeats by chance, so its copies are evidence like any other, and only one goes.
    """
    one = np.column_stack([np.ones(len(truth), np.int32), truth])
    distinct, place = np.unique(fingerprints, return_inverse=True)
    rows, columns = np.nonzero(one)
    together = np.zeros((len(distinct), one.shape[1]), np.int32)
    np.add.at(together, (place[rows], columns), copies[rows].astype(np.int32))
    return np.where(sizes[:, None] < FEW_FEATURES, one, together[place])


def _limit_for(entries: ndarray, most_texts: int, most_features: int) -> int:
    """The highest limit that keeps sorted entries within a budget, or to three texts."""
    sizes = np.minimum(entries["size"], most_features // 20)  # one huge text must not empty the sample
    room = max(3, min(most_texts, int(np.searchsorted(np.cumsum(sizes), most_features, "right"))))
    return NO_LIMIT if room >= len(entries) else max(int(entries["fingerprint"][room]) - 1, 0)
