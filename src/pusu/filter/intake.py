"""Taking a batch of lessons and options into a filter: the checks, the one transaction, and the upkeep."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pusu.features.items import Item
from pusu.filter import admission, teaching
from pusu.filter.drafts import Draft, respelled
from pusu.filter.lists.editing import restore_entries
from pusu.filter.teaching import Taught
from pusu.filter.upkeep.head_start import HeadStart
from pusu.filter.upkeep.links import Links
from pusu.filter.upkeep.maintenance import Maintenance
from pusu.ledger import records, vectors
from pusu.ledger.head import read_head, write_head
from pusu.ledger.lessons import unpack
from pusu.ledger.transactions import Ledger


@dataclass
class LessonBatch:
    """All that one call teaches and stores."""

    drafts: Sequence[Draft] = ()
    options: dict[str, Any] = field(default_factory=dict)  # with a base and an encoder by name
    metadata: dict[str, Any] = field(default_factory=dict)
    entries: Sequence[Any] = ()  # for the lists: value, list and kind
    documents: dict[int, Item] = field(default_factory=dict)  # by content hash; they need no unpacking


class Intake:
    """The one way by which lessons and options enter an open filter."""

    def __init__(self, ledger: Ledger, links: Links, maintenance: Maintenance) -> None:
        self._ledger = ledger
        self._links = links
        self._maintenance = maintenance

    def take(self, batch: LessonBatch, dry_run: bool = False) -> list[Taught]:
        """Store all of the batch or, on an error, none of it."""
        folder = self._ledger.folder
        self._prepare(batch, dry_run)
        transaction = self._ledger.reading() if dry_run else self._ledger.writing()
        with HeadStart(self._ledger) as head_start, transaction as db:
            before = read_head(db, folder)
            drafts = respelled(batch.drafts, before.labels)
            head = admission.admit(db, folder, before, batch.options, drafts)
            head.metadata = before.metadata | batch.metadata
            plan = teaching.plan(db if head.labels else None, drafts)
            if dry_run:
                return plan.taught
            head_start.begin(head, plan.to_store, batch.documents)
            teaching.carry_out(db, head, plan)
            if batch.entries:
                restore_entries(db, batch.entries)
            if store := self._links.vectors(head.options):
                store.fill(db, before.version)
            elif before.options.get("embeddings"):
                vectors.erase_all(db)
            if head != before:
                write_head(db, head)
            if head.options == before.options:
                self._ledger.after_commit(self._maintenance.after_lessons)
            else:
                self._ledger.after_commit(self._maintenance.after_options)
        return plan.taught

    def _prepare(self, batch: LessonBatch, dry_run: bool) -> None:
        """The checks and the embedding that are too slow for a transaction."""
        folder = self._ledger.folder
        with self._ledger.reading() as db:
            stored = read_head(db, folder).options
        options = admission.merged(stored, batch.options)
        self._links.check(stored, options)
        if any(draft.record.kind == "row" for draft in batch.drafts):
            admission.check_rows(self._maintenance.view().model, options, batch.drafts)
        store = self._links.vectors(options)
        if store is None or dry_run:
            return
        with self._ledger.reading() as db:
            new = [record for record in teaching.plan(db, batch.drafts).to_store if record.text is None]
            items = [unpack(record.kind, record.item) for record in new]
            if not store.owns_vectors(db):
                items += [lesson.item for lesson in records.every_lesson(db, folder, read_head(db, folder))]
        store.prepare(items)
