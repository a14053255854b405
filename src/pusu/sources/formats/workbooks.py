"""Excel and OpenDocument workbooks: which sheet holds the table, and its cells."""

import datetime
from collections.abc import Iterator
from typing import Any

import python_calamine as calamine

from pusu.errors import InputError
from pusu.sources.content import Content
from pusu.sources.formats.workbook_size import check_workbook_size
from pusu.sources.read_options import ReadOptions
from pusu.sources.read_summary import ReadSummary
from pusu.sources.tables.column_names import known_names, name_key
from pusu.sources.tables.table import NumberedRow, Table


def workbook_grid(content: Content, settings: ReadOptions, summary: ReadSummary) -> Table:
    """The cells of the sheet that was asked for, or that holds the table."""
    check_workbook_size(content.seekable(), content.place, content.size or content.bytes_read)
    try:
        with calamine.CalamineWorkbook.from_filelike(content.seekable()) as book:
            sheet = _sheet(book, settings, content.place, summary)
        cells = sheet.to_python()
    except OverflowError:
        raise InputError(
            f"{content.place} has a cell formatted as a duration, with too large a number for one"
        ) from None
    except calamine.PasswordError:
        raise InputError(f"{content.place} is locked with a password; save a copy without one") from None
    except calamine.CalamineError as error:
        raise InputError(f"cannot read {content.place} as a workbook: {error}") from error
    return Table(f"{content.place}, sheet {sheet.name}", "workbook", "row", None, [], _rows(sheet, cells))


def _name_of_sheet(asked: str, names: list[str], place: str) -> str:
    """The sheet with this name, or else this name in another case or spacing, or else this number."""
    if asked in names:
        return asked
    for name in names:
        if name_key(name) == name_key(asked):
            return name
    if asked.isdecimal() and 1 <= int(asked) <= len(names):
        return names[int(asked) - 1]
    raise InputError(f"{place} has no sheet '{asked}'. Its sheets are: {', '.join(names)}")


def _sheet(
    book: calamine.CalamineWorkbook, settings: ReadOptions, place: str, summary: ReadSummary
) -> calamine.CalamineSheet:
    def load(name: str) -> calamine.CalamineSheet:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            return book.get_sheet_by_name(name, load_merged_cells=False)

    if settings.sheet is not None:
        return load(_name_of_sheet(settings.sheet, book.sheet_names, place))

    shown = [
        load(about.name)
        for about in book.sheets_metadata
        if about.visible == calamine.SheetVisibleEnum.Visible
        and about.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    used = [sheet for sheet in shown if sheet.start is not None]
    if not used:
        raise InputError(f"{place} is an empty workbook")
    if len(used) == 1:
        return used[0]
    scores = [max(known_names(row, settings) for row in sheet.to_python(nrows=30)) for sheet in used]
    likely = [sheet for sheet, score in zip(used, scores, strict=True) if score >= min(max(scores), 2)]
    if len(likely) > 1:
        listed = ", ".join(sheet.name for sheet in used)
        raise InputError(
            f"{place} has several sheets that may hold the table: {listed}. Choose with --sheet."
        )
    for sheet in used:
        if sheet is not likely[0]:
            summary.leave_out("another sheet; see --sheet", f"{place}, sheet {sheet.name}")
    return likely[0]


def _rows(sheet: calamine.CalamineSheet, rows: list[list[Any]]) -> Iterator[NumberedRow]:
    if sheet.start is None:
        return
    top, left = sheet.start
    # A label merged down over several rows is stored in the first alone.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    for number, row in enumerate(rows, top + 1):
        yield number, [""] * left + [_plain(cell) for cell in row]


def _plain(cell: Any) -> Any:
    """A cell as the sheet's CSV would have it, but for numbers, which stay numbers."""
    if isinstance(cell, str):
        return cell.replace("\r\n", "\n")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return str(cell) if isinstance(cell, datetime.date | datetime.time | datetime.timedelta) else cell
