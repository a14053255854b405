"""The table of comments that wait, were blocked, or have been decided. It shares the ledger's transactions.

All that a person wrote is in `stored_text`, where it can be erased. That includes the reason for a verdict,
which may name an author.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from pusu.features.items import TEXT_FIELD, Document, Item, Label, as_text
from pusu.features.same_text import text_hash
from pusu.ledger import texts
from pusu.ledger.lessons import pack, unpack
from pusu.ledger.schema.site_tables import DEFAULT_SITE

# A comment is kept as "passed" only if it waited first, or if its site has reported it.
Tray: TypeAlias = Literal["waiting", "blocked", "past", "passed"]
Ruling: TypeAlias = Literal["pass", "block"]
Action: TypeAlias = Literal["pass", "review", "block"]

ACTION_IN: dict[Tray, Action] = {"waiting": "review", "blocked": "block", "passed": "pass"}

# `site_id` and `label` have no type, so that SQLite gives an integer back as an integer.
SCHEMA = """
CREATE TABLE comment (
    number INTEGER PRIMARY KEY AUTOINCREMENT,  -- never reused: an edit gets a new one
    id TEXT NOT NULL UNIQUE,                   -- also the id of the lesson that it becomes
    site TEXT,                                 -- NULL for a past comment
    site_id,                                   -- the id as the site gave it
    tray TEXT NOT NULL,
    time REAL NOT NULL,
    moved_at REAL,                             -- when the filter, having learned more, changed its tray
    undone_at REAL,
    action TEXT,                               -- NULL until a person decides it
    label,
    decided_by TEXT,
    decided_at REAL,
    batch INTEGER,                             -- the comment along with which it was decided, or itself
    text_hash INTEGER NOT NULL,
    replaced_hash INTEGER,                     -- of the text of the lesson that its decision replaced
    stored INTEGER NOT NULL                    -- in `stored_text`: JSON [item, reason, replaced lesson]
);
CREATE INDEX comment_in_order ON comment (tray, number) WHERE action IS NULL;
CREATE INDEX comment_by_hash ON comment (text_hash);
CREATE INDEX comment_by_replaced_hash ON comment (replaced_hash) WHERE replaced_hash IS NOT NULL;
CREATE INDEX comment_shuffled ON comment (text_hash) WHERE action IS NULL AND tray = 'past';
CREATE INDEX comment_by_batch ON comment (batch) WHERE batch IS NOT NULL;
CREATE INDEX comment_by_decision ON comment (decided_at) WHERE decided_at IS NOT NULL;
"""


class Replaced(NamedTuple):
    """The lesson that a comment's id had before its decision, and gets back if that is undone."""

    item: Item
    label: Label
    by: str


class Comment(NamedTuple):
    """One wording of a comment. Its last three fields are those in `stored_text`."""

    number: int  # 0 until it is stored
    id: str
    site: str | None
    site_id: str | int | None
    tray: Tray
    time: float
    moved_at: float | None = None
    undone_at: float | None = None
    action: Ruling | None = None
    label: Label | None = None
    decided_by: str | None = None
    decided_at: float | None = None
    batch: int | None = None
    item: Item = ""
    reason: str | None = None
    replaced: Replaced | None = None

    @property
    def text(self) -> str:
        """The text, without the author and the other fields."""
        return _text_of(self.item)

    @property
    def decided(self) -> bool:
        """Whether a person has approved or rejected it."""
        return self.action is not None


_PLAIN_FIELDS = Comment._fields[:-3]
_COLUMNS = [*_PLAIN_FIELDS, "text_hash", "replaced_hash", "stored"]
_REPLACE = f"REPLACE INTO comment ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_SELECT = (
    f"SELECT {', '.join(_PLAIN_FIELDS)}, (SELECT data FROM stored_text WHERE stored_text.number = stored) "
    "FROM comment WHERE "
)
_EACH = "(SELECT value FROM json_each(?))"  # the members of a list, however long it is


