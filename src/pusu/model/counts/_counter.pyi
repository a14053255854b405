from numpy import ndarray

from pusu.features._batch import Batch
from pusu.features._extractor import Extractor
from pusu.model.counts._table import CountTable

SHARD_COUNT: int

class Counter:
    extractor: Extractor
    waiting: int
    def __init__(self, extractor: Extractor, table: CountTable) -> None: ...
    def gather(
        self,
        batch: Batch,
        start: int,
        stop: int,
        labels: ndarray | None,
        traits: ndarray,
        totals: ndarray | None,
        label_starts: ndarray | None = None,
    ) -> None: ...

def count_shards_of(counters: list[Counter], start: int, stop: int, sizes: ndarray) -> None: ...
