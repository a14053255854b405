"""Example sentences for a group's words and phrases."""

import bisect
import re
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from pusu.analysis.terms import Key
from pusu.features.text.tokens import Token

PER_TERM = 3
SHORTEST, QUOTE_LENGTH = 12, 220
TRIES = 8  # entries that are cut into words in search of one missing example
FURTHER_SKIMS, SKIM_STEP = 50, 10_000
_SENTENCE_END = re.compile(r"(?:[.!?][\"'”’)]?(?=\s+[^a-z])|[。！？][”’」）]?|\n)\s*")
_SPACE = re.compile(r"[^\S ]")
_NEGATION = re.compile(r"(?<=n)['’]t\b", re.IGNORECASE)


class Quote(NamedTuple):
    sentence: str
    start: int  # of the term in it
    end: int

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
        before, after = "…" * (first > 0), "…" * (last < len(text))
        shift = len(before) - first
        return Quote(before + text[first:last] + after, start + shift, end + shift)


class Quoter:
    """Reads a group's entries only as far as examples are wanted, and takes one per entry and term."""

    def __init__(
        self, texts: Sequence[str], terms: Container[Key], cut: Callable[[str], list[Token]]
    ) -> None:
        self._found: dict[Key, list[tuple[int, int, int]]] = {}  # the entry, and the span in it
        self._bounds: dict[int, list[int]] = {}  # where each entry's sentences start
        self._texts, self._terms, self._cut = texts, terms, cut
        self._unread = dict.fromkeys(range(len(texts)))
        self._lowered: dict[int, str] = {}

    def skim(self, characters: int) -> None:
        """Read the first entries, which give examples of all the common words."""
        for row in list(self._unread):
            if characters <= 0:
                return
            characters -= len(self._texts[row])
            self._read(row)

    def seek(self, keys: Sequence[Key]) -> None:
        """Find an example of each term. Cutting into words is slow, so a plain search picks the entries."""
        for key in keys:
            pattern = re.compile(r"\s*".join(map(re.escape, key)) + r"(?![a-z])" * key[-1].isascii())
            for _ in range(TRIES):
                rows = () if key in self._found else self._unread
                row = next((row for row in rows if self._holds(row, pattern)), None)
                if row is None:
                    break
                self._read(row)
        # A plain search misses what is typed otherwise than it is counted, such as traditional Chinese.
        for _ in range(FURTHER_SKIMS):
            if not all(key in self._found for key in keys):
                self.skim(SKIM_STEP)

    def quotes(self, key: Key, most: int = PER_TERM) -> list[Quote]:
        return list(dict.fromkeys(self._quote(*place) for place in self._found.get(key, [])[:most]))

    def best(self, key: Key) -> Quote:
        """The example that is nearest to a line in length, or an empty one."""
        return min(self.quotes(key), key=lambda quote: abs(len(quote.sentence) - 60), default=Quote("", 0, 0))

    def spelling(self, key: Key) -> str | None:
        """The term as all of its examples have it, in lower case: "didn't" for didn, 臺灣 for 台湾."""
        typed = {self._texts[row][start:end].lower() for row, start, end in self._found.get(key, [])}
        spellings = {" ".join(word.replace("’", "'").split()) for word in typed}
        return spellings.pop() if len(spellings) == 1 else None

    def _holds(self, row: int, pattern: re.Pattern[str]) -> bool:
        if row not in self._lowered:
            self._lowered[row] = self._texts[row].lower()
        text = self._lowered[row]
        return any(
            not "a" <= text[match.start() - 1 : match.start()] <= "z" for match in pattern.finditer(text)
        )

    def _read(self, row: int) -> None:
        del self._unread[row]
        text = self._texts[row]
        spans: dict[Key, tuple[int, int]] = {}
        previous, previous_start = "", 0
        for word, start, end, _ in self._cut(text):
            spans.setdefault((word,), (start, end))
            spans.setdefault((previous, word), (previous_start, end))
            previous, previous_start = word, start
        for key in filter(self._terms.__contains__, spans):
            if len(places := self._found.setdefault(key, [])) < PER_TERM:
                start, end = spans[key]
                negation = None if key[-1] in ("can", "won") else _NEGATION.match(text, end)
                places.append((row, start, negation.end() if negation else end))

    def _quote(self, row: int, start: int, end: int) -> Quote:
        text = self._texts[row]
        if row not in self._bounds:
            self._bounds[row] = sorted(
                {0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)}
            )
        bounds = self._bounds[row]
        opening, closing = bisect.bisect(bounds, start) - 1, bisect.bisect_left(bounds, end)
        if bounds[closing] - bounds[opening] < SHORTEST:  # "1." is no example: add its neighbours
            opening, closing = max(opening - 1, 0), min(closing + 1, len(bounds) - 1)
        first, last = max(bounds[opening], start - QUOTE_LENGTH), min(bounds[closing], end + QUOTE_LENGTH)
        sentence = _SPACE.sub(" ", text[first:last]).rstrip()
        return Quote(sentence, start - first, end - first).within(QUOTE_LENGTH)