def upgrade_from_1(db: sqlite3.Connection) -> None:
    """Format 1 had one site, and kept a decided comment's label only in its lesson and for the site."""
    rows = db.execute(
        "SELECT c.number, c.id, c.site_id, c.tray, c.time, c.text, c.reason, c.replaced, c.decided, "
        "d.action, l.label, l.time FROM comments c "
        "LEFT JOIN decisions d ON d.id = c.id LEFT JOIN lesson l ON l.id = c.id ORDER BY c.number"
    )
    for number, id, site_id, tray, when, text, reason, replaced, decided, action, label, taught_at in rows:
        site = None if site_id is None else DEFAULT_SITE
        comment = Comment(number, id, site, site_id, tray, when, item=text, reason=reason)
        if decided:
            comment = comment._replace(
                action=action or "pass",  # a past comment has no site, so only its label counts
                label=label and json.loads(label),
                decided_at=taught_at,
                batch=number,
                replaced=replaced and Replaced._make([*json.loads(replaced), ""]),
            )
        store(db, comment)
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'comment'")
    db.execute(
        "INSERT INTO sqlite_sequence SELECT 'comment', seq FROM sqlite_sequence WHERE name = 'comments'"
    )


def store(db: sqlite3.Connection, comment: Comment) -> int:
    """Store a new or changed comment, and return its number."""
    data = _packed(comment)
    (stored,) = db.execute("SELECT stored FROM comment WHERE id = ?", (comment.id,)).fetchone() or (None,)
    if stored is not None and texts.load(db, stored) != data:
        texts.erase(db, [stored])
        stored = None
    return db.execute(_REPLACE, _row(comment, stored or texts.store(db, data))).lastrowid or 0


def store_past(db: sqlite3.Connection, items: Iterable[tuple[str, Item]]) -> int:
    """Store past comments whose id is neither a comment's nor a lesson's, and return how many they are."""
    query = "SELECT 1 FROM comment WHERE id = :id UNION ALL SELECT 1 FROM lesson WHERE id = :id"
    now, unseen = time.time(), {}
    for id, item in items:
        if id not in unseen and not db.execute(query, {"id": id}).fetchall():
            unseen[id] = Comment(0, id, None, None, "past", now, item=item)
    stored = texts.store_many(db, list(map(_packed, unseen.values())))
    db.executemany(_REPLACE, map(_row, unseen.values(), stored))
    return len(unseen)


def select(db: sqlite3.Connection, condition: str, *values: object) -> Iterator[Comment]:
    """The comments that meet an SQL condition, which may end in an order and a limit."""
    return map(_comment, db.execute(_SELECT + condition, values))


def find(db: sqlite3.Connection, column: Literal["id", "number"], value: object) -> Comment | None:
    """The comment with this id or number."""
    return next(iter(list(select(db, f"{column} = ?", value))), None)


def numbered(db: sqlite3.Connection, numbers: Sequence[int]) -> list[Comment]:
    """Those of these comments that exist, in the order given."""
    found = {comment.number: comment for comment in select(db, f"number IN {_EACH}", json.dumps(numbers))}
    return [found[number] for number in dict.fromkeys(numbers) if number in found]


def undecided(db: sqlite3.Connection, tray: Tray, rest: str, *values: float) -> Iterator[Comment]:
    """Undecided comments. The tray is spelled out in the query so that SQLite can use a partial index."""
    return select(db, f"action IS NULL AND tray = '{tray}' {rest}", *values)


def waiting_numbers(db: sqlite3.Connection) -> list[int]:
    """The comments that wait for a moderator, oldest first."""
    query = "SELECT number FROM comment WHERE action IS NULL AND tray = 'waiting' ORDER BY number"
    return [number for (number,) in db.execute(query)]


def count(db: sqlite3.Connection, tray: Tray) -> int:
    """How many undecided comments a tray has."""
    query = "SELECT count(*) FROM comment WHERE action IS NULL AND tray = ?"
    return int(db.execute(query, (tray,)).fetchone()[0])


def decided_by_tray(db: sqlite3.Connection) -> dict[Tray, int]:
    """How many decided comments each tray has, if any."""
    return dict(db.execute("SELECT tray, count(*) FROM comment WHERE decided_at IS NOT NULL GROUP BY tray"))


def count_past_from(db: sqlite3.Connection, least_hash: int) -> int:
    """How many undecided past comments have this `text_hash` or a higher one."""
    query = "SELECT count(*) FROM comment WHERE action IS NULL AND tray = 'past' AND text_hash >= ?"
    return int(db.execute(query, (least_hash,)).fetchone()[0])


