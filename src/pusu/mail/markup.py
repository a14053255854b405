"""HTML to the text that a reader would see, and the addresses that it links to or loads."""

import threading
from typing import NamedTuple

from lxml import etree

from pusu.mail._page_reader import PageReader

# The parser looks through all open elements for each stray end tag, so time can grow with the square of this.
MAX_TAGS = 20_000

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
    parser = vars(_idle).pop("parser", None) or etree.HTMLParser(encoding="utf-8", target=PageReader())  # type: ignore[call-overload]
    parser.feed(markup.encode(errors="replace") or b" ")
    text, links = parser.close()
    _idle.parser = parser
    return Page(text, links, tags)


def visible_text(markup: str) -> str:
    return read_html(markup).text
