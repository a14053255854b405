from typing import Any

from numpy import ndarray

LONGEST_TEXT: int

class Batch:
    size: int
    length: int
    def __init__(self, size: int, columns: list[tuple[int, int, bool, list[Any]]]) -> None: ...
    def lengths(self) -> ndarray: ...
