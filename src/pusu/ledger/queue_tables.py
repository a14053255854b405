"""The review queue's tables, which live in the ledger's file and share its transactions."""

import sqlite3
import time
import zlib
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from pusu.features.items import Label
from pusu.features.same_text import text_hash

Tray: TypeAlias = Literal["waiting", "blocked", "past"]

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


class Comment(NamedTuple):
    number: int  # 0 until it is stored
    id: str
    site_id: str | int | None
    tray: Tray
    decided: bool
    shuffle: int
    time: float
    reason: str | None
    text: str
    replaced: str | None


_COLUMNS = ", ".join(Comment._fields)
_VALUES = ", ".join(["nullif(?1, 0)", *(f"?{place}" for place in range(2, len(Comment._fields) + 1))])


class Decision(NamedTuple):
    cursor: int
    id: str | int
    action: Literal["pass", "block", "review"]
    label: Label | None
    time: float


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """These tables are as they were."""


def new_comment(id: str, site_id: str | int | None, tray: Tray, text: str, reason: str | None) -> Comment:
    return Comment(0, id, site_id, tray, False, zlib.crc32(text.encode()), time.time(), reason, text, None)


def store(db: sqlite3.Connection, comment: Comment) -> None:
    db.execute(f"REPLACE INTO comments ({_COLUMNS}) SELECT {_VALUES}", comment)


def store_unseen(db: sqlite3.Connection, comments: Iterable[Comment]) -> int:
    """Store those whose id is neither a comment's nor a lesson's, and return how many they are."""
    untaught = "NOT EXISTS (SELECT 1 FROM lesson WHERE id = ?2)"
    query = f"INSERT OR IGNORE INTO comments ({_COLUMNS}) SELECT {_VALUES} WHERE {untaught}"
    return db.executemany(query, comments).rowcount


def find(db: sqlite3.Connection, column: Literal["id", "number"], value: object) -> Comment | None:
    row = db.execute(f"SELECT {_COLUMNS} FROM comments WHERE {column} = ?", (value,)).fetchone()
    return Comment(*row) if row else None


def undecided(db: sqlite3.Connection, tray: Tray, rest: str, *values: int) -> list[Comment]:
    """Undecided comments. The tray is spelled out in the query so that SQLite can use a partial index."""
    query = f"SELECT {_COLUMNS} FROM comments WHERE NOT decided AND tray = '{tray}' {rest}"
    return [Comment(*row) for row in db.execute(query, values)]


def count(db: sqlite3.Connection, tray: Tray) -> int:
    return int(
        db.execute("SELECT count(*) FROM comments WHERE NOT decided AND tray = ?", (tray,)).fetchone()[0]
    )


def tell_site(db: sqlite3.Connection, comment: Comment, action: str | None, label: Label | None) -> None:
    if comment.site_id is None:
        return
    # Cursors follow the clock, so that a restored or rebuilt filter goes on from past the site's cursor.
    now = time.time()
    (last,) = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'decisions'").fetchone()
    db.execute(
        "REPLACE INTO decisions (cursor, id, site_id, action, label, time) VALUES (?, ?, ?, ?, ?, ?)",
        (max((last or 0) + 1, int(now * 1000)), comment.id, comment.site_id, action, label, now),
    )


def erase(db: sqlite3.Connection, ids: Iterable[str], undecided: bool = True) -> int:
    """Delete comments. Their decisions hold no text and stay, as the site may not have fetched them yet."""
    query = "DELETE FROM comments WHERE id = ? AND (decided OR ?)"
    return db.executemany(query, ((id, undecided) for id in ids)).rowcount


def existing(db: sqlite3.Connection, ids: Iterable[str]) -> list[str]:
    """Those of these ids that are a stored comment's."""
    return [id for id in ids if find(db, "id", id)]


def decided_among(db: sqlite3.Connection, ids: Iterable[str]) -> list[str]:
    """Those of these ids that are a decided comment's."""
    return [id for id in ids if (comment := find(db, "id", id)) and comment.decided]


def holding_text(db: sqlite3.Connection, hashes: Iterable[int]) -> list[str]:
    """The ids of the comments, in any tray and decided or not, whose text has one of these `text_hash`es."""
    wanted = set(hashes)
    return [id for id, text in db.execute("SELECT id, text FROM comments") if text_hash(text) in wanted]


def blocked_before(db: sqlite3.Connection, cutoff: float) -> list[str]:
    """The ids of old blocks. What waits for a moderator is never dropped for its age."""
    query = "SELECT id FROM comments WHERE tray = 'blocked' AND NOT decided AND time < ?"
    return [id for (id,) in db.execute(query, (cutoff,))]


def erase_before(db: sqlite3.Connection, cutoff: float) -> int:
    """Delete old blocks. What waits for a moderator is never dropped for its age."""
    query = "DELETE FROM comments WHERE tray = 'blocked' AND NOT decided AND time < ?"
    return db.execute(query, (cutoff,)).rowcount
