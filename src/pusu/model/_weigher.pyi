from numpy import ndarray

from pusu.features._batch import Batch
from pusu.features._extractor import Extractor
from pusu.model._table import Table
from pusu.model.blend import Terms

class Weigher:
    def __init__(self, extractor: Extractor, table: Table, terms: Terms) -> None: ...
    def score(
        self, batch: Batch, start: int, stop: int, joint: ndarray, facts: ndarray, left_out: ndarray | None
    ) -> None: ...
    def score_one(self, batch: Batch) -> tuple[list[float], int, int]: ...
    def break_down(
        self, batch: Batch, left_out: ndarray | None
    ) -> tuple[ndarray, ndarray, tuple[ndarray, ndarray]]: ...
    def measure(
        self, batch: Batch, start: int, stop: int, inputs: ndarray, groups: ndarray, left_out: ndarray | None
    ) -> None: ...
