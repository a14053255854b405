"""A filter's lessons as a source: as rows of its ledger, and as the lines of `pusu export`."""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pusu.errors import InputError
from pusu.features.items import TEXT_FIELD, Document
from pusu.ledger.lessons import Lesson, pack, split_body
from pusu.ledger.queries.scanning import stored_lessons
from pusu.sources.example import Example

EXPORT_KEY = "pusu_lesson"  # marks an exported line, and holds the version of its format
EXPORT_FORMAT = 1


def read_lessons(path: str | os.PathLike[str]) -> Iterator[Example]:
    for lesson in stored_lessons(Path(path)):
        yield _as_example(lesson, f"{path}, lesson {lesson.id}")


def to_exported(lesson: Lesson) -> dict[str, Any]:
    """One line of `pusu export`. A mail's body goes under "text", where other programs look for it."""
    item = lesson.item
    content: dict[str, Any]
    if isinstance(item, Document):
        body, parts = split_body(item)
        content = {"parts": parts} if body is None else {"text": body, "parts": parts}
    else:
        content = {"text" if isinstance(item, str) else "row" if isinstance(item, dict) else "tokens": item}
    return {
        "id": lesson.id,
        "label": lesson.label,
        **content,
        "time": datetime.fromtimestamp(lesson.time, UTC).isoformat(timespec="seconds"),
        "source": lesson.source,
        **({"by": lesson.by} if lesson.by else {}),
        EXPORT_KEY: EXPORT_FORMAT,
    }


def is_exported(record: Mapping[str, Any]) -> bool:
    return EXPORT_KEY in record


def from_exported(record: Mapping[str, Any], place: str) -> Example:
    def field(name: str, *types: type) -> Any:
        value = record.get(name)
        if value is not None and type(value) not in types:
            raise InputError(f'{place}: "{name}" cannot be {value!r:.60}')
        return value

    version = record.get(EXPORT_KEY, EXPORT_FORMAT)
    if version not in (EXPORT_FORMAT, str(EXPORT_FORMAT)):
        raise InputError(f"{place} has the export format {version!r:.20}, which needs a newer pusu")
    text, parts = field("text", str), field("parts", dict)
    if parts is not None:
        item = Document(parts if text is None else {**parts, TEXT_FIELD: text})
    else:
        contents = [text, field("tokens", list), field("row", dict)]
        if contents.count(None) != 2:
            raise InputError(f'{place}: an exported lesson has one of "text", "parts", "tokens" and "row"')
        item = next(content for content in contents if content is not None)
    try:
        pack(item)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    id = field("id", str, int)
    return Example(
        item,
        field("label", str, int, bool),
        id="" if id is None else id,
        place=place,
        key=None if id is None else str(id),
        source=field("source", str) or "",
        cells=item if type(item) is dict else None,
        time=_seconds(field("time", str), place),
        by=field("by", str) or "",
    )


def _as_example(lesson: Lesson, place: str) -> Example:
    id, label, item, time, source, by = lesson
    return Example(item, label, id, place, id, source, item if type(item) is dict else None, time, by)


def _seconds(written: str | None, place: str) -> float | None:
    if written is None:
        return None
    try:
        moment = datetime.fromisoformat(written)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{place}: {written!r:.60} is not a time such as 2030-01-31T09:00:00Z") from None
