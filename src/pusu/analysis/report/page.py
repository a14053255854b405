"""The frame of every report, and the parts that several of them use."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

import pusu
from pusu.analysis.cases import Case, Grounds, Run
from pusu.analysis.report.display import TableBlock, name
from pusu.analysis.report.html import Content, Html, joined, tag
from pusu.features.items import TEXT_FIELD

COLOURS = 6  # c0 to c5 in the style sheet
MAX_PLACE_LENGTH = 80


def page(
    kind: str,
    title: str,
    lead: Content,
    notes: Iterable[str],
    *body: Content,
    script: str = "",
    data: Any = None,
) -> str:
    """`script` names a file of this folder; it finds `data` as JSON in the element #data."""
    code = _asset(script) if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(
            f'<meta http-equiv="Content-Security-Policy" content="{policy}"><link rel="icon" href="data:,">'
        ),
        tag("title", f"{title} · pusu {kind}"),
        tag("style", Html(_asset("report.css"))),
    )
    main = tag(
        "main",
        tag("header", tag("p.kicker", f"pusu {kind}"), tag("h1", title), tag("p.lead", lead)),
        (tag("p.note", note) for note in notes),
        *body,
        tag(
            "footer",
            f"Made by pusu {pusu.__version__}. This page quotes the texts, so share it as you would them.",
        ),
    )
    scripts = [
        tag("script", script_json(data), type="application/json", id="data"),
        tag("script", Html(code)),
    ]
    return f"<!doctype html>{tag('html', head, tag('body', main, scripts if script else None), lang='en')}\n"


def script_json(data: Any) -> Html:
    """JSON in which no text can close the script element, and which UTF-8 can hold."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return Html(re.sub("[<\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text))


def section(title: str, hint: Content, *content: Content, id: str) -> Html:
    return tag("section", tag("h2", title), tag("p.hint", hint) if hint else None, *content, id=id)


def figures(*tiles: tuple[str, str, str]) -> Html:
    """Large numbers, each with its name above and a remark below."""
    return tag(
        "div.figures",
        (tag("div.card", tag("span", what), tag("b", n), tag("small", remark)) for what, n, remark in tiles),
    )


def table_card(table: TableBlock) -> Html:
    return tag("div.card.scroll", table.html())


def bar(text: str, share: float, *after: Content, element: str = "li", **attributes: object) -> Html:
    track = tag("span.track", tag("i", style=f"width:{max(0, share):.1%}"))
    return tag(f"{element}.bar", tag("span.word", text, title=text), track, *after, **attributes)


def within_budget(parts: Iterable[Html], budget: int) -> list[Html]:
    """As many of the parts, from the first, as fit in `budget` bytes."""
    taken = []
    for part in parts:
        budget -= len(part.encode())
        if budget < 0:
            break
        taken.append(part)
    return taken


def evidence_key(model_side: str, label_side: str) -> Html:
    return joined("Words ", tag("mark.for.s2", model_side), " and ", tag("mark.against.s2", label_side), ".")


def case_card(case: Case, why: Grounds, verb: str, figure: str, remark: str = "") -> Html:
    place = case.place if len(case.place) <= MAX_PLACE_LENGTH else "…" + case.place[-MAX_PLACE_LENGTH:]
    weights = sorted(
        (abs(weight) for runs in why.passages.values() for _, weight in runs if weight), reverse=True
    )
    strongest = (
        weights[len(weights) // 30] if weights else 1
    )  # in a long text, an outlier must not dim the rest
    heading = tag(
        "div.verdict",
        tag("span", "labelled ", tag("b.pill.against", name(case.label))),
        tag("span", f"{verb} ", tag("b.pill.for", name(case.predicted))),
        tag("span", figure),
        tag("span.place", place),
    )
    passages = (
        tag(
            "p.text",
            tag("span.field", name(field)) if field != TEXT_FIELD else None,
            _marked(runs, strongest),
        )
        for field, runs in why.passages.items()
    )
    words = (
        tag("p.hint", "Strongest: ", (tag("span.chip", word) for word in why.words)) if why.words else None
    )
    return tag("li.card.case", heading, passages, words, tag("p.hint", remark) if remark else None)


def _marked(runs: Sequence[Run], strongest: float) -> Content:
    def mark(text: str, weight: float) -> Content:
        strength = min(3, round(3 * abs(weight) / strongest))
        return tag(f"mark.{'for' if weight > 0 else 'against'}.s{strength}", text) if strength else text

    return [mark(text, weight) for text, weight in runs] or tag("i.hint", "no text")


def _asset(file: str) -> str:
    return files(__package__).joinpath(file).read_text("utf-8")
