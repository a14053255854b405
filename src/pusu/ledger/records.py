"""What the ledger holds: the lessons, those lately taken out, and one row that sums them up."""

import json
import sqlite3
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pusu.features.items import Document, Item, Label, as_text
from pusu.ledger.file import damaged
from pusu.ledger.lessons import COLUMNS, Lesson, checksum, from_row, pack_label, unpack_label
from pusu.ledger.sql_schema import SCHEMA

_LESSON_OVERHEAD = 100  # replaying a lesson costs about as much as this many more bytes of text


class Record(NamedTuple):
    """A lesson as it is stored."""

    id: str
    content: int
    label: str
    kind: str
    time: float
    source: str
    item: bytes


@dataclass
class Head:
    """The sum of the ledger. Every change rewrites it, in the same transaction."""

    options: dict[str, Any]
    labels: dict[Label, int] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)  # the names that its documents have had for their parts
    metadata: dict[str, Any] = field(default_factory=dict)
    version: int = 0  # how many times a lesson was put in or taken out
    volume: int = 0  # the bytes of all those changes
    size: int = 0  # the bytes of the lessons that are in
    digest: int = 0  # the exclusive or of their checksums: a model with the same has the same lessons
    erasures: int = 0  # how many times something was forgotten
    scrubbed: int = 0  # how many of those are known to have left no trace
    snapshots: int = 0

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "labels": list(self.labels.items())}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Head":
        return cls(**{**stored, "labels": dict(stored["labels"])})

    def count(self, sign: int, stored_label: str, lesson_checksum: int, length: int) -> int:
        """Note that a lesson goes in (+1) or out (-1), and return the version of that change."""
        label = unpack_label(stored_label)
        self.labels[label] = self.labels.get(label, 0) + sign
        if not self.labels[label]:
            del self.labels[label]
        self.volume += length + _LESSON_OVERHEAD
        self.size += sign * (length + _LESSON_OVERHEAD)
        self.digest ^= lesson_checksum
        self.version += 1
        return self.version


class Change(NamedTuple):
    lesson: Lesson
    version: int  # at which it was put in
    checksum: int
    size: int


def create_tables(db: sqlite3.Connection, options: dict[str, Any]) -> None:
    db.executescript(SCHEMA)
    db.execute("INSERT INTO head VALUES ('', 0)")
    write_head(db, Head(options))


def read_head(db: sqlite3.Connection, folder: Path) -> Head:
    text, stored = db.execute("SELECT json, checksum FROM head").fetchone() or (None, None)
    if not isinstance(text, str) or checksum(text.encode()) != stored:
        raise damaged(folder, "its summary does not match its checksum")
    return Head.from_json(json.loads(text))


def write_head(db: sqlite3.Connection, head: Head) -> None:
    text = json.dumps(head.to_json())
    db.execute("UPDATE head SET json = ?, checksum = ?", (text, checksum(text.encode())))


def put(db: sqlite3.Connection, head: Head, records: Iterable[Record]) -> None:
    """Store lessons. One that takes another's place, which must be retired first, keeps its number."""

    def rows() -> Iterator[tuple[Any, ...]]:
        for record in records:
            summed = checksum(record.item, record.id, record.label, record.kind, record.time, record.source)
            yield *record, summed, head.count(+1, record.label, summed, len(record.item))

    columns = [*Record._fields, "checksum", "version"]
    db.executemany(
        f"INSERT INTO lessons ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns[1:])}",
        rows(),
    )


def retire(db: sqlite3.Connection, head: Head, id: str) -> bool:
    """Set a copy of a lesson aside, for every model that has to subtract it. Returns whether it exists."""
    found = db.execute("SELECT label, checksum, length(item) FROM lessons WHERE id = ?", (id,)).fetchone()
    if found:
        db.execute(
            f"INSERT INTO retired (removed, version, {COLUMNS}) "
            f"SELECT ?, version, {COLUMNS} FROM lessons WHERE id = ?",
            (head.count(-1, *found), id),
        )
    return bool(found)


def remove(db: sqlite3.Connection, head: Head, ids: Sequence[str]) -> int:
    """Delete lessons, and return how many there were."""
    removed = 0
    for id in ids:
        removed += retire(db, head, id)
        db.execute("DELETE FROM lessons WHERE id = ?", (id,))
    return removed


def changes_since(db: sqlite3.Connection, folder: Path, version: int) -> tuple[list[Change], list[Change]]:
    """What a model at this version has to add, and what it has to subtract."""

    def select(rest: str) -> list[Change]:
        query = f"SELECT version, checksum, length(item) + {_LESSON_OVERHEAD}, {COLUMNS} FROM {rest}"
        rows = db.execute(query, {"version": version})
        return [Change(from_row(folder, row[3:]), *row[:3]) for row in rows]

    added = select("lessons WHERE version > :version")
    return added, select("retired WHERE removed > :version AND version <= :version")


def every_lesson(
    db: sqlite3.Connection, folder: Path, head: Head, parsed_items: Mapping[int, Item] | None = None
) -> Iterator[Lesson]:
    """All the lessons, each held against its checksum and, at the end, all of them against the head.

    `parsed_items` has items by their content hash. Those need not be unpacked, which is slow for mail.
    """
    digest, parsed_items = 0, parsed_items or {}
    for row in db.execute(f"SELECT checksum, content, {COLUMNS} FROM lessons ORDER BY number"):
        yield from_row(folder, row[2:], parsed_items.get(row[1]))
        digest ^= row[0]
    if digest != head.digest:
        raise damaged(folder, "its lessons do not add up to its summary")


def get(db: sqlite3.Connection, folder: Path, id: str) -> Lesson | None:
    row = db.execute(f"SELECT {COLUMNS} FROM lessons WHERE id = ?", (id,)).fetchone()
    return from_row(folder, row) if row else None


def newest(
    db: sqlite3.Connection, folder: Path, search: str | None = None, label: Label | None = None
) -> Generator[Lesson, None, None]:
    """Lessons from the newest back; only those with a label, or with an id or some text, if that is given."""
    # SQLite sifts first, by a stretch that neither its ASCII-only lower() nor JSON's escapes can hide.
    plain = "".join(char if _is_plain(char) else "\0" for char in (search or "").lower())
    rows = db.execute(
        f"SELECT {COLUMNS} FROM lessons WHERE (:label IS NULL OR label = :label) "
        "AND (:part = '' OR id = :id OR instr(lower(item), :part)) ORDER BY version DESC",
        {
            "label": None if label is None else pack_label(label),
            "part": max(plain.split("\0"), key=len),
            "id": storable(search or ""),
        },
    )
    with closing(rows):
        for row in rows:
            lesson = from_row(folder, row)
            if not search or mentions(lesson, search):
                yield lesson


def mentions(lesson: Lesson, search: str) -> bool:
    """Whether this is the lesson's id or, in any case, a part of its text."""
    item = lesson.item
    text = "\n".join(map(as_text, item.values())) if isinstance(item, Document) else as_text(item)
    return lesson.id == search or search.lower() in text.lower()


def storable(text: str) -> str:
    """SQLite refuses lone surrogates, which stand for the bytes of a file's name that are not UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


def _is_plain(char: str) -> bool:
    return char.isalnum() and (char.isascii() or char.upper() == char)
