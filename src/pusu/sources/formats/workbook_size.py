"""How much memory a workbook would take, found before it is loaded.

A sheet is loaded as a full rectangle, with each repeat of a string spelled out. So one stray cell far from
the table, or one cell marked as repeated, can make a small file take gigabytes.
"""

import re
import struct
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, BinaryIO
from xml.parsers import expat

from pusu.errors import InputError
from pusu.sources import limits

_BYTES_PER_CELL = 40
_CELL_NAME = re.compile(r"([A-Z]+)(\d+)")
_XLSB_ROW, _XLSB_CELLS, _XLSB_SHARED_CELL, _XLSB_SHARED_STRING = 0, range(2, 12), 7, 19


class Extent:
    """The rectangle that holds a sheet's values, and the length of their text."""

    def __init__(self) -> None:
        self.rows = self.columns = self.characters = 0

    def include(self, row: int, column: int, characters: int) -> None:
        self.rows = max(self.rows, row)
        self.columns = max(self.columns, column)
        self.characters += characters

    @property
    def size(self) -> int:
        return self.rows * self.columns * _BYTES_PER_CELL + self.characters


def check_workbook_size(file: BinaryIO, place: str, packed: int) -> None:
    """Refuse a workbook that would take far more memory than its `packed` size gives reason for."""
    if not zipfile.is_zipfile(file):
        return  # the old .xls format, whose sheets are small by its own limits
    try:
        with zipfile.ZipFile(file) as archive:
            sheets = _extents(archive)
    except (zipfile.BadZipFile, zlib.error, expat.ExpatError, struct.error, ValueError, IndexError) as error:
        raise InputError(f"cannot read {place} as a workbook: {error}") from error
    size = sum(sheet.size for sheet in sheets)
    if size <= max(limits.FREE_WORKBOOK, packed * limits.MAX_EXPANSION):
        return
    largest = max(sheets, key=lambda sheet: sheet.size)
    if largest.characters > largest.size / 2:
        cause = f"its cells repeat their text to {largest.characters:,} characters. Save it as CSV"
    else:
        cause = (
            f"a sheet reaches to row {largest.rows:,} and column {largest.columns:,}. "
            "If that is a stray cell (Ctrl+End finds it), delete it; or save the sheet as CSV"
        )
    raise InputError(
        f"{place} would take {size // 10**6:,} MB, past the limit for a file of its size: {cause}"
    )


def _extents(archive: zipfile.ZipFile) -> list[Extent]:
    names = {name.lower(): name for name in archive.namelist()}
    if "content.xml" in names:
        return _ods_extents(archive.open(names["content.xml"]))
    is_binary = "xl/workbook.bin" in names
    suffix = ".bin" if is_binary else ".xml"
    lengths_in, extent_of = (_xlsb_lengths, _xlsb_extent) if is_binary else (_xlsx_lengths, _xlsx_extent)
    shared = names.get(f"xl/sharedstrings{suffix}")
    lengths = lengths_in(archive.open(shared)) if shared else []
    sheets = [
        name for key, name in names.items() if key.startswith("xl/worksheets/") and key.endswith(suffix)
    ]
    return [extent_of(archive.open(name), lengths) for name in sheets]


def _parse(
    stream: IO[bytes],
    on_start: Callable[[str, dict[str, str]], None],
    on_text: Callable[[str], None],
) -> None:
    """Call back for each element, by its name without a prefix, and for each piece of text."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda name, attributes: on_start(name.rpartition(":")[2], attributes)
    parser.CharacterDataHandler = on_text
    with stream:
        parser.ParseFile(stream)


def _xlsx_lengths(stream: IO[bytes]) -> list[int]:
    """The length of each shared string."""
    lengths: list[int] = []

    def on_start(name: str, _: dict[str, str]) -> None:
        if name == "si":
            lengths.append(0)

    def on_text(text: str) -> None:
        if lengths:
            lengths[-1] += len(text)

    _parse(stream, on_start, on_text)
    return lengths


def _xlsx_extent(stream: IO[bytes], lengths: list[int]) -> Extent:
    extent = Extent()
    row = column = 0
    is_shared = in_value = False

    def on_start(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, is_shared, in_value
        in_value = name in ("v", "t")
        if name == "row":
            row, column = int(attributes.get("r", row + 1)), 0
        elif name == "c":
            is_shared = attributes.get("t") == "s"
            column += 1
            if cell := _CELL_NAME.match(attributes.get("r", "").upper()):
                row, column = int(cell[2]), _column_number(cell[1])

    def on_text(text: str) -> None:
        if in_value and not text.isspace():
            extent.include(row, column, lengths[int(text)] if is_shared else len(text))

    _parse(stream, on_start, on_text)
    return extent


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters[:8]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _ods_extents(stream: IO[bytes]) -> list[Extent]:
    sheets = [Extent()]
    row = column = 0  # the last that the current row and cell stand for
    row_repeats = cell_repeats = 1

    def on_start(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, row_repeats, cell_repeats
        if name == "table":
            sheets.append(Extent())
            row = 0
        elif name == "table-row":
            row_repeats = int(attributes.get("table:number-rows-repeated", 1))
            row, column = row + row_repeats, 0
        elif name in ("table-cell", "covered-table-cell"):
            cell_repeats = int(attributes.get("table:number-columns-repeated", 1))
            column += cell_repeats
            if "office:value-type" in attributes or "table:formula" in attributes:
                count(len(attributes.get("office:string-value", "") + attributes.get("table:formula", "")))
        elif name == "s":  # a run of spaces
            count(int(attributes.get("text:c", 1)))

    def count(characters: int) -> None:
        sheets[-1].include(row, column, characters * row_repeats * cell_repeats)

    def on_text(text: str) -> None:
        if not text.isspace():
            count(len(text))

    _parse(stream, on_start, on_text)
    return sheets


def _xlsb_record(stream: IO[bytes]) -> tuple[int, bytes] | None:
    """The next record's type and content. Its type and length are written seven bits to a byte."""
    numbers = [0, 0]
    for which in (0, 1):
        for shift in range(0, 28, 7):
            if not (byte := stream.read(1)):
                return None
            numbers[which] |= (byte[0] & 0x7F) << shift
            if byte[0] < 0x80:
                break
    return numbers[0], stream.read(numbers[1])


def _xlsb_lengths(stream: IO[bytes]) -> list[int]:
    lengths = []
    with stream:
        while record := _xlsb_record(stream):
            if record[0] == _XLSB_SHARED_STRING:
                lengths.append(len(record[1]) // 2)
    return lengths


def _xlsb_extent(stream: IO[bytes], lengths: list[int]) -> Extent:
    extent, row = Extent(), 0
    with stream:
        while record := _xlsb_record(stream):
            kind, content = record
            if kind == _XLSB_ROW:
                row = struct.unpack_from("<I", content)[0] + 1
            elif kind == _XLSB_SHARED_CELL:
                column, _, string = struct.unpack_from("<III", content)
                extent.include(row, column + 1, lengths[string])
            elif kind in _XLSB_CELLS:
                extent.include(row, struct.unpack_from("<I", content)[0] + 1, len(content))
    return extent
