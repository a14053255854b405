"""Example sentences for a group's words and phrases."""

import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from pusu.analysis.compare.folding import HAN, HAN_WORD, fold
from pusu.analysis.compare.terms import Key, is_chinese
from pusu.features.text.tokens import Token
from pusu.terminal import width

PER_TERM = 3
SHORTEST, QUOTE_LENGTH = 12, 220
LONGEST_CHINESE = 4  # characters; few terms are longer
CONTEXT = 12  # characters on either side of a match, which are cut into words to confirm it
MOST_FALSE_MATCHES = 50
BLOCK = 10_000  # characters
TOKENIZED = 100_000  # characters, in which a term is sought that a plain search cannot find
_SENTENCE_END = re.compile(r"(?:[.!?][\"'”’)]?(?=\s+[^a-z])|[。！？][”’」）]?|\n)\s*")
_ASCII_WORD = re.compile("[a-z]+")
_SPACE = re.compile(r"[^\S ]")
_NEGATION = re.compile(r"(?<=n)['’]t\b", re.IGNORECASE)
_INSIDE_WORD = re.compile(f"(?<=[^\\W\\d_\u3040-\ud7ff{HAN}])[^\\W\\d_\u3040-\ud7ff{HAN}]")

Cutter = Callable[[str], list[Token]]
Span = tuple[int, int]


class Quote(NamedTuple):
    """A sentence, and where a term stands in it."""

    sentence: str
    start: int
    end: int

    @property
    def typed(self) -> str:
        """The term as it was typed."""
        return self.sentence[self.start : self.end]

    def within(self, length: int) -> "Quote":
        """Cut to about `length` characters around the term, between words where there are spaces."""
        text, start, end = self
        if len(text) <= length:
            return self
        first = max(0, min(start - (length - (end - start)) // 2, len(text) - length, start))
        last = max(end, first + length)
        if first and " " in text[first : min(start, first + 12)]:
            first = text.index(" ", first) + 1
        if last < len(text) and " " in text[max(end, last - 12) : last]:
            last = text.rindex(" ", end, last)
        before = "…" if first > 0 else ""
        after = "…" if last < len(text) else ""
        shift = len(before) - first
        return Quote(before + text[first:last] + after, start + shift, end + shift)

    def within_columns(self, columns: int) -> "Quote":
        """As `within`, where a Chinese character counts as two."""
        return self.within(columns * len(self.sentence) // max(1, width(self.sentence)))


def terms_in(text: str, cut: Cutter) -> Iterator[tuple[Key, Span]]:
    """A text's words and pairs of words, and where they stand."""
    previous = None
    for token in cut(text):
        negation = None if token.text in ("can", "won") else _NEGATION.match(text, token.end)
        end = negation.end() if negation else token.end
        yield (token.text,), (token.start, end)
        if previous:
            yield (previous.text, token.text), (previous.start, end)
        previous = token


def chinese_in(text: str) -> Iterator[tuple[Key, Span]]:
    """A text's short runs of Han characters, and where they stand."""
    for run in HAN_WORD.finditer(fold(text)):
        for start in range(run.start(), run.end() - 1):
            for end in range(start + 2, min(start + LONGEST_CHINESE, run.end()) + 1):
                yield (run.string[start:end],), (start, end)


class Quoter:
    """Finds examples in one group's entries: at most one for each entry and term."""

    def __init__(self, texts: Sequence[str], cut: Cutter) -> None:
        self._texts, self._cut = texts, cut
        self._starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        self._block_of: dict[str, int] = {}  # for a word, where the first block of entries that has it starts
        self._indexed = 0  # characters

    def quotes(self, key: Key, most: int = PER_TERM) -> list[Quote]:
        """Examples from the first entries that hold the term."""
        places = list(islice(self._search(key), most))
        if not places and key in self._tokenized:
            places = [self._tokenized[key]]
        return list(dict.fromkeys(_sentence(self._texts[row], *span) for row, span in places))

    @cached_property
    def _folded(self) -> str:
        return "\0".join(map(fold, self._texts))

    @cached_property
    def _tokenized(self) -> dict[Key, tuple[int, Span]]:
        """The first entries' terms. Only the tokenizer finds one with a ligature or a line break in it."""
        places: dict[Key, tuple[int, Span]] = {}
        for row in range(bisect.bisect(self._starts, TOKENIZED, hi=len(self._texts))):
            for key, span in terms_in(self._texts[row][:TOKENIZED], self._cut):
                places.setdefault(key, (row, span))
        return places

    def _search(self, key: Key) -> Iterator[tuple[int, Span]]:
        """Cutting into words is slow, so a plain search finds the places, and only those are cut."""
        rows: set[int] = set()
        for written in dict.fromkeys([" ".join(key), "".join(key)]):
            false_matches, at = 0, self._folded.find(written, self._earliest(written))
            while at >= 0 and false_matches < MOST_FALSE_MATCHES:
                onward = at + 1
                if not self._is_part_of_word(at, at + len(written)):
                    row = bisect.bisect(self._starts, at) - 1
                    start = at - self._starts[row]
                    span = self._confirmed(key, self._texts[row], start, start + len(written))
                    if span and row not in rows:
                        rows.add(row)
                        onward = self._starts[row + 1]
                        yield row, span
                    else:
                        false_matches += 1
                at = self._folded.find(written, onward)

    def _earliest(self, written: str) -> int:
        """A place before which a word does not stand. Searching a large group for each rare word is slow."""
        if not (written.isascii() and written.isalpha()):
            return 0
        while written not in self._block_of and self._indexed < len(self._folded):
            start = self._indexed
            self._indexed = self._starts[bisect.bisect(self._starts, start + BLOCK, hi=len(self._texts))]
            words = set(_ASCII_WORD.findall(self._folded, start, self._indexed))
            self._block_of |= dict.fromkeys(words.difference(self._block_of), start)
        return self._block_of.get(written, 0)

    def _is_part_of_word(self, start: int, end: int) -> bool:
        return bool(_INSIDE_WORD.match(self._folded, start) or _INSIDE_WORD.match(self._folded, end))

    def _confirmed(self, key: Key, text: str, start: int, end: int) -> Span | None:
        if is_chinese(key):
            return start, end
        first = max(0, start - CONTEXT)
        for found, span in terms_in(text[first : end + CONTEXT], self._cut):
            if found == key and first + span[0] == start:
                return start, first + span[1]
        return None


def _sentence(text: str, start: int, end: int) -> Quote:
    """The sentence around a term."""
    first, last = max(0, start - QUOTE_LENGTH), min(len(text), end + QUOTE_LENGTH)
    bounds = sorted({first, *(match.end() for match in _SENTENCE_END.finditer(text, first, last)), last})
    opening, closing = bisect.bisect(bounds, start) - 1, bisect.bisect_left(bounds, end)
    if bounds[closing] - bounds[opening] < SHORTEST:  # "1." is no example: add its neighbours
        opening, closing = max(opening - 1, 0), min(closing + 1, len(bounds) - 1)
    first, last = bounds[opening], bounds[closing]
    sentence = _SPACE.sub(" ", text[first:last]).rstrip()
    return Quote(sentence, start - first, end - first).within(QUOTE_LENGTH)
