"""Finding and removing what a template puts into a group's entries, such as "Continue reading..."."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

EDGE = 600  # characters read at each end of a long entry, where templates write
MIN_ENTRIES = 4
MOST_PHRASES = 12
KEEP = 0.8  # a phrase grows for as long as it keeps this share of its entries

_HAN = "\u3040-\u30ff\u3400-\u9fff"
_WORD_CHARACTER = rf"[^\W{_HAN}]"
_PIECE = re.compile(rf"{_WORD_CHARACTER}+|\s*\n\s*|\S")
_BREAK = "\n"
_STOPS = frozenset(".!?。！？")  # one of these before a phrase belongs to the sentence that it ends

Position = tuple[int, int]  # an entry, and a piece in it


class Template(NamedTuple):
    """A phrase of boilerplate, and whether it is that only at the start or the end of a line."""

    text: str
    starts_line: bool
    ends_line: bool

    def pattern(self) -> re.Pattern[str]:
        """What finds the phrase, however it is spaced."""
        body = r"[^\S\n]*".join(map(re.escape, _PIECE.findall(self.text)))
        before = r"^[^\S\n]*" if self.starts_line else _outside_word(self.text[0], "(?<!{})")
        after = r"[^\S\n]*$" if self.ends_line else _outside_word(self.text[-1], "(?!{})")
        return re.compile(before + body + after, re.MULTILINE)


def find(sample: Sequence[str]) -> list[Template]:
    """The boilerplate in some entries of one group: long or regular phrases that half of them hold."""
    if len(sample) < MIN_ENTRIES:
        return []
    texts = [f"\n{_edges(text)}\n" for text in sample]
    pieces = [[_BREAK if piece.isspace() else piece for piece in _PIECE.findall(text)] for text in texts]
    pairs: dict[tuple[str, str], list[Position]] = defaultdict(list)
    for entry, row in enumerate(pieces):
        for at in range(len(row) - 1):
            pairs[row[at], row[at + 1]].append((entry, at))

    least = max(MIN_ENTRIES, len(sample) / 2)
    common = (places for (first, _), places in pairs.items() if len(places) >= least and first not in _STOPS)
    seeds = [places for places in common if _entries(places) >= least]
    phrases: list[Template] = []
    tried: set[Position] = set()
    # Pairs that stand once per entry come first: they are the likeliest to belong to a template.
    for seed in sorted(seeds, key=lambda places: len(places) / _entries(places)):
        fresh = [place for place in seed if place not in tried]
        if _entries(fresh) < least:
            continue
        stages = list(_growth(fresh, pieces, least))
        templates = [stage for stage in stages if _is_template(*stage, len(sample))]
        run, places = (templates or stages)[-1]
        tried.update((entry, at + step) for entry, at in places for step in range(len(run) - 1))
        if templates:
            entry, at = places[0]
            found = list(_PIECE.finditer(texts[entry]))
            text = texts[entry][found[at].start() : found[at + len(run) - 1].end()]
            phrases.append(Template(" ".join(text.split()), run[0] == _BREAK, run[-1] == _BREAK))
    return sorted(phrases, key=lambda phrase: -len(phrase.text))[:MOST_PHRASES]


def remove(phrases: Iterable[Template], texts: list[str]) -> tuple[list[str], dict[Template, list[int]]]:
    """The texts without the phrases, and the positions of the texts that held each phrase."""
    texts = list(texts)
    held: dict[Template, list[int]] = {}
    for phrase in sorted(dict.fromkeys(phrases), key=lambda phrase: -len(phrase.text)):
        pattern, clue = phrase.pattern(), max(_PIECE.findall(phrase.text), key=len)
        rows = held[phrase] = []
        for row, text in enumerate(texts):
            if clue in text:
                texts[row], times = pattern.subn("\n", text)
                if times:
                    rows.append(row)
    return texts, held


def _edges(text: str) -> str:
    return text if len(text) <= 2 * EDGE else f"{text[:EDGE]} … {text[-EDGE:]}"


def _outside_word(character: str, guard: str) -> str:
    return guard.format(_WORD_CHARACTER) if re.match(_WORD_CHARACTER, character) else ""


def _entries(places: list[Position]) -> int:
    return len({entry for entry, _ in places})


def _growth(
    places: list[Position], pieces: list[list[str]], least: float
) -> Iterator[tuple[list[str], list[Position]]]:
    """A pair and its places as it grows to the right and then to the left, up to the ends of its line."""
    (entry, at), floor = places[0], max(least, KEEP * _entries(places))
    run = pieces[entry][at : at + 2]
    yield run, places
    for leftwards in (False, True):
        while run[0 if leftwards else -1] != _BREAK:
            by_next: dict[str, list[Position]] = defaultdict(list)
            for entry, at in places:
                if leftwards:
                    by_next[pieces[entry][at - 1]].append((entry, at - 1))
                else:
                    by_next[pieces[entry][at + len(run)]].append((entry, at))
            piece, longer = max(by_next.items(), key=lambda option: _entries(option[1]))
            if _entries(longer) < floor or (leftwards and piece in _STOPS):
                break
            run = [piece, *run] if leftwards else [*run, piece]
            places = longer
            yield run, places


def _length_in_words(run: list[str]) -> float:
    """A Chinese or Japanese character counts as half a word, and a mark as none."""
    pieces = [piece for piece in run if piece.isalnum()]
    characters = sum(len(piece) == 1 and piece >= _HAN[0] for piece in pieces)
    return len(pieces) - characters / 2


def _is_template(run: list[str], places: list[Position], entries: int) -> bool:
    """Ordinary phrases, such as "of the", are short, and come now twice in an entry and now not at all."""
    words = _length_in_words(run)
    if words >= 5 or run[0] == run[-1] == _BREAK:
        return True
    once = sum(times == 1 for times in Counter(entry for entry, _ in places).values())
    regular = once >= max(2 * MIN_ENTRIES, 0.9 * entries)
    starts_or_ends_line = _BREAK in (run[0], run[-1])
    return regular and words >= (1 if starts_or_ends_line else 3)
