"""From a DataFrame's columns to pusu's items and labels, with the mistakes caught before any job starts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pusu.errors import InputError, require
from pusu.features.items import ColumnKind

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

pyspark = require("pyspark", "spark", "pusu.spark")
functions = require("pyspark.sql.functions", "spark", "pusu.spark")
arrow = require("pyarrow", "spark", "pusu.spark")

NUMBERS = ("byte", "short", "integer", "long", "float", "double", "decimal")
KINDS: dict[str, ColumnKind] = {"string": "text", "tokens": "text", "boolean": "category"}
KINDS |= dict.fromkeys(NUMBERS, "number")


def context_of(df: "DataFrame") -> Any:
    """The SparkContext behind a DataFrame."""
    if not isinstance(df, pyspark.sql.DataFrame):
        raise InputError(
            f"expected a Spark DataFrame, not a {type(df).__name__}; pusu.Classifier takes all other data"
        )
    if not hasattr(df, "_jdf"):
        raise InputError("pusu.spark needs a classic Spark session: Spark Connect cannot broadcast a model")
    return df.sparkSession.sparkContext


def items_of(df: "DataFrame", text: str | Sequence[str]) -> tuple["Column", dict[str, ColumnKind]]:
    """One column that holds the items and, if those are rows, the kind of each of their cells."""
    if isinstance(text, str):
        return _column(df, text, ("string", "tokens"), "a string or an array of strings")[0], {}
    if not text:
        raise InputError("text names no column")
    wanted = "a string, an array of strings, a number or a boolean"
    found = {name: _column(df, name, tuple(KINDS), wanted) for name in text}
    row = functions.struct(*(column.alias(name) for name, (column, _) in found.items()))
    return row, {name: KINDS[kind] for name, (_, kind) in found.items()}


def labels_of(df: "DataFrame", label: str) -> "Column":
    """The column of labels, in a type that Arrow gives to Python as a label."""
    wanted = "a string, a whole number or a boolean"
    if label in df.columns and df.schema[label].dataType.typeName() == "array":
        raise InputError(
            f"the column {label!r} holds lists, and Spark cannot train a Tagger. Fit one on one machine, "
            "or merge those of several; pusu.spark.predict can then run it"
        )
    column, kind = _column(df, label, ("string", "boolean", *NUMBERS), wanted)
    return column.cast("double") if kind == "decimal" else column


def _column(df: "DataFrame", name: str, kinds: tuple[str, ...], wanted: str) -> tuple["Column", str]:
    """A column by its plain name, dots and all, or else by a path into a struct; and what it holds."""
    column = functions.col("`{}`".format(name.replace("`", "``")) if name in df.columns else name)
    try:
        (field,) = df.select(column).schema
    except (pyspark.errors.AnalysisException, ValueError):
        raise InputError(
            f"{name!r} does not name one column; the columns are {', '.join(df.columns)}"
        ) from None
    holds = field.dataType.simpleString()
    kind = "tokens" if holds.startswith("array<string") else field.dataType.typeName()
    if kind not in kinds:
        raise InputError(f"the column {name!r} holds {holds}; cast it to {wanted}")
    # Spark's strings can hold any bytes. These become U+FFFD, as they do in collect().
    if kind == "string":
        column = functions.make_valid_utf8(column)
    elif kind == "tokens":
        column = functions.transform(column, lambda token: functions.make_valid_utf8(token))
    return column, kind
