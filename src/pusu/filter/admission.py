"""A filter's stored options, and the checks that keep out what its model could not be built from.

The ledger outlives any model, so one lesson or option that made `fit` raise would break the filter for good.
"""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from pusu.errors import InputError, OptionError
from pusu.features.encoder import Encoder
from pusu.features.fields import extend_schema
from pusu.features.items import Document, Item
from pusu.features.schema import Schema
from pusu.filter.drafts import Draft
from pusu.ledger import records
from pusu.ledger.head import Head
from pusu.ledger.lessons import unpack, unpack_label
from pusu.model.classifier import Classifier
from pusu.model.counts._table import MOST_LABELS
from pusu.model.options import Options

PRUNING = ("min_count", "max_features", "max_memory")
_LINKS = ("base", "embeddings")  # which None takes away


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
    if isinstance(checked["priors"], list):
        raise OptionError("a filter's labels come and go, so its priors must name them")
    try_out(options, [""])
    kept = {name: checked[name] for name in options if name not in _LINKS or checked[name] is not None}
    result: dict[str, Any] = json.loads(json.dumps(kept))
    return result


def admit(
    db: sqlite3.Connection, folder: Path, head: Head, given: dict[str, Any], drafts: Sequence[Draft]
) -> Head:
    """The head with new options, ready for new lessons, once it is sure that a model can take them all."""
    options = merged(head.options, given)
    parts = sorted(set(head.parts).union(*{draft.parts for draft in drafts}))
    are_rows = {records.holds_rows(db), *(draft.record.kind == "row" for draft in drafts)} - {None}
    if len(are_rows) > 1:
        raise InputError("a filter holds either a table's rows or texts, not both")
    labels = set(head.labels).union(map(unpack_label, {draft.record.label for draft in drafts}))
    if len(labels) > MOST_LABELS:
        raise InputError(f"there are more than {MOST_LABELS:,} labels; are they ids or free text?")
    if isinstance(priors := options.get("priors"), dict) and (lacking := set(map(str, labels)) - set(priors)):
        raise OptionError(f"the filter's priors give no share to {', '.join(map(repr, sorted(lacking)))}")

    if True in are_rows:
        if options != head.options:
            try_out(options, [lesson.item for lesson in records.every_lesson(db, folder, head)])
    elif parts != head.parts:
        try_out(options, [Document(dict.fromkeys(parts, ""))])
    return replace(head, options=options, parts=parts)


def check_rows(model: Classifier, options: dict[str, Any], drafts: Sequence[Draft]) -> None:
    """Refuse a word in a column of numbers, which the next retuning would turn into categories."""
    if rows := [unpack("row", draft.record.item) for draft in drafts if draft.record.kind == "row"]:
        try_out(options | {"columns": model.summary().columns | (options.get("columns") or {})}, rows)


def try_out(options: dict[str, Any], items: list[Item]) -> None:
    """Raises what learning these items would, as for a cell that is no number or a missing extra."""
    checked, schema = Options(**options), Schema()
    extend_schema(schema, items, checked.columns or {})
    Encoder(checked.settings).encode(schema, items)
