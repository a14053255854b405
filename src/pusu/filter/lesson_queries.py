"""What a filter can say about its lessons from the ledger alone."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from pusu.features.inputs import label_order
from pusu.features.items import Item, Label
from pusu.features.labels import as_known
from pusu.filter import forgetting, teaching
from pusu.filter.drafts import checked_id, drafts_of
from pusu.filter.forgetting import Selection
from pusu.ledger import records
from pusu.ledger.file import check_pages
from pusu.ledger.head import read_head
from pusu.ledger.lessons import Lesson
from pusu.ledger.queries import search as searching
from pusu.ledger.queries.scanning import stored_lessons
from pusu.ledger.schema import queue_tables
from pusu.ledger.transactions import Ledger
from pusu.sources.addressing import Location
from pusu.sources.example import Example


class LessonQueries:
    """The methods of `Filter` that look lessons up."""

    path: Path
    ledger: Ledger

    def counts(self) -> dict[Label, int]:
        """How many lessons each label has."""
        with self.ledger.reading() as db:
            labels = read_head(db, self.path).labels
        return {label: labels[label] for label in sorted(labels, key=label_order)}

    def lesson(self, id: str | int) -> Lesson | None:
        """The lesson with this id, if there is one."""
        with self.ledger.reading() as db:
            return records.get(db, self.path, checked_id(id))

    def lessons(
        self,
        search: str | None = None,
        label: Label | None = None,
        limit: int | None = None,
        offset: int = 0,
        *,
        by: str | None = None,
    ) -> list[Lesson]:
        """Lessons, newest first. `search` is an id, or words that all occur, in any case or Chinese script.

        >>> forum.lessons("cheap watches", label="spam", limit=20)
        """
        stop = None if limit is None else offset + limit
        label = self._as_stored(label)
        with (
            self.ledger.reading() as db,
            closing(searching.newest(db, self.path, search, label, by)) as found,
        ):
            return list(itertools.islice(found, offset, stop))

    def count_lessons(
        self, search: str | None = None, label: Label | None = None, by: str | None = None
    ) -> int:
        """How many lessons `lessons` would give with no limit."""
        label = self._as_stored(label)
        with self.ledger.reading() as db:
            return searching.count(db, self.path, search, label, by)

    def teachers(self) -> dict[str, int]:
        """How many lessons have their label from each named teacher, the most first."""
        query = "SELECT teacher, count(*) FROM lesson WHERE teacher != '' GROUP BY 1 ORDER BY 2 DESC, 1"
        with self.ledger.reading() as db:
            return dict(db.execute(query).fetchall())

    def holds(self, id: str) -> bool:
        """Whether `forget` would erase anything under this id: a lesson, or a comment in the review queue."""
        id = records.storable(id)
        with self.ledger.reading() as db:
            return records.exists(db, id) or bool(queue_tables.existing(db, [id]))

    def lesson_id(self, item: Item) -> str:
        """The id that `learn` gives this item if it is given none."""
        with self.ledger.reading() as db:
            return teaching.lesson_id(db, item)

    def ids_of(self, examples: Iterable[Example]) -> list[list[str]]:
        """For each example, the ids of the lessons that hold it, under any label, and of its past comment."""
        drafts = drafts_of(example._replace(label=0) for example in examples)
        with self.ledger.reading() as db:
            return [
                forgetting.ids_holding(db, draft) or queue_tables.existing(db, [draft.record.id])
                for draft in drafts
            ]

    def ids_from(self, source: Location) -> list[str]:
        """The lessons that were read from this address, file or folder, whatever it holds now."""
        return self._ids_taught(Selection(learned_from=[source]))

    def ids_by(self, teacher: str) -> list[str]:
        """The lessons that this teacher has taught, whoever has taught them since."""
        return self._ids_taught(Selection(by=[records.storable(teacher)]))

    def ids_before(self, time: float) -> list[str]:
        """The lessons that got their label before a time, in seconds since 1970."""
        with self.ledger.reading() as db:
            return [id for (id,) in db.execute("SELECT id FROM lesson WHERE time < ?", (time,))]

    def verify(self) -> None:
        """Read the whole ledger, and raise `StorageError` if any of it is damaged."""
        with self.ledger.committed() as db:
            check_pages(db, self.path)
            for _ in records.every_lesson(db, self.path, read_head(db, self.path)):
                pass

    def __iter__(self) -> Iterator[Lesson]:
        """Every lesson, oldest first, without holding them all in memory."""
        return stored_lessons(self.path)

    def _ids_taught(self, selection: Selection) -> list[str]:
        with self.ledger.reading() as db:
            return list(dict.fromkeys(record.id for record in forgetting.teachings_matching(db, selection)))

    def _as_stored(self, label: Label | None) -> Label | None:
        return None if label is None else as_known([label], self.counts())[0]
