"""What `pusu imap` has done with each mail, so that it can tell the user's moves from its own.

It holds hashes and no text. It is part of the ledger so that a lesson and the note of it are one transaction,
and so that a backup has it.
"""

import sqlite3
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

# left: judged, and left in the inbox. moving: pusu set out to move it. moved: it has since been seen in Junk.
# spam, ham: taught as that. opened: taught as good because it was read, though the filter doubted it.
Stage: TypeAlias = Literal["left", "moving", "moved", "spam", "ham", "opened"]

SCHEMA = """
CREATE TABLE IF NOT EXISTS imap_mails (
    account TEXT NOT NULL,
    mail TEXT NOT NULL,         -- a hash of its headers and its time of arrival, which a move does not change
    stage TEXT NOT NULL,
    validity INTEGER NOT NULL,  -- the inbox's UIDVALIDITY, and its UID there, when it went to Junk
    uid INTEGER NOT NULL,
    PRIMARY KEY (account, mail)
) WITHOUT ROWID;
"""


class Handled(NamedTuple):
    """What has been done with one mail."""

    mail: str
    stage: Stage
    validity: int = 0
    uid: int = 0


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """Format 1 has no such table."""


def find(db: sqlite3.Connection, account: str, mails: Iterable[str]) -> dict[str, Handled]:
    """Those of the mails with which something has been done."""
    query = "SELECT mail, stage, validity, uid FROM imap_mails WHERE account = ? AND mail = ?"
    return {mail: Handled(*row) for mail in mails for row in db.execute(query, (account, mail))}


def store(db: sqlite3.Connection, account: str, mails: Iterable[Handled]) -> None:
    """Note what has now been done with these mails."""
    db.executemany("REPLACE INTO imap_mails VALUES (?, ?, ?, ?, ?)", [(account, *mail) for mail in mails])
