"""HTML to the text that a reader would see, and the addresses that it links to or loads."""

import re
import threading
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
_HIDING = re.compile(r";\s*+(?:display\s*:\s*none|visibility\s*:\s*hidden|opacity\s*:\s*0(?![.\d]*[1-9]))")
_FONT_SIZE = re.compile(r"font-size\s*:\s*(0(?![.\d]*[1-9]))?")
_BREAK = "\0"  # the parser never passes this character on
# Layouts often set font-size:0 on a box and a real size inside it, so tiny text differs from hidden text.
_SHOWN, _TINY, _HIDDEN = range(3)


_idle = threading.local()  # making a parser costs as much as reading a small page


class Page(NamedTuple):
    text: str
    links: list[str]
    tags: int  # how many were read


def read_html(markup: str, most_tags: int = MAX_TAGS) -> Page:
    """What the first tags of an HTML document or fragment show. Broken markup is no error."""
    if (tags := markup.count("<")) > most_tags:
        markup, tags = "<".join(markup.split("<", most_tags + 1)[:-1]), most_tags
    # Taken out while in use, so that one that an error left halfway is never used again.
    parser = vars(_idle).pop("parser", None) or etree.HTMLParser(encoding="utf-8", target=_Reader())  # type: ignore[call-overload]
    parser.feed(markup.encode(errors="replace") or b" ")
    text, links = parser.close()
    _idle.parser = parser
    return Page(text, links, tags)


def visible_text(markup: str) -> str:
    return read_html(markup).text


class _Reader:
    """Takes the parser's events. No tree is built, so neither depth nor text after `</html>` is a problem."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self.data = self._pieces.append  # all text is taken; what was unseen is cut when the state changes
        self._reset()

    def _reset(self) -> None:
        self._pieces.clear()
        self._links: list[str] = []
        self._state, self._state_start = _SHOWN, 0
        self._outer_states: list[int] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._outer_states.append(self._state)
        if tag in _NEVER_SHOWN:
            self._enter(_HIDDEN)
        if attributes:
            if tag in _ADDRESSES and (address := attributes.get(_ADDRESSES[tag])):
                self._links.append(address)
            if "hidden" in attributes:
                self._enter(_HIDDEN)
            elif "style" in attributes and self._state != _HIDDEN:
                self._apply(attributes["style"].lower())
        if tag in _BLOCKS:
            self.data(_BREAK)

    def end(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.data(_BREAK)
        if (outer := self._outer_states.pop()) != self._state:
            self._enter(outer)

    def close(self) -> tuple[str, list[str]]:
        self._enter(_SHOWN)
        lines = " ".join("".join(self._pieces).split()).split(_BREAK)
        page = "\n".join(filter(None, map(str.strip, lines))), self._links
        self._reset()
        return page

    def _apply(self, style: str) -> None:
        if _HIDING.search(f";{style}"):
            self._enter(_HIDDEN)
        elif size := _FONT_SIZE.search(style):
            self._enter(_TINY if size[1] else _SHOWN)

    def _enter(self, state: int) -> None:
        if self._state != _SHOWN:
            still_breaks = self._state == _TINY and _BREAK in self._pieces[self._state_start :]
            self._pieces[self._state_start :] = [_BREAK] * still_breaks
        self._state, self._state_start = state, len(self._pieces)
