from numpy import ndarray

FORMS: int
TOTALS: int

def add_up(
    texts: ndarray,
    bins: ndarray,
    rows: ndarray,
    starts: ndarray,
    cells: ndarray,
    shares: ndarray,
    own: ndarray | None,
    least: int,
    forms: ndarray,
    totals: ndarray,
) -> None: ...
