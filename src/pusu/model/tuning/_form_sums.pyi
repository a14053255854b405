from numpy import ndarray

from pusu.features._batch import Batch
from pusu.model.methods._reader import Reader

class FormSums:
    def __init__(self, reader: Reader, examples: ndarray) -> None: ...
    def measure(
        self, batch: Batch, start: int, stop: int, inputs: ndarray, groups: ndarray, left_out: ndarray | None
    ) -> None: ...
