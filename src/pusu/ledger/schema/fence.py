"""What stops a process of format 1 that has the ledger open while it is upgraded.

That release checks the format only when it connects. On a connection that it has already, it would call a
missing table damage, and advise restoring a backup. So its tables stay, empty, and tell it what has happened.
"""

import json
import sqlite3

from pusu.ledger.lessons import checksum

FORMAT_1_TABLES = ("head", "lessons", "retired", "comments", "decisions", "phrases")

_WRITES = ("insert", "update", "delete")
_NOTICE = "the filter was upgraded to format 2, and nothing is lost; upgrade pusu and restart this process"


def fence_off(db: sqlite3.Connection) -> None:
    """Empty the tables of format 1, and refuse every write to them."""
    for table in FORMAT_1_TABLES:
        if table == "head":
            _leave_notice(db)
        elif table == "comments":
            _blank_comments(db)
        else:
            db.execute(f"DELETE FROM {table}")
        _refuse_writes(db, table)


def erase_closed_comments(db: sqlite3.Connection) -> None:
    """Erase the ids that the upgrade left here, of the comments that have since gone."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'comments'").fetchall():
        return
    for event in _WRITES:
        db.execute(f"DROP TRIGGER comments_refuses_{event}")
    db.execute("DELETE FROM comments WHERE id NOT IN (SELECT id FROM comment)")
    _blank_comments(db)
    _refuse_writes(db, "comments")


def _refuse_writes(db: sqlite3.Connection, table: str) -> None:
    for event in _WRITES:
        db.execute(
            f"CREATE TRIGGER {table}_refuses_{event} BEFORE {event} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{_NOTICE}'); END"
        )


def _leave_notice(db: sqlite3.Connection) -> None:
    """No trigger can refuse a read. This head matches no model, so the old process sets out to build one,
    and fails on the option with an error that quotes it. Its next connection then sees the format.

    The unfinished erasure sends `forget` the same way, which would otherwise report that it found nothing.
    """
    known_to_format_1 = {"options": {"method": _NOTICE}, "labels": [], "version": -1, "erasures": 1}
    text = json.dumps(known_to_format_1)
    db.execute("UPDATE head SET json = ?, checksum = ?", (text, checksum(text.encode())))


def _blank_comments(db: sqlite3.Connection) -> None:
    """Sites' open comments keep their ids, so that deleting one is refused rather than taken as done."""
    columns = "number, id, site_id, tray, shuffle, time"
    kept = db.execute(f"SELECT {columns} FROM comments WHERE NOT decided AND site_id IS NOT NULL").fetchall()
    db.execute("DELETE FROM comments")  # frees, and so zeroes, every page that held a text
    db.executemany(f"INSERT INTO comments ({columns}, text) VALUES (?, ?, ?, ?, ?, ?, '')", kept)
