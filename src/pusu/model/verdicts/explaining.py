"""Turning one item's score into an Explanation."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.items import Label
from pusu.features.keys import FAMILY_SHIFT
from pusu.features.schema import Family
from pusu.features.spelling import qualified, spell
from pusu.model.methods.scorer import LeftOut, Scorer
from pusu.model.verdicts.explanation import Evidence, Explanation, Span, typed
from pusu.model.verdicts.verdict import Judge

NUMBER_KINDS = (
    "number",
    "fine group",
    "group",
    "bin",
)  # a number is named by the last of these that is known


def explain(
    scorer: Scorer, judge: Judge, item: Any, encoded: Encoded, left_out: LeftOut | None, against: Label | None
) -> Explanation:
    labels, schema = scorer.classes.labels, scorer.counts.schema
    joint, known, scripts = (array[0].tolist() for array in scorer.score(encoded, 1, left_out))
    verdict = judge.verdict(joint, known, scripts)
    scores = dict(zip(labels, joint, strict=True))
    if against is None or against == verdict.label:
        against = max(
            (label for label in labels if label != verdict.label), key=scores.__getitem__, default=None
        )
    parts = scorer.break_down(encoded, left_out)
    spans = _spans(scorer, item, *parts.occurrences)

    found: list[tuple[str, Family, Any, list[Span]]] = []
    numbers: dict[str, tuple[int, str, Any]] = {}  # a number's bucket and groups are told as one
    for key, weights in zip(parts.keys.tolist(), parts.weights, strict=True):
        family, spelling = spell(key, schema, scorer.counts.words)
        if family.kind in NUMBER_KINDS:
            rank, name, so_far = numbers.get(family.field, (-1, "", 0))
            best = max((rank, name), (NUMBER_KINDS.index(family.kind), qualified(family, spelling)))
            numbers[family.field] = (*best, so_far + weights)
        else:
            found.append(
                (
                    qualified(family, spelling),
                    family,
                    weights,
                    spans[key] if family.kind != "category" else [],
                )
            )
    found += [(name, Family(field, "number"), weights, []) for field, (_, name, weights) in numbers.items()]
    for term in scorer.source_terms(encoded, left_out):
        found.append((term.feature, Family(term.field, term.kind), term.weights, term.spans))

    evidence = []
    for name, family, weights, places in found:
        by_label = dict(zip(labels, weights.tolist(), strict=True))
        weight = (
            0.0 if against is None or verdict.label is None else by_label[verdict.label] - by_label[against]
        )
        evidence.append(Evidence(name, family.kind, family.field, weight, by_label, places))
    evidence.sort(key=lambda one: (-abs(one.weight), one.feature))

    tokens: dict[str, list[Span]] = defaultdict(list)
    unknown: dict[tuple[int, int], str] = {}
    not_unknown = {*parts.keys.tolist(), *scorer.masked.tolist()}
    for key, places in spans.items():
        family = schema.families[key >> int(FAMILY_SHIFT)]
        if family.kind == "token":
            tokens[family.field] += places
        if key not in not_unknown and family.kind in ("token", "category"):
            text = typed(item, family.field)
            for start, end in places:
                word = "".join(text[start:end]) if family.kind == "token" else qualified(family, str(text))
                unknown[key >> int(FAMILY_SHIFT), start] = word
    return Explanation(
        item=item,
        verdict=verdict,
        against=against,
        bias=dict(zip(labels, parts.bias.tolist(), strict=True)),
        scores=scores,
        evidence=evidence,
        unknown=list(dict.fromkeys(word for _, word in sorted(unknown.items()))),
        tokens={field: _disjoint(places) for field, places in tokens.items()},
    )


def _spans(scorer: Scorer, item: Any, keys: ndarray, places: ndarray) -> dict[int, list[Span]]:
    """Where each key occurs. Cut words reach the kernel as a token list, so their places are looked up."""
    counts = scorer.counts
    places = places.astype(np.int64)
    if counts.encoder.settings.tokenizer == "words":
        in_field = np.array([family.field for family in counts.schema.families])[keys >> FAMILY_SHIFT]
        for field in counts.schema.of_kind("text"):
            text, mine = typed(item, field.name), in_field == field.name
            if isinstance(text, str) and mine.any():
                words = np.array([token[1:3] for token in counts.encoder.cutter().tokens(text)])
                places[mine] = np.stack([words[places[mine, 0], 0], words[places[mine, 1] - 1, 1]], axis=1)
    spans: dict[int, dict[Span, None]] = defaultdict(dict)
    for key, (start, end) in zip(keys.tolist(), places.tolist(), strict=True):
        spans[key][start, end] = None
    return {key: list(places) for key, places in spans.items()}


def _disjoint(spans: list[Span]) -> list[Span]:
    """A host name covers its parts, and one typed character, such as ½, can give several tokens."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
