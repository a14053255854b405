"""HTML to the text that a reader would see, and the addresses that it links to or loads."""

import re
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from lxml import etree

from pusu.mail.rendering._page_reader import PageReader, Recorder
from pusu.mail.rendering.allowance import Allowance
from pusu.mail.rendering.css_values import Declaration

_SAFE_DEPTH = 256
_CHUNK = 16_384
_LENGTH_PER_ALLOWANCE = 250_000
_LONGEST_HELD = 250_000  # bytes of a page without style sheets; events take up to 60 times as much
_STYLE_SHEET = re.compile(rb"<(?i:style|link)")

_idle = threading.local()  # making a parser costs as much as reading a small page


class Page(NamedTuple):
    """What a page shows and hides."""

    text: str
    hidden_text: str
    sure_text: str  # the text without what might be hidden after all, if any of it might
    links: list[str]  # of the links, pictures and forms that are shown


def read_html(markup: str, allowance: Allowance | None = None) -> Page:
    """Read an HTML document or fragment of any length. Broken markup is no error.

    >>> read_html('<p>Hello <span style="font-size: 0">unseen</span>')[:2]
    ('Hello', 'unseen')
    """
    data = markup.encode(errors="replace") or b" "
    allowance = allowance or Allowance()
    # Taken out while in use, so that one that an error left halfway is never used again.
    parser = vars(_idle).pop("parser", None) or _parser(Recorder())
    recorder: Recorder = parser.target
    reader = PageReader(allowance)
    is_held = len(data) <= _LONGEST_HELD or _STYLE_SHEET.search(data)  # a sheet bears on what is above it too
    for _ in _parse(parser, data, allowance):
        if not is_held:
            reader.read(recorder.events, [])
            recorder.clear()
    reader.read(recorder.events, _rules_by_element(recorder, allowance))
    recorder.clear()
    _idle.parser = parser
    return Page(*reader.page())


def visible_text(markup: str) -> str:
    """The text that an HTML document or fragment shows."""
    # A long document gets work in proportion to its length: it is the user's own, and nobody waits for it.
    return read_html(markup, Allowance().times(1 + len(markup) // _LENGTH_PER_ALLOWANCE)).text


def _parser(target: object) -> Any:
    return etree.HTMLParser(encoding="utf-8", target=target, huge_tree=True)  # type: ignore[call-overload]


def _parse(parser: Any, data: bytes, allowance: Allowance) -> Iterator[None]:
    """Feed the parser, with a pause after each chunk. Past the allowance, deep elements are closed."""
    start = 0
    while start < len(data):
        end = data.find(b"<", start + _CHUNK)
        chunk = data[start:] if end < 0 else data[start:end]
        start += len(chunk)
        parser.feed(chunk)
        if parser.target.depth > _SAFE_DEPTH:
            allowance.parser_looks -= chunk.count(b"<") * parser.target.depth
            if allowance.parser_looks < 0 and start < len(data):
                parser.close()
        yield
    parser.close()


def _rules_by_element(page: Recorder, allowance: Allowance) -> list[tuple[Declaration, ...]]:
    if not page.sheets:
        return []
    from pusu.mail.rendering.style_sheets import match_rules

    return match_rules(page, allowance)
