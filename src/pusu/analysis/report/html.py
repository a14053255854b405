"""Building HTML in which every string is text unless it was made here."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from pusu.terminal import printable


class Html(str):
    """Finished markup, which is not escaped again."""


Content: TypeAlias = "str | int | Iterable[Content] | None"


def joined(*content: Content) -> Html:
    """Markup from markup, text and nested lists of both. `None` stands for nothing."""
    return Html("".join(map(_rendered, content)))


def tag(name: str, *content: Content, **attributes: object) -> Html:
    """An element. `name` may carry classes, as in "td.number"; `stroke_width` becomes `stroke-width`."""
    element, *classes = name.split(".")
    settings = {"class": " ".join(classes) or None, **attributes}
    opening = "".join(
        f' {key.replace("_", "-")}="{escape(printable(value))}"'
        for key, value in settings.items()
        if value is not None
    )
    return Html(f"<{element}{opening}>{joined(*content)}</{element}>")


def size(markup: str) -> int:
    """The bytes that some markup takes in a file."""
    return len(markup.encode())


def _rendered(content: Content) -> str:
    if content is None or isinstance(content, Html):
        return content or ""
    if isinstance(content, str | int):
        return escape(printable(content), quote=False)
    return joined(*content)
