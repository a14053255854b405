from numpy import ndarray

from pusu.features.text._words import Words
from pusu.features.text.rereading._lexicon import Lexicon
from pusu.model.counts._table import CountTable

class CountedLexicon(Lexicon):
    def __init__(self, words: Words, table: CountTable, family_totals: ndarray) -> None: ...
