from pusu.features._extractor import Extractor
from pusu.model.counts._table import CountTable
from pusu.model.methods.blend_terms import Terms

class Reader:
    def __init__(self, extractor: Extractor, table: CountTable, terms: Terms) -> None: ...
