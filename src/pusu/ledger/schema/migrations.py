"""Making a ledger's tables, and upgrading those of an earlier format.

Each module in `PARTS` owns some tables. It has their `SCHEMA`, and `upgrade_from_1(db)`, which fills them
from the tables of format 1 and leaves those in place. An upgrade is one transaction, so a kill or a full disk
leaves the ledger as it was, and of several processes that start one, the first does it.
"""

import sqlite3
from collections.abc import Iterator
from typing import Any

from pusu.ledger import texts
from pusu.ledger.file import FORMAT, format_of
from pusu.ledger.head import Head, write_head
from pusu.ledger.schema import fence, imap_tables, lesson_tables, list_tables, queue_tables, site_tables

PARTS = (texts, lesson_tables, list_tables, queue_tables, site_tables, imap_tables)


def create_tables(db: sqlite3.Connection, options: dict[str, Any]) -> None:
    """Make an empty ledger of the current format."""
    _run_schemas(db)
    db.execute("INSERT INTO ledger_head VALUES ('', 0)")
    write_head(db, Head(options))
    db.execute(f"PRAGMA user_version = {FORMAT}")


def upgrade(db: sqlite3.Connection) -> None:
    """Bring a ledger to the current format. The caller has begun a transaction, and commits it."""
    if format_of(db) == FORMAT:
        return
    _run_schemas(db)
    for part in PARTS:
        part.upgrade_from_1(db)
    fence.fence_off(db)
    db.execute("UPDATE erasure SET in_log = in_log + 1")  # the log has every text as it was stored before
    db.execute(f"PRAGMA user_version = {FORMAT}")


def _run_schemas(db: sqlite3.Connection) -> None:
    for part in PARTS:
        for statement in _statements(part.SCHEMA):
            db.execute(statement)


def _statements(script: str) -> Iterator[str]:
    """One by one, since `executescript` would commit the transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
