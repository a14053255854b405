from numpy import ndarray

from pusu.features._batch import Batch
from pusu.features.text._tokenizer import Tokenizer
from pusu.features.text._words import NewWords, Words
from pusu.features.text.rereading._lexicon import Lexicon

class Extractor:
    new_words: NewWords | None
    lexicon: Lexicon | None
    def __init__(
        self, tokenizer: Tokenizer, words: Words, bag: bool, rich: bool, cut_words: bool
    ) -> None: ...
    def locate(self, batch: Batch) -> tuple[ndarray, ndarray]: ...
    def collect(self, batch: Batch, start: int, stop: int) -> tuple[ndarray, ndarray, ndarray, ndarray]: ...
