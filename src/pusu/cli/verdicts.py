"""The three formats in which `predict` writes verdicts. In each, a user's text stays text."""

import io
import re
from typing import Any, BinaryIO, NamedTuple

from pusu.cli.output import json_text, note
from pusu.features.items import Item, Label, as_text
from pusu.model.verdicts.verdict import Verdict
from pusu.sources.example import Example
from pusu.terminal import excerpt, likelihood, printable, width


class Layout(NamedTuple):
    labels: list[Label]
    has_actions: bool
    many_sources: bool  # then a row's number does not say which row it is


class Writer:
    def __init__(self, stream: BinaryIO, layout: Layout, to_file: bool) -> None:
        self._stream, self._layout, self._to_file = stream, layout, to_file
        self._started = False

    def write(self, examples: list[Example], verdicts: list[Verdict]) -> None:
        text = self._header(examples) if not self._started else ""
        self._started = True
        self._stream.write((text + self._rows(examples, verdicts)).encode("utf-8", "backslashreplace"))

    def finish(self) -> None:
        pass

    def _header(self, examples: list[Example]) -> str:
        return ""

    def _rows(self, examples: list[Example], verdicts: list[Verdict]) -> str:
        raise NotImplementedError

    def _name(self, example: Example) -> str | int:
        return example.place if self._layout.many_sources and isinstance(example.id, int) else example.id


class JsonLinesWriter(Writer):
    def _rows(self, examples: list[Example], verdicts: list[Verdict]) -> str:
        lines = []
        for example, verdict in zip(examples, verdicts, strict=True):
            source = {"source": example.source} if self._layout.many_sources else {}
            lines.append(json_text({"id": example.id, **verdict.to_dict(), **source}) + "\n")
        return "".join(lines)


class TableWriter(Writer):
    """Its columns' widths are fixed by the first rows, since later ones may be long in coming."""

    def _header(self, examples: list[Example]) -> str:
        self._id_width = max(4, *(width(printable(self._name(example))) for example in examples))
        self._label_width = max([5, *(width(printable(label)) for label in self._layout.labels)])
        return self._line("id", "label", "probability", "action", "", "text")

    def _rows(self, examples: list[Example], verdicts: list[Verdict]) -> str:
        return "".join(
            self._line(
                printable(self._name(example)),
                "" if verdict.label is None else printable(verdict.label),
                likelihood(verdict.probability),
                verdict.action or "",
                "unsure" * verdict.unsure,
                printable(excerpt(_shown(example.item), 60)),
            )
            for example, verdict in zip(examples, verdicts, strict=True)
        )

    def _line(self, id: str, label: str, probability: str, action: str, unsure: str, text: str) -> str:
        id += " " * (self._id_width - width(id))
        label += " " * (self._label_width - width(label))
        action = f"{action:6}  " if self._layout.has_actions else ""
        return f"{id}  {label}  {probability:>11}  {unsure:6}  {action}{text}".rstrip() + "\n"


class CsvWriter(Writer):
    """For Excel: it needs a byte-order mark to read UTF-8, and runs a cell that starts like a formula."""

    _columns: dict[str, None]

    def finish(self) -> None:
        if not self._started:
            self.write([], [])

    def _header(self, examples: list[Example]) -> str:
        self._columns = dict.fromkeys(name for example in examples for name in self._cells(example))
        self._dropped: set[str] = set()
        added = ["predicted_label", "probability", "unsure", "action"]
        while not self._columns.keys().isdisjoint(added):
            added = [f"new_{name}" for name in added]
        return "\ufeff" * (not self._stream.isatty()) + self._csv([[*self._columns, *added]])

    def _rows(self, examples: list[Example], verdicts: list[Verdict]) -> str:
        rows = []
        for example, verdict in zip(examples, verdicts, strict=True):
            cells = self._cells(example)
            if not cells.keys() <= self._columns.keys():
                self._report(cells, example.place)
            added = [verdict.label, round(verdict.probability, 6), verdict.unsure, verdict.action]
            rows.append([*map(cells.get, self._columns), *added])
        return self._csv(rows)

    def _cells(self, example: Example) -> dict[str, Any]:
        if example.cells is None:
            return {"id": self._name(example), "text": as_text(example.item)}
        return {"source": example.place, **example.cells} if self._layout.many_sources else example.cells

    def _report(self, cells: dict[str, Any], place: str) -> None:
        for name in sorted(cells.keys() - self._columns.keys() - self._dropped):
            note(f"The column '{name}' is not copied: it first appears at {place}, below the header.")
            self._dropped.add(name)

    def _csv(self, rows: list[list[Any]]) -> str:
        import csv

        text = io.StringIO()
        csv.writer(text).writerows([self._cell(cell) for cell in row] for row in rows)
        return text.getvalue()

    def _cell(self, cell: Any) -> Any:
        if isinstance(cell, bool | list | dict):
            cell = json_text(cell)
        if not isinstance(cell, str):
            return cell
        if re.match(r"\s*[-=+@＝＋－＠]", cell) and not re.fullmatch(
            r"\s*[-+]?[\d.,]*(?:[eE][-+]?\d+|%)?", cell
        ):
            cell = "'" + cell
        if self._to_file or cell.isprintable():
            return cell
        return re.sub(
            r"[^\t\n]+", lambda part: printable(part[0]), cell
        )  # standard output may reach a terminal


def _shown(item: Item) -> str:
    if type(item) is not dict:
        return as_text(item)
    return ", ".join(f"{cell:.10g}" if isinstance(cell, float) else str(cell or "") for cell in item.values())


WRITERS: dict[str, type[Writer]] = {"table": TableWriter, "csv": CsvWriter, "jsonl": JsonLinesWriter}
