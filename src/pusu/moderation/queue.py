"""The review queue: comments that wait for a moderator, recent blocks, and the decisions made on them.

A decision, its lesson and the note for the site are written in one transaction of the filter's ledger.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from pusu.errors import InputError, PusuError
from pusu.features.items import Item, Label, as_text
from pusu.filter.teaching import Taught, lesson_id
from pusu.ledger import queue_tables as tables
from pusu.ledger.queue_tables import Comment, Decision, Tray
from pusu.model.verdicts.verdict import Verdict
from pusu.moderation.trust import sides, trust
from pusu.sources.labels import Spellings

if TYPE_CHECKING:
    from pusu.filter.filter import Filter

MAX_WAITING = 10_000
MAX_PAST = 1_000_000
MAX_COMMENT_LENGTH = 100_000
BLOCKS_KEPT = 5_000
POOL = 2_000  # past comments that are scored each time the next few are chosen
_RANKED_LENGTH = 2_000  # characters of each, so that long ones keep no verdict waiting

_ACTION_IN = {"waiting": "review", "blocked": "block"}


class QueueFullError(PusuError):
    """There is no room for more comments until a moderator decides some."""


class NotFoundError(PusuError, LookupError):
    """No such comment, lesson or phrase."""


class NoFlagError(PusuError):
    """The filter flags no label as bad, so it cannot moderate."""


class TraySizes(NamedTuple):
    waiting: int
    past: int
    blocked: int


class Queue:
    def __init__(self, filter: "Filter", max_waiting: int = MAX_WAITING) -> None:
        self.filter = filter
        self.max_waiting = max_waiting

    def moderate(self, site_id: str | int, text: str) -> Verdict:
        """Judge a site's comment, and keep it unless it passes. Asking again changes nothing."""
        id = str(site_id)
        verdict = self._judge(text)
        with self.filter.ledger.reading() as db:
            if verdict.action == "pass" and not tables.find(db, "id", id) and not self.filter.lesson(id):
                return verdict  # most comments, and they cost no write
        with self.filter.ledger.writing() as db:
            kept, lesson = tables.find(db, "id", id), self.filter.lesson(id)
            if kept and kept.site_id is not None and kept.text == text and not kept.decided:
                return verdict._replace(action=_ACTION_IN[kept.tray], reason=kept.reason)
            if lesson and _is_same(text, lesson.item):
                verdict = verdict._replace(action=self._action(lesson.label), reason="a moderator decided")
                if kept and kept.text == text:
                    return verdict
            elif lesson and verdict.action == "pass" and self._action(lesson.label) == "block":
                verdict = verdict._replace(action="review", reason="it is an edit of a rejected comment")
            # An approval of the words before an edit must not publish the words after it.
            db.execute("DELETE FROM decisions WHERE id = ?", (id,))
            tables.erase(db, [id])
            if verdict.action != "pass":
                self._keep(db, site_id, text, verdict)
        return verdict

    def add_past(self, items: Iterable[Item]) -> tuple[int, int]:
        """Load unlabelled comments, all or none. Returns how many were added, and how many were skipped
        for being empty, repeated or taught already."""
        given = [_checked_text(item, place) for place, item in enumerate(items, 1)]
        with self.filter.ledger.reading() as db:  # the slow part, during which others can still write
            past = [tables.new_comment(lesson_id(db, t), None, "past", t, None) for t in given if t.strip()]
        with self.filter.ledger.writing() as db:
            added = tables.store_unseen(db, past)
            if (total := tables.count(db, "past")) > MAX_PAST:
                raise QueueFullError(f"the queue holds at most {MAX_PAST:,} past comments, not {total:,}")
        return added, len(given) - added

    def withdraw(self, id: str) -> None:
        """Erase a site's comment that nobody has decided, as when its author deletes it."""
        with self.filter.ledger.writing() as db:
            comment = tables.find(db, "id", id)
            if not comment or comment.decided or comment.site_id is None:
                raise NotFoundError("no waiting or blocked comment has this id")
            self.filter.erase_comment(id)  # a lesson from before an edit is the moderator's to forget

    def upcoming(self, limit: int) -> list[Comment]:
        """What to ask next: waiting comments, oldest first, and then the most informative past ones."""
        with self.filter.ledger.reading() as db:
            waiting = tables.undecided(db, "waiting", "ORDER BY number LIMIT ?", limit)
            if len(waiting) == limit:
                return waiting
            # The pool is a window on the shuffled comments, which moves on as lessons are added.
            start = zlib.crc32(str(self.filter.summary().examples).encode())
            pool = tables.undecided(db, "past", "AND shuffle >= ? ORDER BY shuffle LIMIT ?", start, POOL)
            room = POOL - len(pool)
            pool += tables.undecided(db, "past", "AND shuffle < ? ORDER BY shuffle LIMIT ?", start, room)
        # The most doubtful teach the most. Mixing in random ones measured worse on held-out training data.
        verdicts = self.filter.model.classify_many([comment.text[:_RANKED_LENGTH] for comment in pool])
        order = sorted(range(len(pool)), key=lambda i: abs(verdicts[i].log_odds or 0))
        return waiting + [pool[i] for i in order[: limit - len(waiting)]]

    def blocks(self, limit: int) -> list[Comment]:
        """The latest comments that were blocked without a moderator."""
        with self.filter.ledger.reading() as db:
            return tables.undecided(db, "blocked", "ORDER BY number DESC LIMIT ?", limit)

    def counts(self) -> TraySizes:
        with self.filter.ledger.reading() as db:
            return TraySizes(
                tables.count(db, "waiting"), tables.count(db, "past"), tables.count(db, "blocked")
            )

    def decide(self, number: int, action: Literal["pass", "block"], label: Label | None = None) -> Label:
        """Approve or reject a comment, which teaches it under `label`, or the likeliest label that fits."""
        with self.filter.ledger.writing() as db:
            comment = tables.find(db, "number", number)
            if not comment or comment.decided:
                raise NotFoundError("that comment has been decided, edited or withdrawn in the meantime")
            if label is None:
                good, bad = self._sides()
                chances = self.filter.classify(comment.text).probabilities
                label = max(good if action == "pass" else bad, key=lambda label: chances.get(label, 0))
            else:
                (label,) = self._as_known([label])
                if self._action(label) != action:
                    raise NotFoundError(f"that is not one of the labels that mean '{action}'")
            self.teach([comment.text], [label], [comment.id])
        return label

    def undo(self, number: int) -> None:
        """Put a decided comment back where it was, and un-teach it."""
        with self.filter.ledger.writing() as db:
            comment = tables.find(db, "number", number)
            if not comment or not comment.decided:
                raise NotFoundError("there is no decision on that comment to undo")
            if comment.replaced:
                text, label = json.loads(comment.replaced)
                self.filter.learn(text, label, id=comment.id)
            else:
                self.filter.retract(comment.id)
            tables.store(db, comment._replace(decided=False, replaced=None))
            tables.tell_site(db, comment, _ACTION_IN.get(comment.tray), None)

    def teach(
        self, items: Sequence[Item], labels: Sequence[Label], ids: Sequence[str | None]
    ) -> list[Taught]:
        """Teach lessons. One that has a kept comment's id and text is also the decision on that comment."""
        with self.filter.ledger.writing() as db:
            labels = self._as_known(labels)
            names = [id or self.filter.lesson_id(item) for item, id in zip(items, ids, strict=True)]
            kept = {
                id: (comment, self.filter.lesson(id))
                for id in names
                if (comment := tables.find(db, "id", id))
            }
            taught = self.filter.learn_many(items, labels, names)
            for item, label, (id, outcome) in zip(items, labels, taught, strict=True):
                if id not in kept or outcome in ("conflict", "repeated"):
                    continue
                comment, before = kept[id]
                if not _is_same(comment.text, item) or (comment.decided and outcome == "unchanged"):
                    continue
                if not comment.decided:
                    replaced = json.dumps([as_text(before.item), before.label]) if before else None
                    tables.store(db, comment._replace(decided=True, replaced=replaced))
                tables.tell_site(db, comment, self._action(label), label)
        return taught

    def decisions(self, after: int, limit: int) -> list[Decision]:
        """The latest decision on each comment, from the first whose cursor is past `after`."""
        query = "SELECT cursor, site_id, action, label, time FROM decisions WHERE cursor > ? ORDER BY cursor"
        with self.filter.ledger.reading() as db:
            return [Decision(*row) for row in db.execute(f"{query} LIMIT ?", (after, limit))]

    def _judge(self, text: str) -> Verdict:
        self._sides()
        verdict = self.filter.classify(text)
        if trust(self.filter).trusted or self.filter.phrases.matches(text):
            return verdict
        return verdict._replace(action="review", reason="the filter is still learning")

    def _sides(self) -> tuple[list[Label], list[Label]]:
        found = sides(self.filter)
        if not found.bad:
            raise NoFlagError(trust(self.filter).message)
        return found

    def _as_known(self, labels: Sequence[Label]) -> list[Label]:
        """Labels as the filter spells them: "Spam " is its "spam", and JSON's 1 is a CSV file's "1"."""
        settled = list(map(Spellings(self.filter.counts()).settle, labels))
        if None in settled:
            raise InputError("a label cannot be blank")
        return [label for label in settled if label is not None]

    def _action(self, label: Label) -> Literal["pass", "block"]:
        flagged = {str(bad).casefold() for bad in sides(self.filter).bad}
        return "block" if str(label).casefold() in flagged else "pass"

    def _keep(self, db: sqlite3.Connection, site_id: str | int, text: str, verdict: Verdict) -> None:
        tray: Tray = "blocked" if verdict.action == "block" else "waiting"
        if tray == "waiting" and tables.count(db, tray) >= self.max_waiting:
            raise QueueFullError(f"the review queue is full, with {self.max_waiting:,} comments waiting")
        tables.store(db, tables.new_comment(str(site_id), site_id, tray, text, verdict.reason))
        if tray == "blocked":
            oldest = tables.undecided(db, tray, "ORDER BY number DESC LIMIT -1 OFFSET ?", BLOCKS_KEPT)
            tables.erase(db, [old.id for old in oldest])


def _checked_text(item: Item, place: int) -> str:
    if not isinstance(item, str | None):
        raise InputError(
            f"the queue holds plain texts, and comment {place:,} is a mail, a row or a token list"
        )
    if item and len(item) > MAX_COMMENT_LENGTH:
        raise InputError(
            f"comment {place:,} has {len(item):,} characters; the limit is {MAX_COMMENT_LENGTH:,}"
        )
    return item or ""


def _is_same(text: str, item: Item) -> bool:
    """White space does not count, as it does not in a lesson's identity."""
    return isinstance(item, str) and text.split() == item.split()
