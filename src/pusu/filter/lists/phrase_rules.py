"""What a phrase must be like to go on a list, where a mistake would block every comment or none."""

import re

from pusu.errors import InputError
from pusu.features.text._tokenizer import Tokenizer
from pusu.features.text._words import Words

_QUOTED = re.compile('["“](.+)["”]')
_SEVERAL = re.compile(r"(?<!\d)[,，]|[,，](?!\d)|[;；、|]")
_WILDCARD = re.compile(r"(?<![a-z*])\*(?!\*)|(?<!\*)\*(?![a-z*])|^%.+%$", re.IGNORECASE)  # but f*ck and f**k
_PATTERN = re.compile(r"\\[bdsw]|\.[+*]|\[\w+-?\w+\][+*?\w]|\(\?|^\^|^/.+/i?$")
_NO_WORDS = Words()


def phrase_tokens(phrase: str) -> list[str]:
    """The spellings of a phrase's tokens, or none if it has no word, character or emoji."""
    quoted = _QUOTED.fullmatch(phrase)
    tokens = Tokenizer(False, True, 1, _NO_WORDS).spell(quoted[1] if quoted else phrase, False, False)
    if all(kind == "punctuation" for _, kind, _, _ in tokens):
        return []
    return [spelling for spelling, kind, _, _ in tokens if kind != "host"]  # a host's parts follow it


def check_phrase(phrase: str) -> None:
    """Raise `InputError` unless the phrase would match what it seems to say."""
    if not phrase_tokens(phrase):
        raise InputError("has no word in it, and punctuation alone is in nearly every text")
    if _QUOTED.fullmatch(phrase) and not re.search('["”].*["“]', phrase[1:-1]):
        return
    literally = "To match it just as it stands, put it in double quotes"
    if _PATTERN.search(phrase):
        raise InputError(f"looks like a regular expression, which the lists do not have. {literally}")
    if _WILDCARD.search(phrase):
        raise InputError(f"has a wildcard, which the lists do not have: list each whole word. {literally}")
    if _SEVERAL.search(phrase):
        raise InputError(f"looks like several phrases: give each a line of its own. {literally}")
