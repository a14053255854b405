"""What stops a process of format 1 that has the ledger open while it is upgraded.

That release checks the format only when it connects. On a connection that it has already, it would call a
missing table damage, and advise restoring a backup. So its tables stay, empty, and tell it what has happened.
"""

import json
import sqlite3

from pusu.ledger.lessons import checksum

FORMAT_1_TABLES = ("head", "lessons", "retired", "comments", "decisions", "phrases")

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
        for event in ("INSERT", "UPDATE", "DELETE"):
            db.execute(
                f"CREATE TRIGGER {table}_refuses_{event.lower()} BEFORE {event} ON {table} "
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
