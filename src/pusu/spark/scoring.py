"""`predict`: a broadcast model, and a function of Arrow batches that gives the verdict's columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

import pusu
from pusu.errors import InputError
from pusu.features.items import Label
from pusu.model.classifier import Classifier
from pusu.model.tagger import Tagger
from pusu.spark import frames, workers
from pusu.spark.frames import arrow, functions

if TYPE_CHECKING:
    from pyarrow import Array
    from pyspark import Broadcast, SparkContext
    from pyspark.sql import DataFrame

# Each column's name and type, where {} is the type of the labels.
VERDICT_COLUMNS = {
    "predicted_label": "{}",
    "probability": "double",
    "probabilities": "map<{}, double>",
    "unsure": "boolean",
    "action": "string",
}
TAGGING_COLUMNS = {"predicted_labels": "array<{}>", "probabilities": "map<{}, double>", "unsure": "boolean"}

# A model makes itself a new scorer whenever it changes, which ends its entry here.
_broadcasts: WeakKeyDictionary[object, tuple["SparkContext", "Broadcast"]] = WeakKeyDictionary()


def predict(
    model: Classifier | Tagger, df: "DataFrame", text: str | Sequence[str] = "text", *, prefix: str = ""
) -> "DataFrame":
    """The DataFrame with the verdict's columns added, each named with `prefix` before it.

    Only the `text` columns pass through Python. The verdicts are those of the model as it is now.
    """
    if not isinstance(model, Classifier | Tagger):
        raise InputError(
            f"expected a Classifier or a Tagger first, not a {type(model).__name__}: use pusu.load(path) for "
            "a file, or .model for a Filter"
        )
    context = frames.context_of(df)
    items, kinds = frames.items_of(df, text)
    columns = TAGGING_COLUMNS if isinstance(model, Tagger) else VERDICT_COLUMNS
    names = [prefix + name for name in columns]
    for name in df.columns:
        if name.casefold() in map(str.casefold, names):
            raise InputError(f'there is a column {name!r} already: drop it, or give a prefix, such as "new_"')
    with model.reading() as trained:
        trained.encode([dict.fromkeys(kinds) if kinds else ""])  # fails now if the model needs other columns
        scorer = trained.scorer
    if scorer not in _broadcasts or _broadcasts[scorer][0] is not context:
        _broadcasts[scorer] = context, context.broadcast(model)  # a worker keeps the value that it has loaded
    broadcast, version = _broadcasts[scorer][1], pusu.__version__
    label_type = _label_type(model.classes_.tolist())

    def verdicts(batch: arrow.Array) -> arrow.Array:  # type: ignore[name-defined]  # Spark reads these hints
        workers.check_version(version)
        return _verdicts(broadcast.value, batch, label_type)

    schema = ", ".join(f"{name} {kind.format(label_type)}" for name, kind in columns.items())
    verdict = functions.arrow_udf(verdicts, schema)(items)
    # Spark would copy the function into a later filter on its result, and so run the model twice. It copies
    # nothing past a generator, here of one row for each, and still moves other filters ahead of the model.
    return df.select("*", functions.inline_outer(functions.array(verdict)).alias(*names))


def _label_type(labels: list[Label]) -> str:
    """A column has one type, so a mix of labels is given as strings."""
    types = set(map(type, labels))
    if types == {int}:
        return "long"
    return "boolean" if types == {bool} else "string"


def _verdicts(model: Classifier | Tagger, batch: "Array", label_type: str) -> "Array":
    model.n_jobs = workers.cores()
    verdicts: list[Any] = model.classify_many(batch.to_pylist())
    classes: list[Any] = model.classes_.tolist()
    kind = arrow.type_for_alias({"long": "int64"}.get(label_type, label_type))
    labels = arrow.array(list(map(str, classes)) if label_type == "string" else classes, kind)
    column = {label: place for place, label in enumerate(classes)}

    def label_array(found: list[Label | None]) -> "Array":
        return labels.take(arrow.array(list(map(column.get, found)), arrow.int32()))

    arrays = {
        "probabilities": arrow.MapArray.from_arrays(
            np.arange(len(verdicts) + 1) * len(classes),
            labels.take(np.tile(np.arange(len(classes)), len(verdicts))),
            arrow.array([p for verdict in verdicts for p in verdict.probabilities.values()], arrow.float64()),
        ),
        "unsure": arrow.array([verdict.unsure for verdict in verdicts], arrow.bool_()),
    }
    if isinstance(model, Tagger):
        names = list(TAGGING_COLUMNS)
        starts = np.cumsum([0, *(len(tagging.labels) for tagging in verdicts)])
        tags = label_array([tag for tagging in verdicts for tag in tagging.labels])
        arrays["predicted_labels"] = arrow.ListArray.from_arrays(starts, tags)
    else:
        names = list(VERDICT_COLUMNS)
        arrays["predicted_label"] = label_array([verdict.label for verdict in verdicts])
        arrays["probability"] = arrow.array([verdict.probability for verdict in verdicts], arrow.float64())
        arrays["action"] = arrow.array([verdict.action for verdict in verdicts], arrow.string())
    return arrow.StructArray.from_arrays([arrays[name] for name in names], names=names)
