"""What `evaluate` returns for several models."""

from collections.abc import Iterator, Mapping
from typing import Any

from pusu.analysis.evaluate.models.changes import ModelChange
from pusu.analysis.evaluate.models.contest_page import contest_page
from pusu.analysis.evaluate.models.contest_text import contest_blocks
from pusu.analysis.report.display import Block, Result, data_frame
from pusu.errors import OptionError

FLIP_COLUMNS = ["model", "id", "place", "label", "old", "new", "probability", "outcome", "text"]


class Contest(Result):
    """`models` has each model's evaluation by name, and `changes` sets each later one against the first."""

    def __init__(self, evaluations: Mapping[str, Any], top: int) -> None:
        self.models, self._top = dict(evaluations), top
        (first_name, first), *others = self.models.items()
        self.changes = [ModelChange(first_name, first, name, other) for name, other in others]
        self.notes = [note for note in first.notes if all(note in other.notes for _, other in others)]
        common = set(self.notes)
        for name, result in self.models.items():
            self.notes += [f"{name}: {note}" for note in result.notes if note not in common]

    def blocks(self) -> Iterator[Block]:
        return contest_blocks(self.models, self.changes, self._top)

    def to_dict(self) -> dict[str, Any]:
        return {
            "changes": [change.to_dict() for change in self.changes],
            "models": {name: result.to_dict() for name, result in self.models.items()},
            "notes": self.notes,
        }

    def to_html(self) -> str:
        return contest_page(self.models, self.changes, self.notes)

    def to_pandas(self, table: str = "models") -> Any:
        """One of the tables "models", "labels" and "flipped"."""
        if table == "models":
            figures = [result.main_figures() for result in self.models.values()]
            return data_frame(figures, index=list(self.models)).rename_axis("model")
        if table == "labels":
            return data_frame(
                {"model": change.new_name, "label": label, **row._asdict()}
                for change in self.changes
                for label, row in change.labels.items()
            )
        if table == "flipped":
            flips = [
                {"model": change.new_name, **flip.to_dict()}
                for change in self.changes
                for flip in change.flips
            ]
            return data_frame(flips, columns=FLIP_COLUMNS)
        raise OptionError(f"the tables are models, labels and flipped, not {table!r}")
