"""Whether a match is whole words, in scripts that put no spaces between them."""

import functools
import unicodedata
from collections.abc import Sequence
from enum import Enum
from itertools import accumulate

from pusu.features.text.tokens import RawToken

_LONG_PHRASE = 4  # Han, kana or Hangul characters; so many seldom come together by chance
_LONG_IN_CLUSTERS = 8  # the same for Thai and its kin, in code points
_CONTEXT = 12  # tokens on each side that the dictionary is shown


class Fit(Enum):
    """How a match lies among the words around it."""

    WHOLE = "it starts and ends where words do"
    UNSURE = "it may cut through a word"
    CUTS = "it cuts through a word"


@functools.cache
def has_dictionary() -> bool:
    """Whether the `chinese` extra is installed."""
    try:
        import rjieba  # noqa: F401
    except ImportError:
        return False
    return True


def needs_dictionary(phrase: str) -> bool:
    """Whether this is a short Chinese phrase, whose matches cannot be certain for lack of the dictionary."""
    return (
        len(phrase) < _LONG_PHRASE and unicodedata.name(phrase[0], "")[:3] == "CJK" and not has_dictionary()
    )


def fit_of(tokens: Sequence[RawToken], first: int, last: int) -> Fit:
    """How the match from token `first` to token `last` lies."""
    open_before, open_after = _carries_on(tokens, first - 1), _carries_on(tokens, last)
    if not (open_before or open_after):
        return Fit.WHOLE
    spelling = "".join(token[0] for token in tokens[first : last + 1] if token[1] != "punctuation")
    if len(spelling) >= (_LONG_PHRASE if spelling[0] >= "\u2000" else _LONG_IN_CLUSTERS):
        return Fit.WHOLE
    open_edges = [tokens[edge][0] for edge, is_open in ((first, open_before), (last, open_after)) if is_open]
    if all(_script(edge) == "CJK" for edge in open_edges) and has_dictionary():
        return _fit_by_dictionary(tokens, first, last, len(spelling))
    # Symbols inside a phrase are there to hide it.
    return Fit.WHOLE if any(token[1] != "character" for token in tokens[first : last + 1]) else Fit.UNSURE


def _fit_by_dictionary(tokens: Sequence[RawToken], first: int, last: int, length: int) -> Fit:
    import rjieba

    start, stop = first, last
    while first - start < _CONTEXT and _carries_on(tokens, start - 1):
        start -= 1
    while stop - last < _CONTEXT and _carries_on(tokens, stop):
        stop += 1
    before, match, after = (
        "".join(token[0] for token in part if token[1] != "punctuation")
        for part in (tokens[start:first], tokens[first : last + 1], tokens[last + 1 : stop + 1])
    )
    # Without its guesses at unknown words, it joins only what is in the dictionary.
    edges = set(accumulate(map(len, rjieba.cut(before + match + after, False)), initial=0))
    begins, ends = len(before), len(before) + len(match)
    if begins in edges and ends in edges:
        return Fit.WHOLE
    in_one_word = not any(begins < edge < ends for edge in edges)
    # 操作 and 大/麻烦 do not say 操 or 大麻. But 吸大麻 does, and 添加/微信 may mean 加微信.
    return Fit.CUTS if length == 1 or (length == 2 and not in_one_word) else Fit.UNSURE


def _carries_on(tokens: Sequence[RawToken], index: int) -> bool:
    """Whether this token and the next are characters of one script, with nothing between them."""
    if not 0 <= index < len(tokens) - 1:
        return False
    (spelling, kind, _, stop), (following, next_kind, start, _) = tokens[index], tokens[index + 1]
    return kind == next_kind == "character" and stop == start and _script(spelling) == _script(following)


def _script(token: str) -> str:
    """The first word of a character's name: CJK, HIRAGANA, KATAKANA, HANGUL, THAI and so on."""
    return unicodedata.name(token[0], "CJK").replace("-", " ").split()[0]
