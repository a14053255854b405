"""A lesson, and its bytes in the ledger."""

import functools
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from xxhash import xxh3_64

from pusu.errors import InputError, StorageError
from pusu.features.cells import is_absent
from pusu.features.items import TEXT_FIELD, Document, Item, Label
from pusu.ledger.file import LEDGER, connect, connect_reader, damaged, explained

COLUMNS = "id, label, kind, item, checksum, time, source"  # what `from_row` takes
_PAGE = 200

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


class Lesson(NamedTuple):
    id: str
    label: Label
    item: Item
    time: float  # when it got its label, in seconds since 1970
    source: str  # the path or address that it was read from, if any


def pack(item: Item) -> tuple[str, bytes]:
    """An item's kind, and its bytes in the ledger."""
    if isinstance(item, str):
        kind, text = "text", item
    elif isinstance(item, Document):
        # A line of JSON, and then the body as it is: escaping it would take most of the time.
        body, parts = split_body(Document({_name(name): _part(item[name]) for name in sorted(item, key=str)}))
        kind, text = "document", _to_json(parts) if body is None else f"{_to_json(parts)}\n{body}"
    elif isinstance(item, Mapping):
        kind, text = "row", _to_json({_name(name): _cell(name, cell) for name, cell in item.items()})
    elif is_absent(item):
        kind, text = "text", ""
    else:
        kind, text = "tokens", _to_json(_part(item))
    return kind, text.encode("utf-8", "surrogatepass")


def unpack(kind: str, data: bytes) -> Item:
    text = data.decode("utf-8", "surrogatepass")
    if kind == "text":
        return text
    line, newline, body = text.partition("\n")
    item = json.loads(line)
    if newline:
        item[TEXT_FIELD] = body
    return Document(item) if kind == "document" else cast(Item, item)


def pack_label(label: Label) -> str:
    """As JSON, which keeps 1, "1" and True apart."""
    return json.dumps(label)


@functools.lru_cache(maxsize=4096)
def unpack_label(stored: str) -> Label:
    label: Label = json.loads(stored)
    return label


def checksum(data: bytes, *fields: object) -> int:
    """SQLite checks the shape of its pages, but would not notice a changed byte in a text."""
    running = xxh3_64("".join([f"{field}\0" for field in fields]).encode())
    running.update(data)
    return running.intdigest() >> 1  # SQLite's integers are signed


def from_row(folder: Path, row: Sequence[Any], item: Item = None) -> Lesson:
    id, label, kind, data, stored, time, source = row
    if not isinstance(data, bytes) or checksum(data, id, label, kind, time, source) != stored:
        raise damaged(folder, f"lesson {id!r:.60} does not match its checksum")
    return Lesson(id, unpack_label(label), item or unpack(kind, data), time, source)


def stored_lessons(folder: Path) -> Iterator[Lesson]:
    """Every lesson, oldest first. They are fetched page by page, so a slow consumer holds up no writer."""
    query = f"SELECT number, {COLUMNS} FROM lessons WHERE number > ? ORDER BY number LIMIT {_PAGE}"
    with explained(folder, "read"), closing(connect_reader(folder)) as db:
        number = 0
        while rows := db.execute(query, (number,)).fetchall():
            yield from (from_row(folder, row[1:]) for row in rows)
            number = rows[-1][0]


def salvaged_lessons(folder: Path) -> Iterator[Lesson]:
    """The lessons of a damaged ledger that can still be reached and match their checksums."""
    with explained(folder, "read"), closing(connect(folder / LEDGER, "mode=ro")) as db:
        db.execute("PRAGMA writable_schema = ON")  # makes SQLite read a file that was cut short
        try:
            (last,) = db.execute("SELECT coalesce(max(number), 0) FROM lessons").fetchone()
        except sqlite3.DatabaseError:
            (last,) = db.execute("SELECT json_extract(json, '$.version') FROM head").fetchone()
        for number in range(1, last + 1):
            with suppress(sqlite3.DatabaseError, StorageError):
                rows = db.execute(f"SELECT {COLUMNS} FROM lessons WHERE number = ?", (number,)).fetchall()
                yield from (from_row(folder, row) for row in rows)


def split_body(document: Document) -> tuple[str | None, dict[str, Any]]:
    """A document's body, if it has one that is a string, and its other parts."""
    parts: dict[str, Any] = dict(document)
    return parts.pop(TEXT_FIELD) if isinstance(parts.get(TEXT_FIELD), str) else None, parts


def _name(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"a filter needs strings for the names of columns and parts, not {name!r:.60}")
    return name


def _part(part: Any) -> str | list[str]:
    if part is None or isinstance(part, str):
        return part or ""
    tokens = part.tolist() if hasattr(part, "tolist") else part
    if isinstance(tokens, list | tuple):
        try:
            "".join(tokens)
        except TypeError:
            pass
        else:
            return list(tokens)
    raise InputError(f"expected a text or a list of tokens, not {part!r:.60}")


def _cell(name: object, cell: Any) -> Any:
    """A cell as JSON can hold it."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell  # NumPy's numbers and arrays
    if isinstance(cell, str | list | tuple):
        return _part(cell)
    if is_absent(cell):
        return None
    if cell in (float("inf"), float("-inf")):
        raise InputError(f"column {name!r} holds an infinite number")
    return cell if isinstance(cell, int | float) else str(cell)
