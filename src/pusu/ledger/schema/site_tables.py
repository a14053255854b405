"""The tables of a filter's service: keys, the decisions that sites fetch, and figures on verdicts."""

import sqlite3

DEFAULT_SITE = "site"  # whose key is the file `site-key`, or $PUSU_SITE_KEY

# `site_id` and `label` have no type, so that SQLite gives an integer back as an integer.
SCHEMA = """
CREATE TABLE access_key (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,                        -- 'site', 'moderator' or 'owner'
    digest BLOB UNIQUE,                        -- SHA-256 of the key; NULL once it is revoked
    made REAL,
    revoked REAL
);
CREATE TABLE decision (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,                   -- only a comment's latest decision is kept
    site TEXT NOT NULL,
    site_id NOT NULL,
    action TEXT,                               -- NULL once an edit has cancelled it
    label,
    time REAL NOT NULL,
    by TEXT                                    -- NULL if the filter itself decided
);
CREATE INDEX decision_by_site ON decision (site, cursor);
CREATE TABLE site_cursor (
    site TEXT PRIMARY KEY,
    given INTEGER NOT NULL,                    -- the highest cursor that the site was given,
    returned INTEGER NOT NULL                  -- and the highest of those that it has come back with
);
CREATE TABLE activity (
    day INTEGER NOT NULL,                      -- since 1970, in UTC
    action TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (day, action)
);
CREATE TABLE recent_score (                    -- of the latest comments, for the forecast
    number INTEGER PRIMARY KEY,
    log_odds REAL NOT NULL,
    unsure INTEGER NOT NULL,                   -- whether it is held under any budget
    held INTEGER,                              -- its number in `comment`, if it had to wait
    lessons INTEGER NOT NULL                   -- how many the filter had then
);
"""


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """Format 1 had one site, which may have been given any cursor so far."""
    db.execute(
        "INSERT INTO decision (cursor, id, site, site_id, action, label, time) "
        "SELECT cursor, id, ?, site_id, action, label, time FROM decisions",
        (DEFAULT_SITE,),
    )
    last_cursor = "FROM sqlite_sequence WHERE name = 'decisions'"
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'decision'")
    db.execute(f"INSERT INTO sqlite_sequence SELECT 'decision', seq {last_cursor}")
    db.execute(f"INSERT INTO site_cursor SELECT ?, seq, 0 {last_cursor}", (DEFAULT_SITE,))
