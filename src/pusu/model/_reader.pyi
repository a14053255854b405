from pusu.features._extractor import Extractor
from pusu.model._table import Table
from pusu.model.blend import Terms

class Reader:
    def __init__(self, extractor: Extractor, table: Table, terms: Terms) -> None: ...
