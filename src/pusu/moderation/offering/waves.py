"""Finding the near-copies among waiting comments, by MinHash."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from pusu.features.text.tokens import tokenize

SMALLEST_WAVE = 3
LEAST_OVERLAP = 0.6  # the share of two texts' shingles that both have
_CLOSE_OVERLAP = 0.85  # what a short text needs, in which one word changes the meaning
_SHORT_TEXT = 24  # bytes
_SHINGLE = 5  # bytes of UTF-8: most of a short word, or nearly two Han characters
_READ_LENGTH = 2_000
_BANDS, _BAND_ROWS = 32, 3  # texts that overlap by 0.6 agree in a whole band 99.9% of the time
_MOST_RIVALS = 4  # comments remembered for one band's value, which bounds the work for each comment
_MULTIPLIERS = np.random.default_rng(0).integers(2**63, size=_BANDS * _BAND_ROWS, dtype=np.uint64) * 2 + 1
_BYTE_WEIGHTS = 256 ** np.arange(_SHINGLE, dtype=np.uint64)
_NUMBER = re.compile(r"\d+")


class Waves:
    """Groups of near-copies. A comment joins, and so unites, the waves of all that it resembles.

    A comment's number stands for one wording, so each is read only once. No text is kept.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parents: dict[int, int] = {}  # a union-find forest; a wave is known by its lowest number
        self._sketches: dict[int, ndarray] = {}
        self._bands: dict[int, tuple[int, ...]] = {}

    def group(
        self, numbers: Sequence[int], read: Callable[[list[int]], Iterable[tuple[int, str]]]
    ) -> dict[int, list[int]]:
        """The comments by wave, in their order; most are alone. `read` gives numbers with their texts."""
        with self._lock:
            if len(self._parents) > 2 * len(numbers) + 1_000:  # most have been decided since
                self._parents, self._sketches, self._bands = {}, {}, {}
            for number, text in read([number for number in numbers if number not in self._parents]):
                self._add(number, _letters(text))
            members = defaultdict(list)
            for number in numbers:
                members[self._wave_of(number)].append(number)
        groups = {}
        for wave, copies in members.items():
            if len(copies) >= SMALLEST_WAVE:
                groups[wave] = copies
            else:
                groups.update({number: [number] for number in copies})
        return dict(sorted(groups.items(), key=lambda group: group[1][0]))

    def _wave_of(self, number: int) -> int:
        wave = number
        while (parent := self._parents.get(wave, wave)) != wave:
            wave = parent
        self._parents[number] = wave
        return wave

    def _add(self, number: int, letters: bytes) -> None:
        new = _sketch(letters)
        bands = [hash((place, *rows)) for place, rows in enumerate(new.reshape(_BANDS, -1).tolist())]
        rivals = {rival for band in bands for rival in self._bands.get(band, ())}
        overlaps = {rival: np.count_nonzero(self._sketches[rival] == new) / len(new) for rival in rivals}
        needed = _CLOSE_OVERLAP if len(letters) < _SHORT_TEXT else LEAST_OVERLAP
        waves = {number, *(self._wave_of(rival) for rival in rivals if overlaps[rival] >= needed)}
        self._parents.update(dict.fromkeys(waves, min(waves)))
        if max(overlaps.values(), default=0) < _CLOSE_OVERLAP:
            self._sketches[number] = new
            for band in bands:
                self._bands[band] = (number, *self._bands.get(band, ()))[:_MOST_RIVALS]


def _letters(text: str) -> bytes:
    """The folded text without spacing, punctuation, emoji and numbers, which are the cheapest to vary."""
    text = text[:_READ_LENGTH]
    words = [token.text for token in tokenize(text) if token.kind in ("word", "character")]
    return (_NUMBER.sub("", "".join(words)) or text).encode(errors="replace")


def _sketch(letters: bytes) -> ndarray:
    """Two texts' sketches agree in about the share of places that their shingles do."""
    shingles = sliding_window_view(np.frombuffer(letters.ljust(_SHINGLE), np.uint8), _SHINGLE) @ _BYTE_WEIGHTS
    least: ndarray = np.multiply.outer(shingles, _MULTIPLIERS).min(axis=0) >> np.uint64(16)
    return least.astype(np.uint32)
