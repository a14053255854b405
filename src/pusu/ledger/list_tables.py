"""The table of the phrase lists."""

import sqlite3

SCHEMA = """
CREATE TABLE IF NOT EXISTS phrases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,  -- its tokens, so that two spellings of a phrase cannot be on two lists
    phrase TEXT NOT NULL,
    list TEXT NOT NULL
);
"""


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """This table is as it was."""
