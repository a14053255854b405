"""The ledger's tables."""

# A lesson's `item` comes last, so that the other columns can be read without it.
SCHEMA = """
CREATE TABLE head (json TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY,
    version INTEGER NOT NULL UNIQUE,  -- of the change that gave it its label and item
    id TEXT NOT NULL UNIQUE,
    content INTEGER NOT NULL,         -- a hash of the item, to find it without its id
    label TEXT NOT NULL,              -- JSON
    kind TEXT NOT NULL,               -- 'text', 'tokens', 'document' or 'row'
    checksum INTEGER NOT NULL,
    time REAL NOT NULL,
    source TEXT NOT NULL,
    item BLOB NOT NULL                -- UTF-8, as `pack` makes it
);
CREATE INDEX lessons_by_content ON lessons (content);
CREATE TABLE retired (                -- lessons as they were before a change, until a snapshot covers it
    removed INTEGER PRIMARY KEY, version INTEGER NOT NULL,
    id TEXT, label TEXT, kind TEXT, checksum INTEGER, time REAL, source TEXT, item BLOB
);
CREATE TABLE comments (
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
CREATE INDEX comments_in_order ON comments (tray, number) WHERE NOT decided;
CREATE INDEX comments_shuffled ON comments (shuffle) WHERE NOT decided AND tray = 'past';
CREATE TABLE decisions (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,                   -- only a comment's latest decision is kept
    site_id NOT NULL,
    action TEXT NOT NULL,
    label,
    time REAL NOT NULL
);
CREATE TABLE phrases (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,  -- its tokens, so that two spellings of a phrase cannot be on two lists
    phrase TEXT NOT NULL,
    list TEXT NOT NULL
);
"""
