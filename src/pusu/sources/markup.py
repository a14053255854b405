"""HTML to the text that a reader would see, and the addresses that it links to or loads."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from lxml import etree

# The parser looks through all open elements for each stray end tag, so time can grow with the square of this.
MAX_TAGS = 20_000

_BLOCK_NAMES = (
    "address article aside blockquote body br button caption center dd details div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hr img li main nav ol option p pre section summary table td "
    "textarea th tr ul"
)
_BLOCKS = frozenset(_BLOCK_NAMES.split())
_NEVER_SHOWN = frozenset({"iframe", "noembed", "noframes", "script", "style", "template", "title"})
_ADDRESSES = {"a": "href", "area": "href", "form": "action", "iframe": "src", "img": "src"}
_HIDING = re.compile(
    r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0(?![.\d]*[1-9]))", re.IGNORECASE
)
_FONT_SIZE = re.compile(r"font-size\s*:\s*(0(?![.\d]*[1-9]))?", re.IGNORECASE)
_FIRST_TAGS = re.compile(rf"(?:[^<]*+<){{{MAX_TAGS}}}[^<]*+")
_BREAK = "\0"  # the parser never passes this character on
# Layouts often set font-size:0 on a box and a real size inside it, so tiny text differs from hidden text.
_SHOWN, _TINY, _HIDDEN = range(3)


class Page(NamedTuple):
    text: str
    links: list[str]
    tags: set[str]


def read_html(markup: str) -> Page:
    """What the first MAX_TAGS tags of an HTML document or fragment show. Broken markup is no error."""
    if markup.count("<") > MAX_TAGS and (first := _FIRST_TAGS.match(markup)):
        markup = first[0]
    reader = _Reader()
    parser = etree.HTMLParser(encoding="utf-8", target=reader)  # type: ignore[call-overload]
    parser.feed(markup.encode(errors="replace") or b" ")
    page: Page = parser.close()
    return page


def visible_text(markup: str) -> str:
    return read_html(markup).text


class _Reader:
    """Takes the parser's events. No tree is built, so neither depth nor text after `</html>` is a problem."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._links: list[str] = []
        self._tags: set[str] = set()
        self._state = _SHOWN
        self._outer_states: list[int] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._outer_states.append(self._state)
        self._tags.add(tag)
        if tag in _ADDRESSES and (address := attributes.get(_ADDRESSES[tag])):
            self._links.append(address)
        if tag in _NEVER_SHOWN or "hidden" in attributes:
            self._state = _HIDDEN
        elif "style" in attributes and self._state != _HIDDEN:
            if _HIDING.search(attributes["style"]):
                self._state = _HIDDEN
            elif size := _FONT_SIZE.search(attributes["style"]):
                self._state = _TINY if size[1] else _SHOWN
        if tag in _BLOCKS and self._state != _HIDDEN:
            self._pieces.append(_BREAK)

    def end(self, tag: str) -> None:
        if tag in _BLOCKS and self._state != _HIDDEN:
            self._pieces.append(_BREAK)
        self._state = self._outer_states.pop()

    def data(self, text: str) -> None:
        if self._state == _SHOWN:
            self._pieces.append(text)

    def close(self) -> Page:
        lines = " ".join("".join(self._pieces).split()).split(_BREAK)
        return Page("\n".join(filter(None, map(str.strip, lines))), self._links, self._tags)
