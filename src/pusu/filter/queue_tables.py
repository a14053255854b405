"""The review queue's tables, which live in the ledger's file and share its transactions."""

import sqlite3
from collections.abc import Iterable

# `site_id` and `label` have no type, so that SQLite gives an integer back as an integer.
SCHEMA = """
CREATE TABLE IF NOT EXISTS comments (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused: an edit gets a new one
    id TEXT NOT NULL UNIQUE,                   -- also the id of the lesson that it becomes
    site_id,                                   -- the id as the site gave it; NULL for a past comment
    tray TEXT NOT NULL,                        -- 'waiting', 'blocked' or 'past'
    decided INTEGER NOT NULL DEFAULT 0,
    shuffle INTEGER NOT NULL,                  -- a hash of the text, to sample by
    time REAL NOT NULL,
    reason TEXT,
    text TEXT NOT NULL,
    replaced TEXT                              -- JSON [item, label] of the lesson that its decision replaced
);
CREATE INDEX IF NOT EXISTS comments_in_order ON comments (tray, number) WHERE NOT decided;
CREATE INDEX IF NOT EXISTS comments_shuffled ON comments (shuffle) WHERE NOT decided AND tray = 'past';
CREATE TABLE IF NOT EXISTS decisions (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,                   -- only a comment's latest decision is kept
    site_id NOT NULL,
    action TEXT NOT NULL,
    label,
    time REAL NOT NULL
);
"""


def erase(db: sqlite3.Connection, ids: Iterable[str]) -> int:
    """Delete comments. Their decisions hold no text and stay, as the site may not have fetched them yet."""
    return db.executemany("DELETE FROM comments WHERE id = ?", ((id,) for id in ids)).rowcount


def erase_before(db: sqlite3.Connection, cutoff: float) -> int:
    """Delete old blocks. What waits for a moderator is never dropped for its age."""
    query = "DELETE FROM comments WHERE tray = 'blocked' AND NOT decided AND time < ?"
    return db.execute(query, (cutoff,)).rowcount
