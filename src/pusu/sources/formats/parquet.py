"""Parquet files, a batch of records at a time."""

from collections.abc import Iterator
from typing import Any

from pusu.errors import InputError, require
from pusu.sources import limits
from pusu.sources.content import Content
from pusu.sources.formats.json_records import Record

_BATCH_ROWS = 1024


def parquet_records(content: Content) -> Iterator[Record]:
    parquet = require("pyarrow.parquet", "parquet", f"reading {content.place}")
    import pyarrow

    try:
        file = parquet.ParquetFile(content.seekable())
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_expansion(
            content.place, content.size or content.bytes_read, sum(group.total_byte_size for group in groups)
        )
        number = 0
        for batch in file.iter_batches(_BATCH_ROWS):
            for record in batch.to_pylist():
                number += 1
                yield number, {name: _plain(cell) for name, cell in record.items()}
            content.bytes_read = content.size * number // file.metadata.num_rows
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"cannot read {content.place} as Parquet: {error}") from error


def _plain(cell: Any) -> Any:
    """A value that JSON could hold."""
    if cell is None or isinstance(cell, str | int | float):
        return cell
    if isinstance(cell, dict):
        return {name: _plain(part) for name, part in cell.items()}
    if isinstance(cell, list | tuple):
        return [_plain(part) for part in cell]
    if isinstance(cell, bytes):  # how older writers store strings
        return cell.decode(errors="replace")
    return float(cell) if hasattr(cell, "as_integer_ratio") else str(cell)  # decimals; dates and times
