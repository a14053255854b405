"""What the results of evaluate, audit and compare share: one layout serves a terminal and a notebook."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from pusu import terminal
from pusu.analysis.report.html import Html, joined, tag
from pusu.atomic import replacing
from pusu.errors import require
from pusu.features.items import Label

LABEL_LENGTH = 40


class Heading(str):
    pass


class TableBlock(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = ""  # as in `terminal.table`

    def html(self) -> Html:
        def row(element: str, cells: Sequence[str]) -> Html:
            sides = ["right" if side == ">" else "left" for side in self.align.ljust(len(cells))]
            pairs = zip(cells, sides, strict=False)
            return tag("tr", (tag(element, cell, style=f"text-align:{side}") for cell, side in pairs))

        body = (row("td", cells) for cells in self.rows)
        return tag("table", tag("thead", row("th", self.header)), tag("tbody", body))


Block: TypeAlias = str | TableBlock  # a plain string is a paragraph


class Result(ABC):
    notes: list[str]  # what the reader should know before trusting the figures

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """What is printed, but for the notes."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    @abstractmethod
    def to_html(self) -> str:
        """The report: one page that needs no network."""

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report to a file."""
        page = self.to_html().encode()
        with replacing(path) as stream:
            stream.write(page)

    def text(self, notes: bool = True) -> str:
        return "".join(map(_block_text, self._shown(notes))).strip("\n")

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        # The classes stop a notebook from typesetting what stands between two dollar signs.
        return str(tag("div.tex2jax_ignore.mathjax_ignore", joined(map(_block_html, self._shown(True)))))

    def _shown(self, notes: bool) -> list[Block]:
        return [*self.blocks(), *(f"Note: {note}" for note in self.notes if notes)]


def _block_text(block: Block) -> str:
    if isinstance(block, TableBlock):
        return terminal.table(block.header, block.rows, block.align) + "\n\n"
    return terminal.printable(block) + ("\n" if isinstance(block, Heading) else "\n\n")


def _block_html(block: Block) -> Html:
    return (
        block.html()
        if isinstance(block, TableBlock)
        else tag("h4" if isinstance(block, Heading) else "p", block)
    )


def data_frame(rows: Any, **settings: Any) -> Any:
    return require("pandas", "pandas", "to_pandas()").DataFrame(rows, **settings)


def name(label: Label) -> str:
    """A label, short enough for a table."""
    return terminal.excerpt(str(label), LABEL_LENGTH)


def names(labels: Iterable[Label], most: int = 5) -> str:
    listed = list(labels)
    return ", ".join(map(name, listed[:most])) + (f" and {len(listed) - most:,} more" * (len(listed) > most))


def percent(share: float) -> str:
    """Never rounded to all or none when it is not."""
    return ">99.9%" if 0.9995 <= share < 1 else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def interval(bounds: tuple[float, float]) -> str:
    return f"95% interval {percent(bounds[0])} to {percent(bounds[1])}"
