from numpy import ndarray

from pusu.features._batch import Batch
from pusu.model.methods._reader import Reader
from pusu.model.methods.scorer import LeftOut

class BlendScorer:
    def __init__(self, reader: Reader) -> None: ...
    def score(
        self, batch: Batch, start: int, stop: int, joint: ndarray, facts: ndarray, left_out: LeftOut | None
    ) -> None: ...
    def score_one(self, batch: Batch) -> tuple[list[float], int, int]: ...
    def break_down(
        self, batch: Batch, left_out: LeftOut | None
    ) -> tuple[ndarray, ndarray, tuple[ndarray, ndarray]]: ...
