"""Gathering the evidence of features, which overlap, by the words of the text as it was typed."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.model.evidence.contributions import UNKNOWN, Contributions, Occurrences
from pusu.model.verdicts import _spans

ALONE, INSIDE = -1, -2  # how `_spans.join_tokens` marks a token that begins no run


class Word(NamedTuple):
    """A word as typed, with all the evidence that falls on it."""

    text: str
    weight: float
    row: int  # of the feature that spells it, or UNKNOWN if only its pieces or pairs are known


class WeighedText:
    """One text field, with one source's evidence shared out among its tokens."""

    def __init__(self, text: Any, families: list[Occurrences], row_weights: ndarray) -> None:
        self.text = text
        self._families = families
        self._row_weights = row_weights
        tokens = [family for family in families if family.kind == "token"]
        spans = np.concatenate([np.zeros((0, 2), np.int64), *(family.spans for family in tokens)])
        self.starts, self.ends, leaders = disjoint(spans[:, 0], spans[:, 1])
        self._token_rows = np.concatenate([np.zeros(0, np.intc), *(family.rows for family in tokens)])[
            leaders
        ]

        self._started = np.zeros(len(text) + 2, np.intc)  # how many tokens start before each position
        self._started[self.starts + 1] = 1
        np.cumsum(self._started, out=self._started)

        self.covered = np.zeros(len(row_weights))  # how many tokens each row covers
        for family in families:
            _spans.count_tokens(family.rows, family.spans, self._started, self.covered)
        shares = row_weights / np.maximum(self.covered, 1)
        self.weights = np.zeros(len(self.starts))
        self.has_evidence = np.zeros(len(self.starts), bool)
        for family in families:
            marks = self.has_evidence.view(np.uint8)
            _spans.add_to_tokens(family.rows, family.spans, self._started, shares, self.weights, marks)

    def words(self, unspaced: ndarray | None, n: int | None) -> list[Word]:
        """The `n` strongest words. Those that differ only in case are one, spelled as it first stands.

        Han characters read best in words, so they are joined by the strongest of the `unspaced` rows.
        """
        begins, run_rows = self._runs(unspaced)
        first = np.flatnonzero(begins != INSIDE)
        if not len(first):
            return []
        rows = self._token_rows[first]
        is_run = begins[first] != ALONE
        rows[is_run] = run_rows[begins[first][is_run]]
        last = np.append(first[1:], len(begins)) - 1
        kept = self.has_evidence[first]
        weights = np.add.reduceat(self.weights, first)[kept]
        starts, ends, rows = self.starts[first][kept], self.ends[last][kept], rows[kept]

        if isinstance(self.text, str) and len(starts):  # a long text has far fewer words than tokens
            codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.uint32)
            hashes = _spans.hash_spans(codes, starts, ends) | np.uint64(1)
            distinct = np.unique(hashes, return_counts=True)[0]  # with the counts it sorts, which is faster
            alike = _spans.find_keys(distinct, np.arange(len(distinct), dtype=np.intc), hashes, UNKNOWN)
            order, edges = _spans.sort_by_rank(alike.astype(np.int64), len(distinct))
            earliest = np.sort(order[edges[:-1]])
            weights = np.bincount(alike, weights)[alike[earliest]]
            starts, ends, rows = starts[earliest], ends[earliest], rows[earliest]
        texts = [
            "".join(self.text[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        ]
        first_spellings: dict[str, int] = {}
        places = [first_spellings.setdefault(text.casefold(), place) for place, text in enumerate(texts)]
        totals = np.bincount(np.array(places, np.int64), weights)
        words = np.fromiter(first_spellings.values(), np.int64)
        strongest = words[np.argsort(-abs(totals[words]), kind="stable")[:n]]
        return [Word(texts[place], float(totals[place]), int(rows[place])) for place in strongest.tolist()]

    def _runs(self, unspaced: ndarray | None) -> tuple[ndarray, ndarray]:
        """For each token, the run that it begins, or ALONE or INSIDE; and each run's row."""
        families = [family for family in self._families if family.kind in ("pair", "triple")]
        if unspaced is None or not families or not unspaced.any():
            return np.full(len(self.starts), ALONE), np.zeros(0, np.intc)
        strongest_first = np.flatnonzero(unspaced)[
            np.argsort(-abs(self._row_weights[unspaced]), kind="stable")
        ]
        unranked = len(strongest_first)
        ranks = np.full(len(unspaced) + 2, unranked)  # the last two are for IGNORED and UNKNOWN
        ranks[strongest_first] = np.arange(unranked)
        rows = np.concatenate([family.rows for family in families])
        spans = np.concatenate([family.spans for family in families])
        order, edges = _spans.sort_by_rank(ranks[rows], unranked + 1)
        return _spans.join_tokens(order[: edges[unranked]], spans, self._started, len(self.starts)), rows


def weighed_texts(item: Any, contributions: Contributions, row_weights: ndarray) -> dict[str, WeighedText]:
    """Each text field that a source has read."""
    by_field: dict[str, list[Occurrences]] = {}
    for family in contributions.occurrences:
        if family.kind != "category":
            by_field.setdefault(family.field, []).append(family)
    return {field: WeighedText(typed(item, field), found, row_weights) for field, found in by_field.items()}


def unknown_words(item: Any, sources: Sequence[Contributions]) -> list[str]:
    """The words and categories, as typed, that no source knows."""
    by_family: dict[tuple[str, str], list[Occurrences]] = {}
    for contributions in sources:
        for family in contributions.occurrences:
            if family.kind in ("token", "category"):
                by_family.setdefault((family.field, family.kind), []).append(family)
    words = []
    for (field, kind), families in by_family.items():
        text = typed(item, field)
        is_known = np.zeros(len(text) + 1, bool)
        for family in families:
            is_known[family.spans[family.rows != UNKNOWN, 0]] = True
        spans = np.concatenate([family.spans[family.rows == UNKNOWN] for family in families])
        end_by_start = dict(spans[~is_known[spans[:, 0]]].tolist())
        for start, end in sorted(end_by_start.items()):
            words.append("".join(text[start:end]) if kind == "token" else f"{field} = {text}")
    return list(dict.fromkeys(words))


def disjoint(starts: ndarray, ends: ndarray) -> tuple[ndarray, ndarray, ndarray]:
    """Spans in order, with those that overlap made one; and which of the given ones begins each.

    A host name covers its parts, and one typed character, such as ½, can give several tokens.
    """
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    is_first = np.ones(len(starts), bool)
    is_first[1:] = (starts[1:] >= reach[:-1]) & (starts[1:] > starts[:-1])
    return starts[is_first], reach[np.roll(is_first, -1)], order[is_first]


def typed(item: Any, field: str) -> Any:
    """A text field's string or token list."""
    value: Any = item.get(field) if isinstance(item, Mapping) else item
    if isinstance(value, str):
        return value
    return list(value) if hasattr(value, "__len__") else str(value)
