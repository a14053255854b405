"""The tokenizer's folding, one character for one, so that plain searches find what it counted."""

import functools
import re

import numpy as np
from numpy import ndarray

from pusu.features.text.tokens import tokenize

HAN = "\u3400-\u9fff"
HAN_WORD = re.compile(f"[{HAN}]{{2,}}")
_PLANE = 0x10000  # characters past the first plane are left as they are
_SURROGATES = range(0xD800, 0xE000)


@functools.cache
def folded_characters() -> dict[str, str]:
    """Each character that the tokenizer reads as a single other one: A as a, and 們 as 们."""
    characters = [chr(code) for code in range(_PLANE) if code not in _SURROGATES and chr(code).isalnum()]
    spaced = " ".join(characters)
    tokens = tokenize(spaced)
    starts = np.bincount([token.start for token in tokens])  # ½ gives three tokens, and has no one folding
    return {
        spaced[start]: text
        for text, start, end, _ in tokens
        if len(text) == end - start == starts[start] == 1 and text != spaced[start]
    }


@functools.cache
def _table() -> ndarray:
    table = np.arange(0x110000, dtype="<u4")
    for typed, read in folded_characters().items():
        table[ord(typed)] = ord(read)
    return table


def folded_codes(text: str) -> ndarray:
    """The text's code points, each folded."""
    codes: ndarray = _table()[np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")]
    return codes


def fold(text: str) -> str:
    """The text with each character folded in its place."""
    if text.isascii():
        return text.lower()
    return folded_codes(text).tobytes().decode("utf-32-le", "surrogatepass")
