"""Matching items to a schema: which fields they bring, which they lack, and each field's values."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from pusu.errors import InputError
from pusu.features import cells
from pusu.features.items import TEXT_FIELD, ColumnKind, Document
from pusu.features.schema import Field, Schema


def extend_schema(schema: Schema, items: Sequence[Any], columns: Mapping[str, ColumnKind | None]) -> None:
    """Give the schema the fields that these training items have and it lacks."""
    types = set(map(type, items))
    if not schema.fields:
        schema.of_rows = any(map(_is_row, types))
    if not schema.of_rows:
        names = {TEXT_FIELD} if items else set()
        if any(issubclass(kind, Document) for kind in types):
            names.update(*(item for item in items if isinstance(item, Document)))
        for name in sorted(names):
            schema.add(Field(name, "text"))
        return
    rows = [item for item in items if isinstance(item, Mapping)]
    for name in dict.fromkeys(chain.from_iterable(rows)):
        if name in schema.fields:
            continue
        if not isinstance(name, str):
            raise InputError(f"a column's name must be a string, not {name!r}")
        values = [row.get(name) for row in rows]
        if name in columns:
            schema.add(_field(name, columns[name]))
        elif not all(map(cells.is_missing, values)):  # an empty column waits for its first value
            schema.add(_field(name, cells.infer_kind(name, values)))


def _field(name: str, kind: ColumnKind | None) -> Field:
    if kind is None:
        return Field(name, "unused")
    if not isinstance(kind, str):
        return Field(name, "bins", (tuple(kind),))
    return Field(name, kind, ((), ()) if kind == "number" else ())  # a number has no groups yet


def check_columns(schema: Schema, items: Sequence[Any]) -> None:
    """A cell may be missing, but a column that no row has is a mistake."""
    if not any(map(_is_row, set(map(type, items)))) and not schema.of_rows:
        return
    rows = [item for item in items if isinstance(item, Mapping)]
    needed = [name for name, field in schema.fields.items() if field.kind != "unused"]
    if not schema.of_rows:
        needed = [TEXT_FIELD] if schema.fields else []
    absent = [name for name in needed if not any(name in row for row in rows)]
    if rows and absent:
        noun = "column" if len(absent) == 1 else "columns"
        raise InputError(
            f"the model needs the {noun} {', '.join(map(repr, absent))}, which "
            f"the input lacks (it has {', '.join(map(repr, list(rows[0])[:30])) or 'none'})"
        )


def _is_row(kind: type) -> bool:
    return kind is not str and issubclass(kind, Mapping) and not issubclass(kind, Document)


def plain_field(schema: Schema) -> str | None:
    """The field that a plain string fills, if the model has one."""
    used = [field for field in schema.fields.values() if field.kind != "unused"]
    if not schema.of_rows:
        return TEXT_FIELD
    return used[0].name if len(used) == 1 and used[0].kind == "text" else None


def fields_of(schema: Schema, items: Sequence[Any]) -> Iterator[tuple[Field, list[Any]]]:
    """Each field's values, in order of name, so that sums do not depend on the order that fields came in."""
    mappings = {kind for kind in set(map(type, items)) if kind is not str and issubclass(kind, Mapping)}
    mapped = [type(item) in mappings for item in items] if mappings else [False] * len(items)
    plain = plain_field(schema)
    if plain is None and any(not row and item is not None for row, item in zip(mapped, items, strict=True)):
        names = ", ".join(name for name, field in schema.fields.items() if field.kind != "unused")
        raise InputError(f"the model classifies rows with the columns {names}, and was given a plain text")
    if not mappings:
        if plain in schema.fields:
            yield schema.fields[plain], list(items)
        return
    rows = [item if is_mapping else {plain: item} for is_mapping, item in zip(mapped, items, strict=True)]
    for name, field in sorted(schema.fields.items()):
        if field.kind != "unused":
            yield field, [row.get(name) for row in rows]
