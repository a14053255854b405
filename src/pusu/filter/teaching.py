"""What teaching an example does to the ledger: which lesson it is, and whether it is new, moved or known."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Literal, NamedTuple, TypeAlias

from pusu.errors import InputError
from pusu.features.inputs import label_list
from pusu.features.items import Document, Item, Label
from pusu.ledger import queue_tables, records, texts
from pusu.ledger.head import Head
from pusu.ledger.lessons import body_hash, content_of, identify, pack, pack_label
from pusu.ledger.records import Record, storable
from pusu.sources.example import Example

Outcome: TypeAlias = Literal["added", "moved", "replaced", "unchanged", "repeated", "conflict"]

MAX_LESSON_BYTES = 100_000_000
MAX_NAME_LENGTH = 4096  # of an id or a label


class Taught(NamedTuple):
    """What became of one example.

    `moved`: the lesson had another label. `replaced`: its id had another item. `repeated`: the same batch
    has it more than once, and it counts once. `conflict`: the same batch gives it two labels; it is skipped.
    """

    id: str
    outcome: Outcome


class Draft(NamedTuple):
    record: Record
    named: bool  # whether the id was given, rather than made from the content
    keeps_item: bool  # whether a lesson with this id keeps the item that it has
    parts: tuple[str, ...]  # a document's


class Plan(NamedTuple):
    taught: list[Taught]
    to_store: list[Record]
    to_retire: list[str]


def draft(example: Example, keeps_item: bool = False) -> Draft:
    """Check an example and put it in the ledger's terms."""
    try:
        label = _checked_label(example.label)
        kind, data = pack(example.item)
        if len(data) > MAX_LESSON_BYTES:
            raise InputError(f"a lesson holds at most {MAX_LESSON_BYTES:,} bytes, not {len(data):,}")
        teacher = checked_teacher(example.by)
        own_id, content = identify(kind, data)
        id = own_id if example.key is None else checked_id(example.key)
    except InputError as error:
        raise InputError(f"{example.place}: {error}" if example.place else str(error)) from None
    when = (
        time.time() if example.time is None else float(example.time) + 0.0
    )  # as SQLite gives it back: no -0.0
    source = "" if example.source == "-" else storable(example.source)
    body = body_hash(example.item) if isinstance(example.item, Document) else None
    record = Record(id, content, body, label, kind, when, source, teacher, len(data), None, data)
    parts = tuple(example.item) if isinstance(example.item, Document) else ()
    return Draft(record, example.key is not None, keeps_item, parts)


def drafts(examples: Iterable[Example]) -> list[Draft]:
    """A source's key for a mail says that it is the same mail, whatever headers it has gained since."""
    return [draft(example, keeps_item=isinstance(example.item, Document)) for example in examples]


def plan(db: sqlite3.Connection | None, drafts: Sequence[Draft]) -> Plan:
    """Work out what teaching would do to a ledger, or to an empty one, and change nothing."""
    ids = [draft.record.id if draft.named or db is None else _id_of(db, draft.record) for draft in drafts]
    chosen: dict[str, int] = {}
    conflicts = set()
    for index, (id, draft) in enumerate(zip(ids, drafts, strict=True)):
        earlier = drafts[chosen.setdefault(id, index)].record
        if earlier.label != draft.record.label:
            conflicts.add(id)
        elif earlier.content != draft.record.content and not draft.keeps_item:
            chosen[id] = index  # the later edit stands

    result = Plan([], [], [])
    for index, (id, draft) in enumerate(zip(ids, drafts, strict=True)):
        if id in conflicts or chosen[id] != index:
            result.taught.append(Taught(id, "conflict" if id in conflicts else "repeated"))
            continue
        outcome, record = _against_stored(db, id, draft)
        result.taught.append(Taught(id, outcome))
        if outcome != "unchanged":
            result.to_store.append(record)
        if outcome in ("moved", "replaced"):
            result.to_retire.append(id)
    return result


def carry_out(db: sqlite3.Connection, head: Head, planned: Plan) -> None:
    for id in planned.to_retire:
        records.retire(db, head, id)
    records.put(db, head, planned.to_store)


def lesson_id(db: sqlite3.Connection, item: Item) -> str:
    """The id that this item gets when it is taught without one."""
    return _id_of(db, draft(Example(item, label=0)).record)


def ids_holding(db: sqlite3.Connection, draft: Draft) -> list[str]:
    """The lessons that an example stands for: the one with its id or, if it has none, all with its item.

    A past comment in the queue counts too. A site's comment does not, as its author waits for a decision.
    """
    record = draft.record
    if draft.named and db.execute("SELECT 1 FROM lesson WHERE id = ?", (record.id,)).fetchone():
        return [record.id]
    twins = db.execute("SELECT id FROM lesson WHERE content = ?", (record.content,))
    ids = [id for (id,) in twins if not draft.named or content_of(id) == record.content]
    comment = queue_tables.find(db, "id", record.id)
    return [*ids, record.id] if comment and comment.tray == "past" and record.id not in ids else ids


def checked_id(id: object) -> str:
    text = str(id) if isinstance(id, Integral) else id
    if not isinstance(text, str) or not 0 < len(text) <= MAX_NAME_LENGTH:
        raise InputError(f"an id is a number or 1 to {MAX_NAME_LENGTH:,} characters, not {id!r:.60}")
    return storable(text)


def checked_teacher(by: object) -> str:
    """The name of who teaches, as it is stored. It is empty if nobody is named."""
    if not isinstance(by, str | None) or len(by or "") > MAX_NAME_LENGTH:
        raise InputError(f"a teacher's name is text of up to {MAX_NAME_LENGTH:,} characters, not {by!r:.60}")
    return storable(by or "")


def _checked_label(given: object) -> str:
    if type(given) is str:
        label: Label = given
    else:
        try:
            (label,) = label_list([given])
        except InputError:
            raise InputError(f"a label is a string or an integer, not {given!r:.60}") from None
    if not 0 < len(str(label)) <= MAX_NAME_LENGTH:
        raise InputError(f"a label has 1 to {MAX_NAME_LENGTH:,} characters, not {len(str(label)):,}")
    return pack_label(label)


def _id_of(db: sqlite3.Connection, record: Record) -> str:
    """An item without an id is the lesson that holds it already, if there is one."""
    query = "SELECT id FROM lesson WHERE content = ? ORDER BY number LIMIT 1"
    found = db.execute(query, (record.content,)).fetchone()
    return str(found[0]) if found else record.id


def _against_stored(db: sqlite3.Connection | None, id: str, draft: Draft) -> tuple[Outcome, Record]:
    if db is None:
        return "added", draft.record
    record = draft.record._replace(id=id)
    stored = db.execute("SELECT content, label, source FROM lesson WHERE id = ?", (id,)).fetchone()
    if stored is None:
        return "added", record
    content, label, source = stored
    record = record._replace(source=record.source or source)
    if content != record.content and not draft.keeps_item:
        return "replaced", record
    if label == record.label:
        return "unchanged", record
    body, kind, size, text = db.execute(
        "SELECT body, kind, size, text FROM lesson WHERE id = ?", (id,)
    ).fetchone()
    item = texts.load(db, text)
    return "moved", record._replace(content=content, body=body, kind=kind, size=size, text=text, item=item)
