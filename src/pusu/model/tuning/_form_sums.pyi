from numpy import ndarray

from pusu.features._batch import Batch
from pusu.model.methods._reader import Reader
from pusu.model.methods.scorer import LeftOut

class FormSums:
    def __init__(self, reader: Reader, examples: ndarray) -> None: ...
    def measure(
        self,
        batch: Batch,
        start: int,
        stop: int,
        inputs: ndarray,
        facts: ndarray,
        groups: ndarray,
        left_out: LeftOut | None,
    ) -> None: ...
