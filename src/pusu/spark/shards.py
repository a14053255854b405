"""Cutting counts into shards by feature, and putting shards together again.

A shard is a snapshot with some of the features. What is counted per example and not per feature (the
examples, their scripts, other sources' sums) is whole in every shard, so that each knows all the labels.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray

from pusu.features.keys import FIRST_WORD, ID, family_of
from pusu.model.counts.counts import Counts
from pusu.model.counts.snapshot import PRUNABLE, Snapshot, renumbered

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
CUTS_PER_ROUND = 16


def split(snapshot: Snapshot, shards: int) -> Iterator[Snapshot]:
    """The shards, in order. A feature falls in the same one whatever else its snapshot holds."""
    shard = _hashed(_common_keys(snapshot)) % np.uint64(shards)
    return _cut(snapshot, shard.astype(np.uint32), shards)


def _cut(snapshot: Snapshot, shard: ndarray, shards: int) -> Iterator[Snapshot]:
    """Each selection looks at every word, so many shards are cut in rounds, from ever smaller snapshots."""
    if shards == 1:
        yield snapshot
        return
    each = math.ceil(shards / CUTS_PER_ROUND)
    for start in range(0, shards, each):
        keep = (shard >= start) & (shard < start + each)
        yield from _cut(snapshot.select(keep), shard[keep] - start, min(each, shards - start))


def _common_keys(snapshot: Snapshot) -> ndarray:
    """The keys, with a hash of each word's spelling for its number, which differs from task to task."""
    codes = np.frombuffer(snapshot.spellings.encode("utf-32-le", "surrogatepass"), "<u4")
    running = np.cumsum(np.append(np.uint64(0), _hashed(codes.astype(np.uint64))))
    hashes = np.diff(running[np.append(0, np.cumsum(snapshot.lengths, dtype=np.int64))])
    words = (hashes % (ID - np.uint64(FIRST_WORD))).astype(np.int64)
    return renumbered(snapshot.keys, snapshot.schema, np.arange(len(snapshot.schema.families)), words)


def _hashed(numbers: ndarray) -> ndarray:
    mixed = numbers * GOLDEN
    hashed: ndarray = (mixed ^ mixed >> np.uint64(32)) * GOLDEN >> np.uint64(32)
    return hashed


def join(counts: Counts, shard: Snapshot) -> None:
    """Add a finished shard to the others of its model."""
    if counts.examples.any():
        shard = replace(
            shard, examples=np.zeros_like(shard.examples), scripts=np.zeros_like(shard.scripts), sources={}
        )
    counts.absorb(shard)


def histogram(shard: Snapshot) -> tuple[ndarray, ndarray]:
    """The total counts that prunable features have, and how many features have each."""
    prunable = shard.schema.mask(*PRUNABLE)[family_of(shard.keys)]
    return np.unique(shard.frequencies()[prunable], return_counts=True)


def least_kept(frequencies: ndarray, features: ndarray, max_features: int) -> int:
    """From all the histograms: the total count of the rarest feature that is kept, or 1 if all are."""
    if features.sum() <= max_features:
        return 1
    order = np.argsort(-frequencies)
    return int(frequencies[order][np.searchsorted(np.cumsum(features[order]), max_features)])