def tell_site(db: sqlite3.Connection, comment: Comment, by: str | None = None) -> None:
    """Put a comment's present state in its site's feed. Without `by`, it is the filter's own doing."""
    if comment.site is None:
        return
    # Cursors follow the clock, so that a restored or rebuilt filter usually goes on from past the site's.
    now = time.time()
    (last,) = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'decision'").fetchone()
    cursor = max((last or 0) + 1, int(now * 1000))
    action = comment.action or ACTION_IN[comment.tray]
    db.execute(
        "REPLACE INTO decision (cursor, id, site, site_id, action, label, time, by) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (cursor, comment.id, comment.site, comment.site_id, action, comment.label, now, by or None),
    )


def erase(db: sqlite3.Connection, ids: Iterable[str]) -> int:
    """Erase comments, and return how many there were.

    Nobody can approve a waiting comment any more, so its site is told to block it rather than wait for ever.
    """
    ids = list(ids)
    for comment in list(
        select(db, f"id IN {_EACH} AND action IS NULL AND tray = 'waiting'", json.dumps(ids))
    ):
        tell_site(db, comment._replace(tray="blocked"))
    return discard(db, ids)


def discard(db: sqlite3.Connection, ids: Iterable[str]) -> int:
    """Erase comments without a word to their sites. What a site was told holds no text, and stays."""
    listed = json.dumps(list(ids))
    stored = [
        number for (number,) in db.execute(f"SELECT stored FROM comment WHERE id IN {_EACH}", (listed,))
    ]
    db.execute(f"DELETE FROM comment WHERE id IN {_EACH}", (listed,))
    texts.erase(db, stored)
    return len(stored)


def existing(db: sqlite3.Connection, ids: Iterable[str]) -> list[str]:
    """Those of these ids that are a stored comment's."""
    return _ids(db, f"id IN {_EACH}", json.dumps(list(ids)))


def holding_text(db: sqlite3.Connection, hashes: Iterable[int]) -> list[str]:
    """The ids of the comments, in any tray and decided or not, that hold a text with one of these hashes."""
    listed = json.dumps(list(hashes))
    return _ids(db, f"text_hash IN {_EACH} OR replaced_hash IN {_EACH}", listed, listed)


def decided_among(db: sqlite3.Connection, ids: Iterable[str]) -> list[str]:
    """Those of these ids whose comment is the one that their lesson was made from, and not a later edit."""
    return _ids(db, f"id IN {_EACH} AND action IS NOT NULL", json.dumps(list(ids)))


def blocked_before(db: sqlite3.Connection, cutoff: float) -> list[str]:
    """The old comments that the filter settled alone. What waits for a moderator never gets too old."""
    return _ids(db, "action IS NULL AND tray IN ('blocked', 'passed') AND time < ?", cutoff)


def _ids(db: sqlite3.Connection, condition: str, *values: object) -> list[str]:
    return [id for (id,) in db.execute(f"SELECT id FROM comment WHERE {condition}", values)]


def _text_of(item: Item) -> str:
    return as_text(item.get(TEXT_FIELD) if isinstance(item, Document) else item)


def _row(comment: Comment, stored: int) -> tuple[Any, ...]:
    replaced_hash = comment.replaced and text_hash(_text_of(comment.replaced.item))
    return (
        comment.number or None,
        *comment[1 : len(_PLAIN_FIELDS)],
        text_hash(comment.text),
        replaced_hash,
        stored,
    )


def _packed(comment: Comment) -> bytes:
    replaced = comment.replaced and [_item_to_json(comment.replaced.item), *comment.replaced[1:]]
    written = json.dumps([_item_to_json(comment.item), comment.reason, replaced], ensure_ascii=False)
    return written.encode("utf-8", "surrogatepass")


def _comment(row: Sequence[Any]) -> Comment:
    item, reason, replaced = json.loads(row[-1].decode("utf-8", "surrogatepass"))
    replaced = replaced and Replaced(_item_from_json(replaced[0]), *replaced[1:])
    return Comment._make([*row[:-1], _item_from_json(item), reason, replaced])


def _item_to_json(item: Item) -> str | list[str]:
    if isinstance(item, str):
        return item
    kind, data = pack(item)
    return [kind, data.decode("utf-8", "surrogatepass")]


def _item_from_json(stored: str | list[str]) -> Item:
    if isinstance(stored, str):
        return stored
    kind, data = stored
    return unpack(kind, data.encode("utf-8", "surrogatepass"))
