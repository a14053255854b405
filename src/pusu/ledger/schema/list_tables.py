"""The table of a filter's lists. Their values can name people, so they are kept where they can be erased."""

import sqlite3
from collections.abc import Iterable
from typing import Any

from pusu.ledger import texts

SCHEMA = """
CREATE TABLE list_entry (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    list TEXT NOT NULL,    -- 'block', 'review' or 'allow'
    kind TEXT NOT NULL,    -- 'phrase', 'author', 'email', 'url', 'ip' or 'sender'
    text INTEGER NOT NULL  -- the value as it was typed, in stored_text
);
"""


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """Every phrase stays, under its number, also one that would now be refused."""
    for number, phrase, name in db.execute("SELECT number, phrase, list FROM phrases").fetchall():
        text = texts.store(db, phrase.encode())
        db.execute("INSERT INTO list_entry VALUES (?, ?, 'phrase', ?)", (number, name, text))


def every_entry(db: sqlite3.Connection) -> list[tuple[int, str, Any, Any]]:
    """Each entry's number, value, list and kind, oldest first."""
    rows = db.execute(
        "SELECT list_entry.number, data, list, kind FROM list_entry "
        "JOIN stored_text ON stored_text.number = text ORDER BY list_entry.number"
    )
    return [(number, data.decode("utf-8", "surrogatepass"), name, kind) for number, data, name, kind in rows]


def count_and_latest(db: sqlite3.Connection) -> tuple[int, int | None]:
    """Rows are never updated nor numbers reused, so any change to the lists moves one of these two."""
    query = "SELECT (SELECT count(*) FROM list_entry), (SELECT max(number) FROM list_entry)"
    count, latest = db.execute(query).fetchone()
    return count, latest


def insert(db: sqlite3.Connection, value: str, name: str, kind: str) -> int:
    """Add an entry, and return its number."""
    text = texts.store(db, value.encode("utf-8", "surrogatepass"))
    cursor = db.execute("INSERT INTO list_entry (list, kind, text) VALUES (?, ?, ?)", (name, kind, text))
    return cursor.lastrowid or 0


def delete(db: sqlite3.Connection, numbers: Iterable[int]) -> None:
    """Remove entries, and erase their values."""
    for number in numbers:
        found = db.execute("SELECT text FROM list_entry WHERE number = ?", (number,)).fetchall()
        db.execute("DELETE FROM list_entry WHERE number = ?", (number,))
        texts.erase(db, [text for (text,) in found])
