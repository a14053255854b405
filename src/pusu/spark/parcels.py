"""The rows that pass between the steps of `fit`: a shard or a tuning sample, and the task that gets it."""

import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from pusu.model.counts.snapshot import Snapshot
from pusu.model.tuning.sample import Sample
from pusu.spark.frames import arrow

if TYPE_CHECKING:
    from pyarrow import RecordBatch

PARCELS = "task long, size long, content binary"
CODEC = "zstd"  # a shard shrinks to a quarter, which saves the JVM more time than it takes


def parcel(task: int, content: Snapshot | Sample) -> "RecordBatch":
    """One row, which carries the content to the task with this number."""
    pickled = pickle.dumps(content, pickle.HIGHEST_PROTOCOL)
    packed = arrow.compress(pickled, CODEC, asbytes=True)
    return arrow.record_batch({"task": [task], "size": [len(pickled)], "content": [packed]})


def contents(batches: Iterable["RecordBatch"]) -> Iterator[Snapshot | Sample]:
    """What these parcels carry."""
    for batch in batches:
        for size, packed in zip(batch["size"].to_pylist(), batch["content"], strict=True):
            yield pickle.loads(arrow.decompress(packed.as_buffer(), size, CODEC))
