from numpy import ndarray

from pusu.model.counts._table import CountTable

FORMS: int
TOTALS: int

def add_up(
    table: CountTable,
    refs: ndarray,
    texts: ndarray,
    bins: ndarray,
    columns: ndarray,
    every_text: int,
    shares: ndarray,
    own: ndarray | None,
    least: int,
    forms: ndarray,
    totals: ndarray,
) -> None: ...
