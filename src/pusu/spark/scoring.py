"""`predict`: a broadcast model, and a function of Arrow batches that gives the verdict's columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

import pusu
from pusu.errors import InputError
from pusu.features.items import Label
from pusu.model.classifier import Classifier
from pusu.model.verdicts.verdict import Judge
from pusu.spark import frames, workers
from pusu.spark.frames import arrow, functions

if TYPE_CHECKING:
    from pyarrow import Array
    from pyspark import Broadcast, SparkContext
    from pyspark.sql import DataFrame

COLUMNS = ("predicted_label", "probability", "probabilities", "unsure", "action")

# A model makes itself a new judge whenever it changes, which ends its entry here.
_broadcasts: WeakKeyDictionary[Judge, tuple["SparkContext", "Broadcast"]] = WeakKeyDictionary()


def predict(
    model: Classifier, df: "DataFrame", text: str | Sequence[str] = "text", *, prefix: str = ""
) -> "DataFrame":
    """The DataFrame with the verdict's columns added, each named with `prefix` before it.

    Only the `text` columns pass through Python. The verdicts are those of the model as it is now.
    """
    if not isinstance(model, Classifier):
        raise InputError(
            f"expected a Classifier first, not a {type(model).__name__}: use pusu.load(path) for a file, "
            "or .model for a Filter"
        )
    context = frames.context_of(df)
    items, kinds = frames.items_of(df, text)
    for name in df.columns:
        if name.casefold() in [(prefix + added).casefold() for added in COLUMNS]:
            raise InputError(f'there is a column {name!r} already: drop it, or give a prefix, such as "new_"')
    with model.reading() as trained:
        trained.encode([dict.fromkeys(kinds) if kinds else ""])  # fails now if the model needs other columns
        judge = trained.judge
    broadcast, version = _broadcast(model, judge, context), pusu.__version__
    label_type = _label_type(judge.labels)

    def verdicts(batch: arrow.Array) -> arrow.Array:  # type: ignore[name-defined]  # Spark reads these hints
        workers.check_version(version)
        return _verdicts(broadcast.value, batch, label_type)

    types = (label_type, "double", f"map<{label_type}, double>", "boolean", "string")
    schema = ", ".join(f"{name} {kind}" for name, kind in zip(COLUMNS, types, strict=True))
    verdict = functions.arrow_udf(verdicts, schema)(items)
    # Spark would copy the function into a later filter on its result, and so run the model twice. It copies
    # nothing past a generator, here of one row for each, and still moves other filters ahead of the model.
    fields = functions.inline_outer(functions.array(verdict))
    return df.select("*", fields.alias(*(prefix + name for name in COLUMNS)))


def _broadcast(model: Classifier, judge: Judge, context: "SparkContext") -> "Broadcast":
    """Sent once, however often `predict` is called. A worker keeps the `value` that it has loaded."""
    if judge not in _broadcasts or _broadcasts[judge][0] is not context:
        _broadcasts[judge] = context, context.broadcast(model)
    return _broadcasts[judge][1]


def _label_type(labels: list[Label]) -> str:
    """A column has one type, so a mix of labels is given as strings."""
    types = set(map(type, labels))
    return "long" if types == {int} else "boolean" if types == {bool} else "string"


def _verdicts(model: Classifier, batch: "Array", label_type: str) -> "Array":
    model.n_jobs = workers.cores()
    verdicts = model.classify_many(batch.to_pylist())
    classes: list[Any] = model.classes_.tolist()
    kind = arrow.type_for_alias({"long": "int64"}.get(label_type, label_type))
    labels = arrow.array(list(map(str, classes)) if label_type == "string" else classes, kind)
    column = {label: place for place, label in enumerate(classes)}
    probabilities = arrow.MapArray.from_arrays(
        np.arange(len(verdicts) + 1) * len(classes),
        labels.take(np.tile(np.arange(len(classes)), len(verdicts))),
        arrow.array([p for verdict in verdicts for p in verdict.probabilities.values()], arrow.float64()),
    )
    columns = [
        labels.take(arrow.array([column.get(verdict.label) for verdict in verdicts], arrow.int32())),
        arrow.array([verdict.probability for verdict in verdicts], arrow.float64()),
        probabilities,
        arrow.array([verdict.unsure for verdict in verdicts], arrow.bool_()),
        arrow.array([verdict.action for verdict in verdicts], arrow.string()),
    ]
    return arrow.StructArray.from_arrays(columns, names=COLUMNS)
