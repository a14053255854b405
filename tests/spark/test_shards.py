"""The arithmetic of sharding, on more cases than a cluster has time for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import package

from pusu.model.options import Options
from pusu.model.trained import TrainedModel

WORDS = st.sampled_from(["a", "ab", "ba", "cat", "dogs", "你", "好", "吗", "🙂", "!", "𝒳y", "\ud800"])
ITEMS = st.lists(WORDS, max_size=8).map(" ".join) | st.lists(WORDS | st.just(""), max_size=3) | st.none()
PARTITIONS = st.lists(
    st.lists(st.tuples(ITEMS, st.sampled_from([0, 1, "x"])), min_size=1), min_size=1, max_size=4
)
ARRAYS = ("examples", "scripts", "totals", "lengths", "keys", "rows", "starts", "cells")


@pytest.fixture(scope="module")
def shards():
    package("pyspark")
    return package("pusu.spark.shards")


def snapshot_of(rows):
    state = TrainedModel(Options())
    state.add_examples(*map(list, zip(*rows, strict=True)), {})
    return state.counts.snapshot()


def combined(snapshots, add):
    counts = TrainedModel(Options()).counts
    for snapshot in snapshots:
        add(counts, snapshot)
    return counts.snapshot()


@settings(max_examples=25)
@given(PARTITIONS, st.sampled_from([1, 2, 3, 19]), st.integers(1, 3), st.integers(1, 60))
def test_shards_pruned_apart_join_into_the_whole_pruned(shards, partitions, count, min_count, max_features):
    by_shard = zip(*(shards.split(snapshot_of(rows), count) for rows in partitions), strict=True)
    sums = [
        combined(parts, lambda counts, part: counts.absorb(part)).pruned(min_count, None)
        for parts in by_shard
    ]
    frequencies, features = map(np.concatenate, zip(*map(shards.histogram, sums), strict=True))
    least = shards.least_kept(frequencies, features, max_features)
    found = combined([one.pruned(least, max_features) for one in sums], shards.join).pruned(1, max_features)

    expected = snapshot_of([row for rows in partitions for row in rows]).pruned(min_count, max_features)
    assert (found.spellings, found.labels) == (expected.spellings, expected.labels)
    assert found.least_count == expected.least_count
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)


def test_shards_are_of_about_equal_size(shards, comments):
    sizes = [len(shard.keys) for shard in shards.split(snapshot_of(comments), 7)]
    assert max(sizes) < 1.25 * min(sizes)
