"""The frame of every report, and the small parts that several of them use."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from importlib.resources import files
from typing import Any, NamedTuple

import pusu
from pusu.analysis.report.display import TableBlock
from pusu.analysis.report.html import Content, Html, size, tag

COLOURS = 6  # c0 to c5 in the style sheet
PAGE_BYTES = 2_000_000  # small enough to mail
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_UNSAFE_IN_SCRIPT = re.compile("[<\ud800-\udfff]")
NOTE_BYTES = 20_000
OPEN_NOTES = 3
FRAME_BYTES = 70_000  # kept free for the style sheet, the script, the heading and the notes


class Section(NamedTuple):
    """A part of a page that its links can jump to. Two `narrow` ones stand side by side where they fit."""

    id: str
    title: str
    hint: Content
    content: Content
    narrow: bool = False

    def html(self) -> Html:
        """The section as an element."""
        element = "section.narrow" if self.narrow else "section"
        return tag(
            element, tag("h2", self.title), tag("p.hint", self.hint), tag("div", self.content), id=self.id
        )


class Opening(NamedTuple):
    """What stands above the sections."""

    title: str
    lead: Content
    about: Mapping[str, str]  # the data, the model and the method, for one who opens the page a week later
    notes: Iterable[str]
    figures: Iterable[tuple[str, str, str]] = ()  # each is a name, a large number and a remark


def page(
    kind: str, opening: Opening, sections: Iterable[Section | None], script: str = "", data: Any = None
) -> str:
    """A whole report. `script` names a file of this folder, which finds `data` as JSON in #data."""
    code = _asset(script) if script else ""
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    head = tag(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'),
        Html(
            f'<meta http-equiv="Content-Security-Policy" content="{policy}"><link rel="icon" href="data:,">'
        ),
        tag("title", f"{opening.title} · pusu {kind}"),
        tag("style", Html(_asset("report.css"))),
    )
    present = [section for section in sections if section is not None]
    links = (tag("a", section.title, href=f"#{section.id}") for section in present)
    main = tag(
        "main",
        _header(kind, opening),
        tag("nav", links, aria_label="Sections"),
        tag("div.sections", (section.html() for section in present)),
        tag("footer", "This page quotes the texts, so share it as you would them."),
    )
    scripts = []
    if script:
        scripts = [
            tag("script", script_json(data), type="application/json", id="data"),
            tag("script", Html(code)),
        ]
    return f"<!doctype html>{tag('html', head, tag('body', main, scripts), lang='en')}\n"


def room_beside(sections: Iterable[Section | None]) -> int:
    """The bytes that a page with these sections has left."""
    return PAGE_BYTES - FRAME_BYTES - sum(size(section.html()) for section in sections if section)


def script_json(data: Any) -> Html:
    """JSON in which no text can close the script element, and which UTF-8 can hold."""
    return Html(_UNSAFE_IN_SCRIPT.sub(lambda match: f"\\u{ord(match[0]):04x}", _COMPACT.encode(data)))


def table_card(table: TableBlock) -> Html:
    """A table that scrolls within its card, where its header and its first column stay in view."""
    return tag("div.card.table", tag("div.scroll", table.html(), tabindex=0))


def bar(text: str, share: float, *after: Content, element: str = "li", **attributes: object) -> Html:
    """A word and a bar that fills `share` of its track."""
    track = tag("span.track", tag("i", style=f"width:{max(0, share):.1%}"))
    return tag(f"{element}.bar", tag("span.word", text, title=text), track, *after, **attributes)


def within_budget(parts: Iterable[Html], budget: int) -> list[Html]:
    """As many of the parts, from the first, as fit in `budget` bytes."""
    taken = []
    for part in parts:
        budget -= size(part)
        if budget < 0:
            break
        taken.append(part)
    return taken


def _header(kind: str, opening: Opening) -> Html:
    made = f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}, by pusu {pusu.__version__}"
    about = ((tag("dt", what), tag("dd", value)) for what, value in {**opening.about, "Date": made}.items())
    figures = [
        tag("div.card", tag("span", what), tag("b", number), tag("small", remark))
        for what, number, remark in opening.figures
    ]
    return tag(
        "header",
        tag("p.kicker", f"pusu {kind}"),
        tag("h1", opening.title),
        tag("p.lead", opening.lead),
        tag("dl.about", about),
        _notes(list(opening.notes)),
        tag("div.figures", figures) if figures else None,
    )


def _notes(notes: list[str]) -> Content:
    """The first few, and the rest on request."""
    shown = within_budget((tag("p.note", note) for note in notes), NOTE_BYTES)
    if len(notes) <= OPEN_NOTES + 1:
        return shown
    more = tag("summary", f"{len(notes) - OPEN_NOTES:,} more notes")
    return [shown[:OPEN_NOTES], tag("details.notes", more, shown[OPEN_NOTES:])]


def _asset(file: str) -> str:
    return files(__package__).joinpath(file).read_text("utf-8")
