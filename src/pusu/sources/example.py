"""One thing read from a source: what to classify, its label, and where it came from."""

from typing import Any, NamedTuple

from pusu.features.items import Item, Label


class Example(NamedTuple):
    item: Item
    label: Label | None = None
    id: str | int = ""  # what `predict` prints: a file's path, or a row's number
    place: str = ""  # for messages, as in "comments.csv, line 12"
    key: str | None = None  # an identity that the source gives, such as a mail's fingerprint
    source: str = ""  # the resolved path or the address
    cells: dict[str, Any] | None = None  # a row's own columns
    time: float | None = None  # seconds since 1970
    by: str = ""  # who taught it, for a filter's lesson
