"""The tagged texts that are kept, in memory only, to tune on.

A text is kept if its fingerprint is under the common limit, or under that of one of its tags, so that rare
tags are there too. The limits only ever fall, so the sample does not depend on the order of the rows.
"""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.items import Label
from pusu.model.counts.counting import Traits
from pusu.model.tuning.copies import FEW_FEATURES

Tags = frozenset[Label]

NO_LIMIT = 1 << 64
MOST_TEXTS = 20_000
MOST_FEATURES = 4_000_000  # over all those texts, so that there are fewer long ones than short ones
PER_TAG = 200  # texts more, as far as the same budget goes again


class Kept(NamedTuple):
    """A text under one set of tags."""

    item: Any
    size: int  # in features
    copies: int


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
        self._kept: dict[tuple[int, Tags], Kept] = {}
        self._limit = NO_LIMIT
        self._tag_limits: dict[Label, int] = {}
        self._waiting = 0  # features added since the limits were last lowered

    def add(self, items: Sequence[Any], tags: Sequence[Tags], traits: Traits, copies: int = 1) -> None:
        """Note that these examples were learned or, with copies=-1, forgotten."""
        limits = {some: self._limit_of(some) for some in set(tags)}
        examples = zip(items, tags, traits.fingerprints.tolist(), traits.sizes.tolist(), strict=True)
        for item, some, fingerprint, size in examples:
            if fingerprint < limits[some]:
                frozen = item if type(item) is str else copy.deepcopy(item)
                self._add(fingerprint, some, Kept(frozen, size, copies))
        if self._waiting > 4 * MOST_FEATURES:
            self._lower_limits()

    def absorb(self, other: "TagSample", names: Mapping[Label, Label]) -> None:
        """Add another sample, which is left as it is, under the tags that `names` gives."""
        self._limit = min(self._limit, other._limit)
        for tag, limit in other._tag_limits.items():
            name = names.get(tag, tag)
            self._tag_limits[name] = min(limit, self._tag_limits.get(name, NO_LIMIT))
        for (fingerprint, some), kept in other._kept.items():
            self._add(fingerprint, frozenset(names.get(tag, tag) for tag in some), kept)

    def draw(self, tags: Sequence[Label]) -> DrawnTexts:
        """The whole sample, with these tags as its columns."""
        self._lower_limits()
        keys = sorted(self._kept, key=lambda key: (key[0], sorted(map(repr, key[1]))))
        kept = [self._kept[key] for key in keys]
        truth = indicators([some for _, some in keys], tags)
        copies = np.array([one.copies for one in kept], np.int64)
        traits = Traits(
            np.array([fingerprint for fingerprint, _ in keys], np.uint64),
            np.array([one.size for one in kept], np.int64),
            np.zeros(len(kept), np.int64),
        )
        own = own_copies(traits, truth, copies)
        importance = copies / own[:, 0]
        limits = {some: self._limit_of(some) / NO_LIMIT for some in {some for _, some in keys}}
        chance = np.array([limits[some] for _, some in keys])
        return DrawnTexts([one.item for one in kept], truth, own, importance, importance / chance)

    def _add(self, fingerprint: int, some: Tags, kept: Kept) -> None:
        if earlier := self._kept.pop((fingerprint, some), None):
            kept = earlier._replace(copies=earlier.copies + kept.copies)
        if kept.copies > 0:
            self._kept[fingerprint, some] = kept
        self._waiting += kept.size + 100

    def _limit_of(self, some: Tags) -> int:
        return max([self._limit, *(self._tag_limits.get(tag, NO_LIMIT) for tag in some)])

    def _lower_limits(self) -> None:
        everything = []
        by_tag = defaultdict(list)
        for (fingerprint, some), kept in sorted(self._kept.items(), key=lambda pair: pair[0][0]):
            everything.append((fingerprint, kept.size))
            for tag in some:
                by_tag[tag].append(everything[-1])
        self._limit = min(self._limit, _limit_for(everything, MOST_TEXTS, MOST_FEATURES))
        for tag, texts in by_tag.items():
            limit = _limit_for(texts, min(PER_TAG, MOST_TEXTS // len(by_tag)), MOST_FEATURES // len(by_tag))
            self._tag_limits[tag] = min(limit, self._tag_limits.get(tag, NO_LIMIT))
        limits = {some: self._limit_of(some) for some in {some for _, some in self._kept}}
        self._kept = {key: kept for key, kept in self._kept.items() if key[0] < limits[key[1]]}
        self._waiting = 0


def indicators(tags: Sequence[Tags], columns: Sequence[Label]) -> ndarray:
    """[texts, columns]: whether each text has each tag."""
    column = {tag: place for place, tag in enumerate(columns)}
    rows = [row for row, some in enumerate(tags) for tag in some if tag in column]
    places = [column[tag] for some in tags for tag in some if tag in column]
    marks = np.zeros((len(tags), len(columns)), bool)
    marks[rows, places] = True
    return marks


def own_copies(traits: Traits, truth: ndarray, copies: ndarray) -> ndarray:
    """[texts, 1 + tags]: what to leave out with each text, which is all its copies under any tags.

    A very short text repeats by chance, so its copies are evidence like any other, and only one goes.
    """
    one = np.column_stack([np.ones(len(truth), np.int32), truth])
    distinct, place = np.unique(traits.fingerprints, return_inverse=True)
    rows, columns = np.nonzero(one)
    together = np.zeros((len(distinct), one.shape[1]), np.int32)
    np.add.at(together, (place[rows], columns), copies[rows].astype(np.int32))
    return np.where(traits.sizes[:, None] < FEW_FEATURES, one, together[place])


def _limit_for(texts: list[tuple[int, int]], most_texts: int, most_features: int) -> int:
    """The highest limit that keeps these sorted fingerprints and sizes within a budget, or three texts."""
    features = 0
    for place, (fingerprint, size) in enumerate(texts):
        features += min(size, most_features // 20)  # one huge text must not empty the sample
        if place >= 3 and (place >= most_texts or features > most_features):
            return fingerprint
    return NO_LIMIT
