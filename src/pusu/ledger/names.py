"""Erasing ids, paths and teachers' names, which unlike texts lie in rows that SQLite moves between pages.

A row that has moved leaves a stale copy, which deleting the row does not reach. So the tables are emptied,
which zeroes all their pages, and filled again. That costs as much as they have rows, whatever their texts.
"""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable

from pusu.ledger import history
from pusu.ledger.lessons import content_of
from pusu.ledger.records import LessonRecord
from pusu.ledger.schema import fence

# A site's serial number, if it is too short for a telephone's, tells nothing. Most comments have one.
_SERIAL = re.compile(r"(@[^/]+/)?[0-9]{1,7}")


def is_telling(id: str) -> bool:
    """Whether an id may say something about a person, and so is worth rewriting a table for."""
    return not _SERIAL.fullmatch(id)


def any_gone(db: sqlite3.Connection, teachings: Collection[LessonRecord]) -> bool:
    """Whether deleting these teachings has left an id, source or teacher that no other teaching has."""
    given_ids = {each.id for each in teachings if is_telling(each.id) and content_of(each.id) != each.content}
    return (
        _any_unused(db, "id", given_ids)
        or _any_unused(db, "source", {each.source for each in teachings})
        or _any_unused(db, "teacher", {each.teacher for each in teachings})
    )


def erase_from_lessons(db: sqlite3.Connection) -> None:
    """Leave nothing of the teachings that have been deleted, except in the log."""
    history.drop_unused_renames(db)
    rewrite(db, ["lesson", "teaching", "retired_lesson", "renamed_source"])


def erase_from_queue(db: sqlite3.Connection) -> None:
    """The same for comments, decisions and keys."""
    rewrite(db, ["comment", "decision", "access_key"])
    fence.erase_closed_comments(db)


def drop_teachers(db: sqlite3.Connection, teachers: Collection[str]) -> None:
    """Take names off their decisions, and off keys that are revoked. A site's name is part of its ids."""
    among, listed = "IN (SELECT value FROM json_each(?))", [json.dumps(list(teachers))]
    db.execute(f"UPDATE comment SET decided_by = NULL, batch = NULL WHERE decided_by {among}", listed)
    db.execute(f"UPDATE decision SET by = NULL WHERE by {among}", listed)
    # Without its row, the built-in owner's key would work again.
    is_spent = "revoked IS NOT NULL AND role != 'site' AND name != 'owner'"
    db.execute(f"DELETE FROM access_key WHERE {is_spent} AND name {among}", listed)


def rewrite(db: sqlite3.Connection, tables: Iterable[str]) -> None:
    """Write these tables and their indexes anew. The rows wait in memory meanwhile."""
    for table in tables:
        db.execute(f"CREATE TEMP TABLE rewritten AS SELECT * FROM {table}")
        db.execute(f"DELETE FROM {table}")
        db.execute(f"INSERT INTO {table} SELECT * FROM rewritten")
        db.execute("DROP TABLE rewritten")
    db.execute("UPDATE erasure SET in_log = in_log + 1")


def _any_unused(db: sqlite3.Connection, column: str, names: set[str]) -> bool:
    using = f"WHERE {column} = :name"
    query = f"SELECT 1 FROM lesson {using} UNION ALL SELECT 1 FROM teaching {using} LIMIT 1"
    return any(not db.execute(query, {"name": name}).fetchall() for name in names if name)
