"""Finding lessons by their words, whatever their case, width or Chinese script."""

import re
import sqlite3
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from pusu.features.items import Document, Label, as_text
from pusu.features.text.tokens import tokenize
from pusu.ledger.lessons import COLUMNS, Lesson, from_row, pack_label, with_items
from pusu.ledger.records import storable


class _FoldedCharacters(dict[int, str]):
    """A table for `str.translate` that folds each character as the tokenizer does, when it is first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = "".join(token.text for token in tokenize(character)) or character
        return self[code]


_FOLDED = _FoldedCharacters()


def newest(
    db: sqlite3.Connection,
    folder: Path,
    search: str | None = None,
    label: Label | None = None,
    by: str | None = None,
) -> Generator[Lesson, None, None]:
    """Lessons from the newest back: those with this label and teacher, and this id or all of these words."""
    words = (search or "").split()
    condition, values = _conditions(label, by)
    # SQLite sifts first, by the longest run of characters that its ASCII-only lower() can match.
    if runs := re.findall("[a-z0-9]+", (search or "").lower()):
        condition += " AND (id = ? OR instr(lower(data), ?))"
        values += [storable(search or ""), max(runs, key=len)]
    query = f"SELECT {COLUMNS} FROM {with_items('lesson')} WHERE {condition} ORDER BY version DESC"
    with closing(db.execute(query, values)) as rows:
        for row in rows:
            lesson = from_row(folder, row)
            if not words or lesson.id == search or mentions(lesson, *words):
                yield lesson


def count(
    db: sqlite3.Connection,
    folder: Path,
    search: str | None = None,
    label: Label | None = None,
    by: str | None = None,
) -> int:
    """How many lessons `newest` would give."""
    if search:
        return sum(1 for _ in newest(db, folder, search, label, by))
    condition, values = _conditions(label, by)
    (total,) = db.execute(f"SELECT count(*) FROM lesson WHERE {condition}", values).fetchone()
    return int(total)


def mentions(lesson: Lesson, *phrases: str) -> bool:
    """Whether each of the phrases is somewhere in the lesson's text."""
    item = lesson.item
    text = "\n".join(map(as_text, item.values())) if isinstance(item, Document) else as_text(item)
    folded = fold_for_search(text)
    return all(fold_for_search(phrase) in folded for phrase in phrases)


def _conditions(label: Label | None, by: str | None) -> tuple[str, list[str]]:
    condition, values = "true", []
    if label is not None:
        condition += " AND label = ?"
        values.append(pack_label(label))
    if by is not None:
        condition += " AND teacher = ?"
        values.append(storable(by))
    return condition, values


def fold_for_search(text: str) -> str:
    """A text as searches compare it."""
    return text.lower() if text.isascii() else text.translate(_FOLDED)
