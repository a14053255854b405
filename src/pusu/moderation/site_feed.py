"""What each site is told: the latest decision on each of its comments, in order."""

import re
import sqlite3
from typing import NamedTuple

from pusu.errors import InputError
from pusu.features.items import Label
from pusu.ledger import history, records
from pusu.ledger.schema.queue_tables import Action
from pusu.ledger.schema.site_tables import DEFAULT_SITE
from pusu.ledger.transactions import Ledger
from pusu.moderation.access_keys import Keys

_SITES_ID = re.compile(r"@([^/]+)/")


class Decision(NamedTuple):
    """What a site should do with one of its comments."""

    cursor: int
    id: str | int  # as the site gave it
    action: Action
    label: Label | None  # None if the decision was undone, or the filter made it
    time: float
    by: str | None


class FeedPage(NamedTuple):
    """Some decisions, and where to go on from."""

    decisions: list[Decision]
    cursor: int
    more: bool


def comment_id(ledger: Ledger, site: str, site_id: str | int) -> str:
    """The id under which a site's comment is kept and taught: `@blog/42`, or `42` for the default site."""
    if site != DEFAULT_SITE:
        return f"@{site}/{site_id}"
    named = _SITES_ID.match(str(site_id))
    if named and Keys(ledger).role_of(named[1]) == "site":
        raise InputError(f"ids that begin with {named[0]} belong to the site {named[1]}")
    return str(site_id)


def cancel(db: sqlite3.Connection, id: str) -> None:
    """Take a decision out of the feed. The row stays, to show that the lesson with this id is the site's."""
    db.execute("UPDATE decision SET action = NULL, label = NULL WHERE id = ?", (id,))


def drop(db: sqlite3.Connection, id: str, site: str) -> bool:
    """Delete all record of a site's decision. Returns whether there was one."""
    return db.execute("DELETE FROM decision WHERE id = ? AND site = ?", (id, site)).rowcount > 0


def has_sent(db: sqlite3.Connection, site: str, id: str) -> bool:
    """Whether the lesson with this id was made from a site's comment, whoever has labelled it since."""
    if id.startswith(f"@{site}/") or site_of(db, id) == site:
        return True
    teachings = [*history.teachings_of(db, id), records.record_of(db, id)]
    return any(each is not None and each.teacher == site for each in teachings)


def site_of(db: sqlite3.Connection, id: str) -> str | None:
    """The site that a comment with this id was decided for, if any."""
    row = db.execute("SELECT site FROM decision WHERE id = ?", (id,)).fetchone()
    return str(row[0]) if row else None


def fetch(ledger: Ledger, site: str, after: int, limit: int) -> FeedPage:
    """A site's decisions past a cursor, oldest first.

    A cursor that this ledger never gave out comes from before a restore, and may lie ahead of decisions made
    since. The feed then starts again from the last cursor that the site is known to have saved.
    """
    with ledger.reading() as db:
        row = db.execute("SELECT given, returned FROM site_cursor WHERE site = ?", (site,)).fetchone()
        given, returned = row or (0, 0)
        if after > given:
            after = returned
        rows = db.execute(
            "SELECT cursor, site_id, action, label, time, by FROM decision "
            "WHERE site = ? AND cursor > ? AND action IS NOT NULL ORDER BY cursor LIMIT ?",
            (site, after, limit + 1),
        ).fetchall()
    decisions = [Decision(*row) for row in rows[:limit]]
    cursor = decisions[-1].cursor if decisions else after
    if cursor > given or after > returned:
        with ledger.writing() as db:
            db.execute(
                "INSERT INTO site_cursor (site, given, returned) VALUES (?, ?, ?) ON CONFLICT (site) DO "
                "UPDATE SET given = max(given, excluded.given), returned = max(returned, excluded.returned)",
                (site, cursor, after),
            )
    return FeedPage(decisions, cursor, len(rows) > limit)
