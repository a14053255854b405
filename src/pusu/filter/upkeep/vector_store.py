"""A filter's encoder, and handing vectors between it and the ledger, so that a lesson is embedded once."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pusu.features.items import Item, as_text
from pusu.ledger import texts, vectors
from pusu.ledger.lessons import Lesson, unpack
from pusu.ledger.records import LessonChange
from pusu.ledger.vectors import VectorMaker
from pusu.model.evidence.embedder import PROBE, Embedder, open_embedder

OBJECT = "object:"  # starts the stored name of an encoder that only a program can give
_EMBEDDED_AT_ONCE = 20_000


def stored_name(embedder: Embedder | None) -> str | None:
    """The name that a filter stores for its encoder."""
    if embedder is None:
        return None
    return embedder.name if embedder.can_be_loaded else OBJECT + embedder.name


def named_embedder(name: str) -> Embedder:
    """The embedder with a stored name. It loads nothing until it meets a text that it has no vector for."""
    if name.startswith(OBJECT):
        return Embedder(name.removeprefix(OBJECT), can_be_loaded=False)
    return open_embedder(name)


class VectorStore:
    """One encoder, and the vectors that the ledger keeps for it."""

    def __init__(self, embedder: Embedder, options: Mapping[str, Any]) -> None:
        self.embedder = embedder
        columns = [name for name, kind in (options.get("columns") or {}).items() if kind == "text"]
        self._field = columns[0] if len(columns) == 1 else None

    def prepare(self, items: Sequence[Item]) -> None:
        """Embed items before a transaction begins, so that it is short, and any failure comes first."""
        if items:
            self.embedder.vectors([self._embedded(item) for item in items])

    def check_encoder(self) -> None:
        """Raise now if the encoder cannot be had."""
        if self.embedder.can_be_loaded:
            self.embedder.vectors([PROBE])

    def fill(self, db: sqlite3.Connection, since_version: int) -> None:
        """Store the vectors of the lessons put in after a version or, under a new encoder, of them all."""
        is_new = not self.owns_vectors(db)
        if is_new:
            vectors.erase_all(db)
        lacking = vectors.lacking(db, 0 if is_new else since_version)
        for start in range(0, len(lacking), _EMBEDDED_AT_ONCE):
            some = dict(lacking[start : start + _EMBEDDED_AT_ONCE])
            items = [self._embedded(unpack(kind, texts.load(db, number))) for number, kind in some.items()]
            vectors.store(db, list(some), [vector.tobytes() for vector in self.embedder.vectors(items)])
        if is_new and lacking:
            vectors.note_maker(db, VectorMaker(self.embedder.name, self._field, self.embedder.fingerprint))

    def owns_vectors(self, db: sqlite3.Connection) -> bool:
        """Whether the stored vectors are this encoder's. One that only has the same name raises."""
        made_by = vectors.maker(db)
        if made_by is None or (made_by.name, made_by.field) != (self.embedder.name, self._field):
            return False
        self.embedder.expect(made_by.fingerprint, made_by.name)
        return True

    def recalling(self, db: sqlite3.Connection, lessons: Iterable[Lesson]) -> Iterator[Lesson]:
        """Pass on all the ledger's lessons, each once the embedder has its stored vector."""
        if not self.owns_vectors(db):
            yield from lessons
            return
        for lesson, vector in zip(lessons, vectors.of_every_lesson(db), strict=True):
            self._recall(lesson, vector)
            yield lesson

    def recall(self, db: sqlite3.Connection, changes: Sequence[LessonChange]) -> None:
        """Give the embedder the stored vectors of these lessons."""
        if changes and self.owns_vectors(db):
            for change in changes:
                self._recall(change.lesson, vectors.of_item(db, change.text))

    def _recall(self, lesson: Lesson, vector: bytes | None) -> None:
        if vector and any(vector):
            self.embedder.remember([self._embedded(lesson.item)], [vector])

    def _embedded(self, item: Item) -> Item:
        """What the encoder reads of an item. Of a row with several columns of text, no vector is kept."""
        if type(item) is not dict:
            return item
        cell = item.get(self._field or "")
        return as_text(cell) if isinstance(cell, str | list) else ""
