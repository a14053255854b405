"""The one rule for when two texts are the same text.

Spacing, line ends and Unicode's choice between "é" and "e" with an accent do not count, since copying a text
between files and programs changes them. Everything that a reader can see counts, case included.
"""

import unicodedata

from xxhash import xxh3_128_hexdigest


def canonical_text(text: str) -> str:
    """The spelling that all copies of a text share.

    >>> canonical_text(" Cheap\\r\\n watches ")
    'Cheap watches'
    """
    return " ".join(unicodedata.normalize("NFC", text).split())


def text_digest(text: str) -> str:
    """24 hex digits that stand for a text and all its copies. Filters store them as ids."""
    return xxh3_128_hexdigest(b"text\0" + canonical_text(text).encode("utf-8", "surrogatepass"))[:24]


def text_hash(text: str) -> int:
    """The first 63 bits of `text_digest`, which fit in an integer of SQLite's or NumPy's."""
    return int(text_digest(text)[:16], 16) >> 1
