"""What teaching an example does to the ledger: which lesson it is, and whether it is new, moved or known."""

import os
import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from pusu.features.items import Item
from pusu.filter.drafts import Draft, draft_of
from pusu.ledger import history, records
from pusu.ledger.head import Head
from pusu.ledger.records import LessonRecord
from pusu.sources.example import Example

Outcome: TypeAlias = Literal["added", "moved", "replaced", "unchanged", "repeated", "conflict"]


class Taught(NamedTuple):
    """What became of one example.

    `moved`: the lesson had another label. `replaced`: its id had another item. `repeated`: the same batch
    has it more than once, and it counts once. `conflict`: the same batch gives it two labels; it is skipped.
    """

    id: str
    outcome: Outcome


class Revision(NamedTuple):
    """A stored lesson, and what is now taught under its id."""

    old: LessonRecord
    new: LessonRecord


@dataclass
class TeachingPlan:
    """What teaching a batch would change."""

    taught: list[Taught] = field(default_factory=list)
    to_store: list[LessonRecord] = field(default_factory=list)
    overruled: list[Revision] = field(default_factory=list)
    confirmations: list[LessonRecord] = field(
        default_factory=list
    )  # of known lessons, by other sources or people
    repeats: list[LessonRecord] = field(default_factory=list)  # of the batch's own lessons, likewise
    renames: set[tuple[str, str]] = field(default_factory=set)  # a file's old name and its new one


def plan(db: sqlite3.Connection | None, drafts: Sequence[Draft]) -> TeachingPlan:
    """Work out what teaching would do to a ledger, or to an empty one, and change nothing."""
    ids = [draft.record.id if draft.named or db is None else _id_of(db, draft.record) for draft in drafts]
    chosen, conflicts = _one_draft_each(ids, drafts)
    result = TeachingPlan()
    agreements: list[Revision] = []
    for index, (id, draft) in enumerate(zip(ids, drafts, strict=True)):
        if id in conflicts:
            result.taught.append(Taught(id, "conflict"))
        elif chosen[id] != index:
            result.taught.append(Taught(id, "repeated"))
            if not _is_same_origin(draft.record, drafts[chosen[id]].record):
                result.repeats.append(draft.record._replace(id=id))
        elif db is None or (stored := records.record_of(db, id)) is None:
            result.taught.append(Taught(id, "added"))
            result.to_store.append(draft.record)
        else:
            outcome, record = _against_stored(stored, draft)
            result.taught.append(Taught(id, outcome))
            if outcome != "unchanged":
                result.to_store.append(record)
                result.overruled.append(Revision(stored, record))
            elif not _is_same_origin(record, stored):
                agreements.append(Revision(stored, record))
    if db is not None and agreements:
        _plan_agreements(db, agreements, result)
    return result


def carry_out(db: sqlite3.Connection, head: Head, planned: TeachingPlan) -> None:
    """Make the planned changes, and count them in the head."""
    kept, dropped = [], []
    for old, new in planned.overruled:
        records.retire(db, head, old.id)
        dropped.append(new)  # in case it was taught this way before
        # An edit's old words are erased, unless another file brought the edit, which may yet be forgotten.
        if old.content == new.content or new.source not in ("", old.source):
            kept.append(old)
        else:
            dropped += history.teachings_of(db, old.id)
            head.erasures += 1
    history.add(db, kept + planned.confirmations)
    records.put(db, head, planned.to_store)
    history.drop(db, dropped)
    for repeat in planned.repeats:
        stored = records.record_of(db, repeat.id)
        if stored and not _is_same_origin(repeat, stored) and not history.has(db, _retaught(stored, repeat)):
            history.add(db, [_retaught(stored, repeat)])
    history.add_renames(db, planned.renames, time.time())


def lesson_id(db: sqlite3.Connection, item: Item) -> str:
    """The id that this item gets when it is taught without one."""
    return _id_of(db, draft_of(Example(item, label=0)).record)


def _id_of(db: sqlite3.Connection, record: LessonRecord) -> str:
    """An item without an id is the lesson that holds it already, if there is one."""
    query = "SELECT id FROM lesson WHERE content = ? ORDER BY number LIMIT 1"
    found = db.execute(query, (record.content,)).fetchone()
    return str(found[0]) if found else record.id


def _one_draft_each(ids: Sequence[str], drafts: Sequence[Draft]) -> tuple[dict[str, int], set[str]]:
    """For each id, the place of the draft that counts; and the ids that are given two labels."""
    chosen: dict[str, int] = {}
    conflicts = set()
    for index, (id, draft) in enumerate(zip(ids, drafts, strict=True)):
        earlier = drafts[chosen.setdefault(id, index)].record
        if earlier.label != draft.record.label:
            conflicts.add(id)
        elif earlier.content != draft.record.content and not draft.keeps_item:
            chosen[id] = index  # the later edit stands
    return chosen, conflicts


def _against_stored(stored: LessonRecord, draft: Draft) -> tuple[Outcome, LessonRecord]:
    given = draft.record
    if stored.content != given.content and not draft.keeps_item:
        return "replaced", given._replace(id=stored.id)
    return "unchanged" if stored.label == given.label else "moved", _retaught(stored, given)


def _retaught(stored: LessonRecord, given: LessonRecord) -> LessonRecord:
    """Another teaching of the stored item."""
    return stored._replace(label=given.label, time=given.time, source=given.source, teacher=given.teacher)


def _is_same_origin(one: LessonRecord, other: LessonRecord) -> bool:
    return (one.source, one.teacher) == (other.source, other.teacher)


def _plan_agreements(db: sqlite3.Connection, agreements: list[Revision], result: TeachingPlan) -> None:
    """A known lesson from elsewhere is a second teaching of it, unless its file has only been renamed."""
    shared = Counter((old.source, new.source) for old, new in agreements if old.source != new.source)
    renamed = {pair for pair in shared if history.is_renamed(db, *pair)}
    disputed = {(old.source, new.source) for old, new in result.overruled}
    candidates = [pair for pair in shared.keys() - renamed - disputed if _is_gone(pair[0]) and pair[1]]
    if candidates:
        sizes = dict(db.execute("SELECT source, count(*) FROM lesson GROUP BY source").fetchall())
        result.renames = {(old, new) for old, new in candidates if 2 * shared[old, new] >= sizes[old]}
        renamed |= result.renames
    for old, new in agreements:
        is_the_same_teaching = (old.source, new.source) in renamed and old.teacher == new.teacher
        if not is_the_same_teaching and not history.has(db, new):
            result.confirmations.append(new)


def _is_gone(source: str) -> bool:
    return os.path.isabs(source) and not os.path.lexists(source)  # noqa: PTH117 (it may be an address)
