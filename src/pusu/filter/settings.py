"""A filter's stored options, and the checks that keep out what its model could not be built from.

The ledger outlives any model, so one lesson or option that made `fit` raise would break the filter for good.
"""

import itertools
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import fields
from pathlib import Path
from typing import Any

from pusu.errors import InputError, OptionError
from pusu.features.cells import infer_kind
from pusu.filter import records
from pusu.filter.records import Head, Record
from pusu.model.classifier import Classifier
from pusu.model.options import Options
from pusu.sources.lessons import unpack

PRUNING = ("min_count", "max_features", "max_memory")


def merged(stored: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The options to store. Those never given are left out, and follow the defaults of later releases."""
    if not given:
        return stored
    if unknown := sorted(given.keys() - {field.name for field in fields(Options)}):
        raise OptionError(f"there is no option {unknown[0]!r}")
    options = stored | given
    if stored.get("columns") and given.get("columns"):
        options["columns"] = stored["columns"] | given["columns"]
    checked, defaults = Options(**options).to_json(), Options().to_json()
    for name in PRUNING:
        if checked[name] != defaults[name]:
            raise OptionError(f"a filter cannot take {name}, as a pruned model can neither learn nor forget")
    result: dict[str, Any] = json.loads(json.dumps({name: checked[name] for name in options}))
    return result


def settled(
    db: sqlite3.Connection, folder: Path, head: Head, given: dict[str, Any], new: Sequence[Record]
) -> dict[str, Any]:
    """The options to store along with new lessons, once it is sure that a model can take them all."""
    options = merged(head.options, given)
    kinds = {record.kind for record in new} | {
        kind for (kind,) in db.execute("SELECT kind FROM lessons LIMIT 1")
    }
    if "row" in kinds and len(kinds) > 1:
        raise InputError("a filter holds either a table's rows or texts, not both")
    rows: list[Any] = [unpack(record.kind, record.item) for record in new if record.kind == "row"]
    options = merged(options, _new_columns(rows, options.get("columns") or {}))
    labels = [record.label for record in new]
    if len({type(label) for label in itertools.chain(head.labels, labels)}) > 1:
        raise InputError("a filter's labels are either all strings or all integers")
    if rows:
        Classifier(**options).partial_fit(rows, labels)
    if options != head.options:
        trial = Classifier(**options)
        trial.partial_fit([], [])
        with closing(records.newest(db, folder)) as lessons:
            for lesson in itertools.islice(lessons, 1):
                trial.partial_fit([lesson.item], [lesson.label])
    return options


def _new_columns(rows: Sequence[dict[str, Any]], known: dict[str, Any]) -> dict[str, Any]:
    """A column's kind is fixed when it is first seen, so that every rebuilt model reads it alike."""
    names = dict.fromkeys(name for row in rows for name in row if name not in known)
    found = {name: infer_kind(name, [row.get(name) for row in rows]) for name in names}
    return {"columns": found} if found else {}
