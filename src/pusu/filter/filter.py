"""`Filter`: a classifier that keeps its lessons, so that it can be taught and corrected for years."""

import dataclasses
import functools
import itertools
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Self, cast

from pusu.errors import InputError
from pusu.features import inputs
from pusu.features.items import Item, Label
from pusu.filter import admission, teaching
from pusu.filter.maintenance import Maintenance
from pusu.filter.phrases import Phrases
from pusu.filter.teaching import Draft, Taught
from pusu.ledger import queue_tables, records
from pusu.ledger.head import read_head, write_head
from pusu.ledger.lessons import Lesson
from pusu.ledger.place import create_filter, find_filter, locate
from pusu.ledger.scanning import stored_lessons
from pusu.ledger.transactions import Ledger
from pusu.model.classifier import Classifier
from pusu.model.options import Options
from pusu.model.verdicts.verdict import Verdict
from pusu.sources.example import Example

if TYPE_CHECKING:
    from pusu.model.verdicts.explanation import Explanation
    from pusu.model.verdicts.summary import Summary
    from pusu.sources.reading import Reading


class Filter:
    """A folder with a ledger of lessons, which is the truth, and a model derived from it.

    Any number of threads and processes may use one filter at once, and each sees what the others teach. A
    lesson is on the disk when `learn` returns. `options` are those of `Classifier`, and are stored.

    With `background=True`, for servers, a thread does the retuning, so no lesson or verdict waits for it.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, create: bool = True, background: bool = False, **options: Any
    ) -> None:
        if create and not locate(path)[1]:
            create_filter(path, admission.merged({}, options))
        self.path = find_filter(path)
        self.ledger = Ledger(self.path)
        self._maintenance = Maintenance(self.ledger, background)
        if options:
            self.configure(**options)

    def learn(
        self, item: Item, label: Label, id: str | int | None = None, *, by: str = "", source: str = ""
    ) -> Taught:
        """Teach one text, token list, `Document` or row. Without an id, the item itself is its identity."""
        return self.learn_many([item], [label], [id], by=by, source=source)[0]

    def learn_many(
        self,
        items: Iterable[Item],
        labels: Iterable[Label],
        ids: Iterable[str | int | None] | None = None,
        *,
        by: str = "",
        source: str = "",
    ) -> list[Taught]:
        """Teach all of these or, on an error, none."""
        listed, labels = inputs.examples(items, labels)
        ids = [None] * len(listed) if ids is None else list(ids)
        if len(ids) != len(listed):
            raise InputError(f"there are {len(listed):,} texts but {len(ids):,} ids")
        keys = (None if id is None else teaching.checked_id(id) for id in ids)
        examples = (
            Example(item, label, key=key, source=source, by=by)
            for item, label, key in zip(listed, labels, keys, strict=True)
        )
        declared = inputs.declared_categories(items)
        options = {"columns": declared} if declared and not self.stored_options.get("columns") else {}
        return self._teach([teaching.draft(example) for example in examples], options)

    def learn_examples(
        self, examples: Iterable[Example], dry_run: bool = False, **options: Any
    ) -> list[Taught]:
        """Teach what `pusu.read` gives, and store `options`, in one transaction."""
        if not hasattr(examples, "metadata"):
            return self._teach(teaching.drafts(examples), options, dry_run=dry_run)
        reading = cast("Reading", examples)
        drafts = teaching.drafts(reading.examples)
        if reading.columns:
            options = {"columns": reading.columns} | options
        pairs = zip(drafts, reading.texts, strict=True)
        self._maintenance.parsed_items = {draft.record.content: item for draft, item in pairs if draft.parts}
        try:
            return self._teach(drafts, options, reading.metadata(), dry_run)
        finally:
            self._maintenance.parsed_items = {}

    def forget(self, *ids: str | int) -> int:
        """Undo lessons, and erase their text from the review queue and the files. Returns their number."""
        checked = [teaching.checked_id(id) for id in ids]
        with self.ledger.writing() as db:
            return self._erase(db, checked, comments=queue_tables.erase(db, checked))

    def forget_before(self, time: float) -> int:
        """Forget what was taught, and erase what a server blocked, before a time in seconds since 1970."""
        with self.ledger.writing() as db:
            ids = self.ids_before(time)
            comments = queue_tables.erase(db, ids, undecided=False) + queue_tables.erase_before(db, time)
            return self._erase(db, ids, comments)

    def erase_comment(self, id: str) -> None:
        """Erase a comment's text from the review queue and the files, and keep any lesson with its id."""
        with self.ledger.writing() as db:
            self._erase(db, [], comments=queue_tables.erase(db, [id]))

    def retract(self, id: str) -> bool:
        """Undo a lesson without erasing it, which is quick. For a text that goes back to the review queue."""
        with self.ledger.writing() as db:
            head = read_head(db, self.path)
            removed = records.remove(db, head, [id])
            write_head(db, head)
            self.ledger.after_commit(self._maintenance.after_lessons)
        return bool(removed)

    def configure(self, **options: Any) -> None:
        """Change stored options. The model is rebuilt from the lessons, so any of them may change."""
        stored = self.stored_options
        if admission.merged(stored, options) != stored:
            self._teach([], options)

    def classify(self, item: Item) -> Verdict:
        model, phrases, _ = self._maintenance.view()
        return phrases.apply(item, model.classify(item))

    def classify_many(self, items: Iterable[Item]) -> list[Verdict]:
        model, phrases, _ = self._maintenance.view()
        if not phrases:
            return model.classify_many(items)
        listed = inputs.item_list(items)
        return list(map(phrases.apply, listed, model.classify_many(listed)))

    def explain(self, item: Item, leave_out: Label | None = None) -> "Explanation":
        model, phrases, _ = self._maintenance.view()
        explanation = model.explain(item, leave_out)
        return dataclasses.replace(explanation, verdict=phrases.apply(item, explanation.verdict))

    def summary(self) -> "Summary":
        return self.model.summary()

    def counts(self) -> dict[Label, int]:
        """How many lessons each label has."""
        with self.ledger.reading() as db:
            labels = read_head(db, self.path).labels
        return {label: labels[label] for label in sorted(labels, key=inputs.label_order)}

    @property
    def model(self) -> Classifier:
        """The current model, to look at or save. Teach the filter, never its model."""
        return self._maintenance.view().model

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    @property
    def options(self) -> Options:
        return Options(**self.stored_options)

    @property
    def stored_options(self) -> dict[str, Any]:
        """The options that were given, as opposed to those that follow the defaults."""
        return dict(self._maintenance.view().head.options)

    @property
    def metadata(self) -> dict[str, Any]:
        """What `pusu.read` needs to find the same columns in the next table."""
        return dict(self._maintenance.view().head.metadata)

    @property
    def phrases(self) -> Phrases:
        return self._maintenance.view().phrases

    def lesson(self, id: str | int) -> Lesson | None:
        with self.ledger.reading() as db:
            return records.get(db, self.path, teaching.checked_id(id))

    def holds(self, id: str) -> bool:
        """Whether `forget` would erase anything under this id: a lesson, or a comment in the review queue."""
        query = "SELECT 1 FROM lesson WHERE id = :id UNION ALL SELECT 1 FROM comments WHERE id = :id"
        with self.ledger.reading() as db:
            return bool(db.execute(query, {"id": records.storable(id)}).fetchall())

    def lessons(
        self, search: str | None = None, label: Label | None = None, limit: int | None = None, offset: int = 0
    ) -> list[Lesson]:
        """Newest first. `search` is an id, or a part of the text in any case."""
        with self.ledger.reading() as db, closing(records.newest(db, self.path, search, label)) as found:
            return list(itertools.islice(found, offset, None if limit is None else offset + limit))

    def lesson_id(self, item: Item) -> str:
        """The id that `learn` gives this item if it is given none."""
        with self.ledger.reading() as db:
            return teaching.lesson_id(db, item)

    def ids_of(self, examples: Iterable[Example]) -> list[list[str]]:
        """For each example, the ids of the lessons that hold it, under any label, and of its past comment."""
        drafts = teaching.drafts(example._replace(label=0) for example in examples)
        with self.ledger.reading() as db:
            return [teaching.ids_holding(db, draft) for draft in drafts]

    def ids_from(self, source: str | os.PathLike[str]) -> list[str]:
        """The lessons that were read from this address, file or folder, whatever it holds now."""
        from pusu.sources.addressing import parse_source
        from pusu.sources.formats.mailboxes import is_maildir

        place, path, _ = parse_source(source)
        if path is None:
            from pusu.sources.fetching import without_password

            return self._ids("source = ?", records.storable(without_password(place)))
        path = path.resolve()
        ids = self._ids("source = ?", records.storable(str(path)))
        for folder in [path / "cur", path / "new"] if is_maildir(path) else [path]:
            inside = records.storable(str(folder).rstrip(os.sep) + os.sep)
            ids += self._ids("substr(source, 1, ?) = ?", len(inside), inside)
        return ids

    def ids_before(self, time: float) -> list[str]:
        return self._ids("time < ?", time)

    def verify(self) -> None:
        """Read the whole ledger, and raise `StorageError` if any of it is damaged."""
        self.ledger.verify()
        with self.ledger.committed() as db:
            for _ in records.every_lesson(db, self.path, read_head(db, self.path)):
                pass

    def close(self) -> None:
        self._maintenance.close()
        self.ledger.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Lesson]:
        """Every lesson, oldest first, without holding them all in memory."""
        return stored_lessons(self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Filter, create=False), (self.path,)

    def __repr__(self) -> str:
        return f"Filter({str(self.path)!r})"

    def _ids(self, condition: str, *values: object) -> list[str]:
        with self.ledger.reading() as db:
            return [id for (id,) in db.execute(f"SELECT id FROM lesson WHERE {condition}", values)]

    def _erase(self, db: sqlite3.Connection, ids: list[str], comments: int) -> int:
        head = read_head(db, self.path)
        removed = records.remove(db, head, ids)
        if removed or comments:
            head.erasures += 1
            db.execute("UPDATE erasure SET in_log = in_log + 1")
            write_head(db, head)
        self.ledger.after_commit(self._maintenance.after_forgetting)
        return removed

    def _teach(
        self,
        drafts: Sequence[Draft],
        options: dict[str, Any],
        metadata: dict[str, Any] | None = None,
        dry_run: bool = False,
    ) -> list[Taught]:
        if any(draft.record.kind == "row" for draft in drafts):
            admission.check_rows(self.model, admission.merged(self.stored_options, options), drafts)
        with self.ledger.reading() if dry_run else self.ledger.writing() as db:
            before = read_head(db, self.path)
            head = admission.admit(db, self.path, before, options, drafts)
            head.metadata = before.metadata | (metadata or {})
            plan = teaching.plan(db if head.labels else None, drafts)
            if dry_run:
                return plan.taught
            if plan.to_store or head != before:
                teaching.carry_out(db, head, plan)
                write_head(db, head)
            maintenance = self._maintenance
            self.ledger.after_commit(
                maintenance.after_lessons if head.options == before.options else maintenance.after_options
            )
        return plan.taught
