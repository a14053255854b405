"""The tokenizer, for Python code that needs to see tokens one by one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pusu.features.text._tokenizer import Tokenizer
from pusu.features.text._words import Words


class Token(NamedTuple):
    text: str  # folded
    start: int  # in the text as it was typed
    end: int
    kind: str  # "word", "number", "character" (Han, kana or Hangul), "emoji", "punctuation" or "host"


def tokenize(text: str, undisguise: bool = False) -> list[Token]:
    tokenizer = Tokenizer(undisguise, True, 1, Words())
    return [
        Token(spelling, *tokenizer.place(first, stop), kind)
        for spelling, kind, first, stop in tokenizer.spell(text, True, False)
    ]


def word_list(words: Iterable[str]) -> Words:
    listed, compiled = list(words), Words()
    compiled.add("".join(listed), np.fromiter(map(len, listed), np.uint32, len(listed)))
    return compiled
