"""Why a verdict came out as it did: the evidence, and where it stands in the text as typed."""

import html
import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

from pusu.errors import require
from pusu.features.items import TEXT_FIELD, Label
from pusu.model.verdicts.verdict import Verdict
from pusu.terminal import printable, table

Span = tuple[int, int]  # characters of a string, or positions in a token list
SHOWN = 10


class Evidence(NamedTuple):
    feature: str
    kind: str  # "token", "pair", "triple", "piece", "category" or "number"
    field: str
    weight: float  # log-odds for the verdict's label over the one it is set against
    weights: dict[Label, float]  # what it adds to each label's score
    spans: list[Span]


@dataclass(frozen=True, repr=False)
class Explanation:
    """A label's score is its `bias` plus all the evidence's `weights`; their softmax is the verdict."""

    item: Any
    verdict: Verdict
    against: Label | None
    bias: dict[Label, float]
    scores: dict[Label, float]
    evidence: list[Evidence]  # strongest first
    unknown: list[str]  # the words, as typed, that the model does not know
    tokens: dict[str, list[Span]]  # where each text field's tokens stand

    def highlights(self, field: str = TEXT_FIELD) -> list[tuple[int, int, float]]:
        """(start, end, weight) for each token with evidence, in order. A pair's two share its weight."""
        tokens = self.tokens.get(field, [])
        first = {start: place for place, (start, _) in enumerate(tokens)}
        last = {end: place for place, (_, end) in enumerate(tokens)}
        weights: dict[int, float] = defaultdict(float)
        for evidence in self.evidence:
            if evidence.field == field and tokens:
                places = [
                    p
                    for start, end in evidence.spans
                    for p in range(first.get(start, 0), last.get(end, -1) + 1)
                ]
                for place in places:
                    weights[place] += evidence.weight / len(places)
        return [(*tokens[place], weight) for place, weight in sorted(weights.items())]

    def words(self, n: int | None = SHOWN) -> list[tuple[str, float]]:
        """The words as typed, and a row's values, each with all its evidence; strongest first."""
        weights: dict[str, float] = defaultdict(float)
        spellings: dict[str, str] = {}
        for field in self.tokens:
            for word, weight in self._words_of(field):
                name = word if field == TEXT_FIELD or len(self.tokens) == 1 else f"{field}: {word}"
                weights[spellings.setdefault(name.casefold(), name)] += weight
        for evidence in self.evidence:
            if evidence.field not in self.tokens:
                weights[evidence.feature] += evidence.weight
        return sorted(weights.items(), key=lambda pair: -abs(pair[1]))[:n]

    def describe(self, weight: float) -> str:
        """A weight in words: `5 times as likely for real`."""
        times = math.exp(min(abs(weight), 50))
        amount = (
            "over a million"
            if times > 1e6
            else f"{times:,.0f}"
            if times >= 10
            else f"{times:.{2 + (times < 1.1)}g}"
        )
        return f"{amount} times as likely for {self.verdict.label if weight >= 0 else self.against}"

    def to_dict(self, limit: int | None = None) -> dict[str, Any]:
        """With a limit, `rest` is what the evidence that is cut off adds to each label's score."""
        cut = self.evidence[limit:] if limit is not None else []
        return {
            "verdict": self.verdict.to_dict(),
            "against": self.against,
            "scores": self.scores,
            "bias": self.bias,
            "evidence": [evidence._asdict() for evidence in self.evidence[:limit]],
            "rest": {label: math.fsum(evidence.weights[label] for evidence in cut) for label in self.scores},
            "unknown": self.unknown,
        }

    def to_pandas(self) -> Any:
        pandas = require("pandas", "pandas", "to_pandas()")
        return pandas.DataFrame(self.evidence, columns=Evidence._fields)

    def __str__(self) -> str:
        return self.text()

    def text(self, n: int | None = SHOWN) -> str:
        """The verdict and its strongest `n` words, for a terminal."""
        lines = [
            printable(self.verdict) + (f": {printable(self.verdict.reason)}" if self.verdict.reason else "")
        ]
        if words := [(word, weight) for word, weight in self.words(n) if round(weight, 2)]:
            rows = [(f"  {weight:+.2f}", f"{word[:60]}: {self.describe(weight)}") for word, weight in words]
            lines.append(table(rows[0], rows[1:], ">"))
        if self.unknown:
            more = f" and {len(self.unknown) - SHOWN:,} more" if len(self.unknown) > SHOWN else ""
            lines.append(f"Unknown words: {printable(', '.join(w[:60] for w in self.unknown[:SHOWN]))}{more}")
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = []
        for field in self.tokens:
            text, marks, at = typed(self.item, field), self.highlights(field), 0
            strongest = max((abs(weight) for _, _, weight in marks), default=0) or 1
            parts.append('<p style="white-space:pre-wrap">')
            for start, end, weight in marks if isinstance(text, str) else ():
                colour = (
                    f"rgba({'230,97,1' if weight > 0 else '33,102,172'},{0.6 * abs(weight) / strongest:.2f})"
                )
                word = html.escape(text[start:end])
                parts.append(f'{html.escape(text[at:start])}<span style="background:{colour}">{word}</span>')
                at = end
            parts.append(f"{html.escape(text[at:] if isinstance(text, str) else ' '.join(text))}</p>")
        return f"{''.join(parts)}<pre>{html.escape(str(self))}</pre>"

    def _words_of(self, field: str) -> Iterator[tuple[str, float]]:
        """Han characters read best in words, so they are grouped by their strongest pairs and triples."""
        text, marks = typed(self.item, field), self.highlights(field)
        starts = [start for start, _, _ in marks]
        free = [True] * len(marks)
        for evidence in self.evidence:
            if (
                evidence.field == field
                and evidence.kind in ("pair", "triple")
                and _unspaced(evidence.feature)
            ):
                for start, end in evidence.spans:
                    inside = slice(bisect_left(starts, start), bisect_left(starts, end))
                    if all(free[inside]):
                        free[inside] = [False] * len(free[inside])
                        yield "".join(text[start:end]), sum(weight for _, _, weight in marks[inside])
        for start, end, weight in compress(marks, free):
            yield "".join(text[start:end]), weight


def _unspaced(feature: str) -> bool:
    return " " not in feature.rpartition(": ")[2]


def typed(item: Any, field: str) -> Any:
    """A text field's string or token list."""
    value: Any = item.get(field) if isinstance(item, Mapping) else item
    return value if isinstance(value, str) else list(value) if hasattr(value, "__len__") else str(value)
