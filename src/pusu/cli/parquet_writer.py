"""`predict`'s results as a Parquet file, beside the input's own columns."""

import pickle
import tempfile
from collections import defaultdict
from typing import Any, BinaryIO

from pusu.cli.output import json_text
from pusu.cli.writers import Layout, Writer
from pusu.errors import require
from pusu.sources.example import Example

_LARGEST_WHOLE = 2**63


class ParquetWriter(Writer):
    """A column's type is known only at the last row, so the batches wait in a nameless temporary file."""

    def __init__(self, stream: BinaryIO, layout: Layout, to_file: bool) -> None:
        super().__init__(stream, layout, to_file)
        self._parquet = require("pyarrow.parquet", "parquet", "writing Parquet")
        self._waiting = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `finish`, or with the process)
        self._batches = 0
        self._input_kinds: dict[str, set[str]] = defaultdict(set)
        self._result_kinds: list[set[str]] = [set() for _ in self._result_names({})]

    def write(self, examples: list[Example], results: list[Any]) -> None:
        inputs = list(map(self._input_cells, examples))
        added = list(map(self._result_cells, results))
        for cells in inputs:
            for name, cell in cells.items():
                self._input_kinds[name].add(_kind(cell))
        for kinds, column in zip(self._result_kinds, zip(*added, strict=True), strict=True):
            kinds.update(map(_kind, column))
        pickle.dump((inputs, added), self._waiting)
        self._batches += 1

    def finish(self) -> None:
        import pyarrow

        names = [*self._input_kinds, *self._result_names(self._input_kinds)]
        types = list(map(_arrow_type, [*self._input_kinds.values(), *self._result_kinds]))
        schema = pyarrow.schema(zip(names, types, strict=True))
        self._waiting.seek(0)
        with self._waiting, self._parquet.ParquetWriter(self._stream, schema) as file:
            for _ in range(self._batches):
                inputs, added = pickle.load(self._waiting)
                columns = [[cells.get(name) for cells in inputs] for name in self._input_kinds]
                columns += map(list, zip(*added, strict=True))
                arrays = list(map(_arrow_array, columns, types))
                file.write_table(pyarrow.Table.from_arrays(arrays, schema=schema))


def _kind(cell: Any) -> str:
    if cell is None or cell == []:
        return ""
    if isinstance(cell, list):
        kinds = set(map(_kind, cell))
        return f"list of {kinds.pop()}" if len(kinds) == 1 and not isinstance(cell[0], list) else "other"
    if type(cell) is int and abs(cell) >= _LARGEST_WHOLE:
        return "other"
    return "str" if isinstance(cell, str) else type(cell).__name__


def _arrow_type(kinds: set[str]) -> Any:
    """The type that holds all of these kinds of value. A column of mixed kinds becomes one of strings."""
    import pyarrow

    plain = {
        "bool": pyarrow.bool_(),
        "int": pyarrow.int64(),
        "float": pyarrow.float64(),
        "str": pyarrow.string(),
    }
    types = plain | {f"list of {name}": pyarrow.list_(type) for name, type in plain.items()}
    kinds = kinds - {""}
    if kinds == {"int", "float"}:
        return pyarrow.float64()
    return types.get(kinds.pop(), pyarrow.string()) if len(kinds) == 1 else pyarrow.string()


def _arrow_array(cells: list[Any], arrow_type: Any) -> Any:
    import pyarrow

    if arrow_type == pyarrow.string():
        cells = [None if cell is None else _string(cell) for cell in cells]
    elif arrow_type == pyarrow.float64():
        cells = [None if cell in (None, []) else float(cell) for cell in cells]
    elif not pyarrow.types.is_list(arrow_type):
        cells = [None if cell == [] else cell for cell in cells]
    return pyarrow.array(cells, arrow_type)


def _string(cell: Any) -> str:
    """Parquet's strings are UTF-8, which has no form for half an emoji."""
    text = cell if isinstance(cell, str) else json_text(cell)
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
